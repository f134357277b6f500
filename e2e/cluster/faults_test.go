//go:build lab

package cluster

import (
	"context"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/lab"
)

// oneShortTest has a short timeout, since each run that a fault swallows takes all of it.
const oneShortTest = "tests: [{name: send, args: -T T -i 10 client SR 256 server SR 256, timeout: 5s}]"

// undo runs repair when the test ends, whose own context is over by then.
func undo(t *testing.T, repair func(context.Context) error) {
	t.Helper()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
		defer cancel()
		if err := repair(ctx); err != nil {
			t.Error(err)
		}
	})
}

// wantFinding checks that the test has just one finding, and that its summary begins with that.
func (r record) wantFinding(t *testing.T, phase v1alpha1.Phase, kind v1alpha1.FindingKind, summary string) v1alpha1.Finding {
	t.Helper()
	s := r.Status
	if s.Phase != phase || len(s.Findings) != 1 || s.Findings[0].Kind != kind || !strings.HasPrefix(s.Summary, summary) {
		t.Fatalf("got %s %q with findings %+v and failures %+v, want %s with one %s: %s", s.Phase, s.Summary, s.Findings, s.Failures, phase, kind, summary)
	}
	finding := s.Findings[0]
	t.Log(finding.Evidence)
	if finding.Confirmed != (kind != v1alpha1.FindingSetup) || finding.Evidence == "" || finding.Advice == "" {
		t.Errorf("got %+v, want evidence, advice, and confirmation unless it is set-up", finding)
	}
	return finding
}

// wantVerdicts checks each node's own verdict: phase for the target, and Passed for its partners.
func (r record) wantVerdicts(t *testing.T, target *lab.Guest, phase v1alpha1.Phase) {
	t.Helper()
	for _, g := range cluster.Guests {
		node, err := get[v1alpha1.RDMANode](t.Context(), "rdmanode", g.Name)
		if err != nil {
			t.Fatal(err)
		}
		want := v1alpha1.PhasePassed
		if g == target {
			want = phase
		}
		if last, judged := node.Status.Verdict(r.Status.Pool); !judged || last.Namespace != r.Namespace || last.Phase != want {
			t.Errorf("%s has the verdict %+v, want %s in namespace %s", g.Name, last, want, r.Namespace)
		}
	}
}

// clearVerdicts forgets earlier tests' verdicts, since only a full pass replaces a failure.
func clearVerdicts(t *testing.T) {
	t.Helper()
	for _, g := range cluster.Guests {
		namespace("default").kubectl(t, "patch", "rdmanode", g.Name, "--subresource=status", "--type=merge",
			`--patch={"status": {"pools": null, "lastTest": null}}`)
	}
}

// Here every port says ACTIVE, so only traffic shows the fault.
func TestLocatesAnActivePortWhosePacketsAreDropped(t *testing.T) {
	clearVerdicts(t)
	target := cluster.Guests[2]
	undo(t, func(ctx context.Context) error { return target.SetForwarding(ctx, lab.IWARP, true) })
	if err := target.SetForwarding(t.Context(), lab.IWARP, false); err != nil {
		t.Fatal(err)
	}
	r := newNamespace(t, privileged).daplRun(t, 1, "--pool=iwarp", "--node=node3")
	r.wantFinding(t, v1alpha1.PhaseFailed, v1alpha1.FindingPortFault, "Port node3 siw0:1 fails with every partner")
	r.wantVerdicts(t, target, v1alpha1.PhaseFailed)
}
