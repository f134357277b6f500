package testrun

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
	"github.com/kubedapl/kubedapl/runner/runnertest"
)

func TestNamedNodes(t *testing.T) {
	w := newFixture(t)
	var node corev1.Node
	must(t, w.Get(t.Context(), client.ObjectKey{Name: "n2"}, &node))
	node.Spec.Unschedulable = true
	must(t, w.Update(t.Context(), &node))
	spec := v1alpha1.DaplTestSpec{NodeNames: []string{"n2"}, Tests: lineRateTest}
	full := corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "Insufficient cpu"}}}

	t.Run("a cordoned node passes", func(t *testing.T) {
		w.start(t, &fakenode.Kubelets{})
		test := w.apply(t, "default", "cordoned", spec)
		for _, result := range w.finish(t, test, v1alpha1.PhasePassed, v1alpha1.Counts{Passed: 3 * 2 * 2}) { // partners, rails, directions
			if (result.Client.Node == "n2") == (result.Server.Node == "n2") {
				t.Errorf("a run from %s to %s", result.Client.Node, result.Server.Node)
			}
		}
	})
	t.Run("a partner without a runner is left out, also by the next operator", func(t *testing.T) {
		fabric, hanging := hangingWhile(func(run runnertest.Run) bool { return run.Job.Round.Attempt == 2 })
		fabric.Stuck = map[string]corev1.PodStatus{"n3": full}
		stop := w.start(t, fabric)
		test := w.apply(t, "default", "fewer", spec)
		awaitCount(t, hanging, 2)
		stop()
		w.startOperator(t)
		w.finish(t, test, v1alpha1.PhasePassed, v1alpha1.Counts{Passed: 2 * 2 * 2})
		wantNotTested(t, test, "n3 Unschedulable")
	})
	t.Run("busy partners prove nothing", func(t *testing.T) {
		busy := runnerapi.PortReport{Busy: true}
		w.start(t, reporting(&fakenode.Kubelets{}, map[string]runnerapi.PortReport{"n1 mlx5_1": busy, "n3 mlx5_1": busy, "n4 mlx5_1": busy}))
		test := w.apply(t, "default", "busy", v1alpha1.DaplTestSpec{NodeNames: spec.NodeNames})
		w.finish(t, test, v1alpha1.PhaseIncomplete, v1alpha1.Counts{Passed: 30, NotRun: 6})
	})
	t.Run("a listed pair that was busy prevents a pass", func(t *testing.T) {
		w.start(t, reporting(&fakenode.Kubelets{}, map[string]runnerapi.PortReport{"n1 mlx5_1": {Busy: true}}))
		test := w.apply(t, "default", "listed", v1alpha1.DaplTestSpec{Pairs: []v1alpha1.Pair{
			{Client: v1alpha1.PairEnd{Node: "n1"}, Server: v1alpha1.PairEnd{Node: "n3"}},
			{Client: v1alpha1.PairEnd{Node: "n3"}, Server: v1alpha1.PairEnd{Node: "n4"}},
		}})
		w.finish(t, test, v1alpha1.PhaseIncomplete, v1alpha1.Counts{Passed: 22, NotRun: 2})
	})
	for name, stuck := range map[string]map[string]corev1.PodStatus{
		"its own runner is needed": {"n2": full},
		"one partner is needed":    {"n1": full, "n3": full, "n4": full},
	} {
		t.Run(name, func(t *testing.T) {
			w.start(t, &fakenode.Kubelets{Stuck: stuck})
			w.finish(t, w.apply(t, "default", fmt.Sprint("stuck-", len(stuck)), spec), v1alpha1.PhaseIncomplete, v1alpha1.Counts{NotRun: 12})
		})
	}
}
