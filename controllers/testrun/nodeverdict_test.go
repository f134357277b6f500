package testrun

import (
	"context"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/testing/verdicttest"
	"github.com/kubedapl/kubedapl/runner/runnertest"
)

func TestVerdictsAreKeptForEachPool(t *testing.T) {
	w := newFixture(t)
	w.start(t, behaving(func(_ context.Context, run runnertest.Run) runnertest.Outcome {
		if run.Uses("n2", "mlx5_0") {
			return runnertest.Fail(cause.StageTransfer, cause.Timeout)
		}
		return runnertest.Pass()
	}))
	want := func(node, verdicts string) {
		t.Helper()
		var got v1alpha1.RDMANode
		must(t, w.Get(t.Context(), client.ObjectKey{Name: node}, &got))
		if verdicttest.Brief(got.Status) != verdicts {
			t.Errorf("%s has %q, want %q", node, verdicttest.Brief(got.Status), verdicts)
		}
	}
	run := func(name string, spec v1alpha1.DaplTestSpec) *v1alpha1.DaplTest {
		spec.Tests = oneTest
		test := w.apply(t, "default", name, spec)
		w.await(t, test, func(s *v1alpha1.DaplTestStatus) bool { return s.Phase.Finished() })
		return test
	}
	run("tenant", v1alpha1.DaplTestSpec{RecordVerdicts: new(false)})
	want("n2", "")
	run("fabric", v1alpha1.DaplTestSpec{})
	run("tcp", v1alpha1.DaplTestSpec{Pool: "soft"})
	want("n1", "roce:Passed:fabric soft:Passed:tcp last:tcp")
	want("n2", "roce:Failed:fabric soft:Passed:tcp last:fabric")
	if got := testutil.CollectAndCount(nodeMetrics{w}, "kubedapl_node_last_test_passed"); got != 4*2 {
		t.Errorf("four nodes in two pools have %d series", got)
	}

	w.patchNode(t, "n4", `{"ports": null}`)
	test := run("unplugged", v1alpha1.DaplTestSpec{NodeSelector: onNodes("n1", "n3", "n4")})
	wantNotTested(t, test, "n4 NoPorts")
	want("n4", "roce:Incomplete:unplugged soft:Passed:tcp last:unplugged")
}
