package testrun

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// verdictsIn gives each pool's verdict and the test that it is from, and then the test in lastTest.
func verdictsIn(status v1alpha1.RDMANodeStatus) string {
	var words []string
	for _, verdict := range status.Pools {
		words = append(words, fmt.Sprint(verdict.Pool, ":", verdict.Phase, ":", verdict.Name))
	}
	if status.LastTest != nil {
		words = append(words, "last:"+status.LastTest.Name)
	}
	return strings.Join(words, " ")
}

func TestWhichVerdictReplacesWhich(t *testing.T) {
	// As release 0.1.0 stored it.
	status := v1alpha1.RDMANodeStatus{LastTest: &v1alpha1.LastTest{Name: "old", Pool: "roce", Phase: v1alpha1.PhaseFailed}}
	now := metav1.NewTime(time.Now())
	for i, step := range []struct {
		pool               string
		phase              v1alpha1.Phase
		full, onlyReplaces bool
		want               string
	}{
		{"soft", "Passed", true, false, "roce:Failed:old soft:Passed:0 last:old"},
		{"roce", "Passed", false, false, "roce:Failed:old soft:Passed:0 last:old"},
		{"roce", "Incomplete", true, false, "roce:Failed:old soft:Passed:0 last:old"},
		{"roce", "Failed", false, false, "roce:Failed:3 soft:Passed:0 last:3"},
		{"roce", "Passed", true, false, "roce:Passed:4 soft:Passed:0 last:4"},
		{"ib", "Incomplete", false, true, "roce:Passed:4 soft:Passed:0 last:4"},
		{"roce", "Incomplete", false, true, "roce:Incomplete:6 soft:Passed:0 last:6"},
		{"soft", "Passed", true, false, "roce:Incomplete:6 soft:Passed:7 last:6"},
		{"roce", "Passed", false, false, "roce:Passed:8 soft:Passed:7 last:8"},
	} {
		last := v1alpha1.LastTest{Name: fmt.Sprint(i), Pool: step.pool, Phase: step.phase, Time: now}
		nodeVerdict{last, step.full, step.onlyReplaces}.apply(&status)
		if got := verdictsIn(status); got != step.want {
			t.Fatalf("step %d: got %s, want %s", i, got, step.want)
		}
	}
}

func TestVerdictsAreKeptForEachPool(t *testing.T) {
	w := newWorld(t)
	w.start(t, &standIn{behave: func(_ context.Context, run standInRun) (runnerapi.Reply, *runnerapi.Failure) {
		if run.uses("n2", "mlx5_0") {
			return runnerapi.Reply{Failure: &runnerapi.Failure{Stage: "transfer", Cause: "Timeout"}}, nil
		}
		return measured, nil
	}})
	want := func(node, verdicts string) {
		t.Helper()
		var got v1alpha1.RDMANode
		must(t, w.Get(t.Context(), client.ObjectKey{Name: node}, &got))
		if verdictsIn(got.Status) != verdicts {
			t.Errorf("%s has %q, want %q", node, verdictsIn(got.Status), verdicts)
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
