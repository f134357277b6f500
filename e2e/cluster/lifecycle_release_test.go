//go:build lab && soak

package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/e2e/lab"
)

const releaseNamespace = namespace("kubedapl")

// helmRelease runs helm in the release's namespace, and returns its standard output.
func helmRelease(t *testing.T, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*waitTimeout) // also used in clean-ups
	defer cancel()
	var complaints strings.Builder
	cmd := cluster.Command(ctx, "helm", append(args, releaseNamespace.flag(), "--timeout="+waitTimeout.String())...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("helm %s: %v\n%s%s", strings.Join(args, " "), err, out, &complaints)
	}
	return string(out)
}

// applyRelease names no namespace, since the chart has objects in two.
func applyRelease(t *testing.T, manifests string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	defer cancel()
	if _, err := cluster.Kubectl(ctx, manifests, "apply", "--filename=-"); err != nil {
		t.Fatal(err)
	}
}

// reinstall leaves a release that Helm alone manages, for later tests and for a cluster that outlives them.
func reinstall(t *testing.T) {
	if t.Failed() {
		t.Log(describe(string(releaseNamespace)))
	}
	install := []string{"upgrade", "--install", "kubedapl", "charts/kubedapl", "--values=e2e/cluster/values.yaml"}
	helmRelease(t, append(install, "--take-ownership", "--force-conflicts")...)
	helmRelease(t, "uninstall", "kubedapl", "--wait")
	helmRelease(t, append(install, "--wait")...)
}

// releasePods returns the names of the operators' and plugins' pods.
func releasePods(t *testing.T) []string {
	t.Helper()
	return strings.Fields(releaseNamespace.kubectl(t, "get", "pods", "--output=name", "--selector=app.kubernetes.io/component in (operator, device-plugin)"))
}

// killLeader sends SIGKILL to the operator that holds the Lease.
func killLeader(t *testing.T) {
	t.Helper()
	// The pod's status may still name the container that was killed before.
	eventually(t, "a leader to kill", func(ctx context.Context) error {
		holder, err := releaseNamespace.try(ctx, "", "get", "lease", "kubedapl-operator", "--output=jsonpath={.spec.holderIdentity}")
		if err != nil {
			return err
		}
		name, _, _ := strings.Cut(holder, "_")
		leader, err := get[corev1.Pod](ctx, releaseNamespace.flag(), "pod", name)
		if err != nil {
			return err
		}
		node := slices.IndexFunc(cluster.Guests, func(g *lab.Guest) bool { return g.Name == leader.Spec.NodeName })
		if node < 0 || len(leader.Status.ContainerStatuses) == 0 {
			return fmt.Errorf("the holder %q has no container", holder)
		}
		container := strings.TrimPrefix(leader.Status.ContainerStatuses[0].ContainerID, "containerd://")
		_, err = cluster.Guests[node].Exec(ctx, "sh", "-ec", `kill -KILL "$(cat "/run/containerd/io.containerd.runtime.v2.task/k8s.io/$0/init.pid")"`, container)
		return err
	})
	// This spares the minute in which the Lease would run out.
	releaseNamespace.kubectl(t, "patch", "lease", "kubedapl-operator", "--type=merge", `--patch={"spec": {"holderIdentity": ""}}`)
}
