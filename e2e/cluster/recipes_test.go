//go:build lab && soak

package cluster

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/e2e/lab"
)

const (
	recipeTOS = 106
	// recipeBytes is the least that each recipe sends: 1,000 messages of 64 KiB.
	recipeBytes = 1000 << 16
)

// The manifests of examples/recipes move their data over RoCE, without root, in the pool's traffic class.
func TestRecipes(t *testing.T) {
	if _, err := cluster.LoadWorkloadImage(t.Context()); err != nil {
		t.Fatal(err)
	}
	setRoCEParams(t, fmt.Sprint("tos=", recipeTOS))

	t.Run("perftest", func(t *testing.T) {
		newNamespace(t, privileged).runRecipe(t, "perftest", readRecipe(t, "perftest"), "BW average")
	})
	t.Run("UCX", func(t *testing.T) {
		newNamespace(t, privileged).runRecipe(t, "ucx", readRecipe(t, "ucx"), "message rate")
	})
	t.Run("Open MPI over libfabric", func(t *testing.T) {
		setDefaultRoCETOS(t, recipeTOS) // libfabric has no setting of its own
		ns := newNamespace(t, privileged)
		ns.createSSHKey(t)
		ns.runRecipe(t, "mpi", readRecipe(t, "mpi"), "Mbps")
	})
	t.Run("Open MPI over UCX", func(t *testing.T) {
		ns := newNamespace(t, privileged)
		ns.createSSHKey(t)
		ns.runRecipe(t, "mpi", strings.Replace(readRecipe(t, "mpi"), "value: cm}", "value: ucx}", 1), "Mbps")
	})
}

func readRecipe(t *testing.T, name string) string {
	t.Helper()
	manifest, err := os.ReadFile(filepath.Join(cluster.Checkout, "examples", "recipes", name+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return string(manifest)
}

// runRecipe applies a manifest, waits for its Job, and checks what that printed and what it sent.
func (ns namespace) runRecipe(t *testing.T, job, manifest, result string) {
	t.Helper()
	received := countRoCEBytes(t, recipeTOS)
	ns.apply(t, manifest)
	err := lab.Poll(t.Context(), waitTimeout, "job "+job, func(ctx context.Context) error { return ns.jobComplete(ctx, job) })
	log := ns.kubectl(t, "logs", "--selector=job-name="+job, "--tail=-1", "--ignore-errors")
	t.Log(log)
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, log, result)
	if got := strings.Count(log, "uid=1000("); got != 2 {
		t.Errorf("%d pods ran as UID 1000, want 2", got)
	}
	marked, other := received()
	t.Logf("nodes received %d bytes of RoCE with TOS %d, and %d with another", marked, recipeTOS, other)
	if marked < recipeBytes || other > 0 {
		t.Errorf("want at least %d with that TOS, and none with another", recipeBytes)
	}
}

func (ns namespace) jobComplete(ctx context.Context, name string) error {
	job, err := get[batchv1.Job](ctx, ns.flag(), "job", name)
	if err != nil {
		return err
	}
	for _, c := range job.Status.Conditions {
		if c.Status != corev1.ConditionTrue {
			continue
		}
		if c.Type == batchv1.JobComplete {
			return nil
		}
		if c.Type == batchv1.JobFailed {
			return lab.Permanent(errors.New(c.Message))
		}
	}
	return fmt.Errorf("%d of its pods have succeeded", job.Status.Succeeded)
}

// createSSHKey makes the Secret that mpi.yaml asks for.
func (ns namespace) createSSHKey(t *testing.T) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		t.Fatal(err)
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})
	ns.kubectl(t, "create", "secret", "generic", "mpi-ssh", "--from-literal=key="+string(text))
}

// setDefaultRoCETOS sets, until the test ends, the TOS of rdma_cm connections that ask for none.
func setDefaultRoCETOS(t *testing.T, tos int) {
	t.Helper()
	const script = `mountpoint -q /sys/kernel/config || mount -t configfs configfs /sys/kernel/config
		cd /sys/kernel/config/rdma_cm
		mkdir %[1]s
		echo %[2]d >%[1]s/ports/1/default_roce_tos
		rmdir %[1]s`
	for _, g := range cluster.Guests {
		onNode(t, g, fmt.Sprintf(script, lab.RoCE.Device, tos))
		t.Cleanup(func() { onNode(t, g, fmt.Sprintf(script, lab.RoCE.Device, 0)) })
	}
}

// countRoCEBytes starts to count the RoCE data that all nodes receive, with the given TOS and with any other.
// Counters, unlike a capture, miss no packet on a busy guest.
func countRoCEBytes(t *testing.T, tos int) (read func() (marked, other int)) {
	t.Helper()
	// Only full packets are data: the connection manager's own are small. The TOS is the header's second byte.
	rules := fmt.Sprintf(`table ip recipes {
		chain input {
			type filter hook input priority 0
			udp dport 4791 ip length > 1000 @nh,8,8 == %[1]d counter
			udp dport 4791 ip length > 1000 @nh,8,8 != %[1]d counter
		}
	}`, tos)
	for _, g := range cluster.Guests {
		onNode(t, g, "nft '"+rules+"'")
		t.Cleanup(func() { onNode(t, g, "nft delete table ip recipes") })
	}
	return func() (marked, other int) {
		t.Helper()
		for _, g := range cluster.Guests {
			out, err := g.Exec(t.Context(), "nft", "list", "table", "ip", "recipes")
			counters := regexp.MustCompile(`bytes (\d+)`).FindAllStringSubmatch(out, -1)
			if err != nil || len(counters) != 2 {
				t.Fatalf("read the counters of %s: %v\n%s", g.Name, err, out)
			}
			for i, total := range []*int{&marked, &other} {
				bytes, _ := strconv.Atoi(counters[i][1]) // it is all digits
				*total += bytes
			}
		}
		return marked, other
	}
}
