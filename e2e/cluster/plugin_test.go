//go:build lab

package cluster

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/e2e/lab"
)

// plugin returns a way to run kubectl-dapl through kubectl that checks its exit status.
func (ns namespace) plugin(t *testing.T) func(status int, args ...string) string {
	t.Helper()
	t.Setenv("PATH", filepath.Join(cluster.Checkout, "bin")+":"+os.Getenv("PATH"))
	return func(status int, args ...string) string {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
		defer cancel()
		var stderr bytes.Buffer
		command := cluster.Command(ctx, "kubectl", append(append([]string{"dapl"}, args...), ns.flag())...)
		command.Stderr = &stderr
		out, err := command.Output()
		if command.ProcessState.ExitCode() != status {
			t.Fatalf("kubectl dapl %s: %v, want status %d\n%s%s", strings.Join(args, " "), err, status, &stderr, out)
		}
		t.Logf("$ kubectl dapl %s\n%s%.1500s", strings.Join(args, " "), &stderr, out)
		return string(out)
	}
}

func TestKubectlPlugin(t *testing.T) {
	ns, node := newNamespace(t, privileged), cluster.Guests[0]
	dapl := ns.plugin(t)
	clearVerdicts(t)
	if err := awaitAllPorts(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantText(t, dapl(0, "ports"), "rxe0:1", "siw0:1")

	undo(t, func(ctx context.Context) error {
		if _, err := ns.try(ctx, "", "patch", "rdmanode", node.Name, "--type=merge", `--patch={"spec": {"quarantine": null}}`); err != nil {
			return err
		}
		return awaitPort(ctx, node, lab.RoCE, true)
	})
	wantText(t, dapl(0, "quarantine", node.Name, "rxe0", "--reason=frayed cable"), "Quarantined node1 rxe0:1")
	if err := awaitPort(t.Context(), node, lab.RoCE, false); err != nil {
		t.Fatal(err)
	}
	wantText(t, dapl(1, "ports", node.Name), "frayed cable")

	// A port in quarantine is still tested, but no new pod gets it.
	wantText(t, dapl(0, "run", "test", "--pool=roce"), "PASSED: 18 of 18 runs passed on 3 nodes")
	p := ns.newPod(t, node, lab.RoCE.Name, "auto")
	ns.kubectl(t, "wait", "--for=condition=PodScheduled=False", "pod/"+p.name)
	wantText(t, dapl(1, "why", p.name), "NOT READY")

	saved := filepath.Join(t.TempDir(), "report.json")
	if err := os.WriteFile(saved, []byte(dapl(0, "report", "-o", "json")), 0o600); err != nil {
		t.Fatal(err)
	}
	wantText(t, dapl(0, "report", "-f", saved, "-o", "junit"), "<testsuites", "node3 rxe0:1")
	wantText(t, dapl(0, "report", "test", "-o", "html"), "Rail 0")

	wantText(t, dapl(0, "release", node.Name), "Released node1 rxe0:1")
	ns.awaitPods(t)
	if lab.Chosen() == lab.Oldest {
		wantText(t, dapl(1, "why", p.name), "enable NRI")
	} else if out := dapl(0, "why", p.name); !strings.HasPrefix(out, "READY") {
		t.Errorf("got %s", out)
	}
}
