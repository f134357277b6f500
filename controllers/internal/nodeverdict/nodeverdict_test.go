package nodeverdict

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/portverdict"
	"github.com/kubedapl/kubedapl/internal/testing/verdicttest"
)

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
		last := v1alpha1.LastTest{Name: fmt.Sprint(i), Pool: step.pool, Phase: step.phase, Partial: !step.full, Time: now}
		Verdict{LastTest: last, onlyReplaces: step.onlyReplaces}.apply(&status)
		if got := verdicttest.Brief(status); got != step.want {
			t.Fatalf("step %d: got %s, want %s", i, got, step.want)
		}
	}
}

func TestAPortsFailureStandsUntilItIsCleared(t *testing.T) {
	status := v1alpha1.RDMANodeStatus{Ports: []v1alpha1.Port{{Pool: "ib", Slot: "a"}, {Pool: "ib", Slot: "b"}}}
	for i, step := range []struct {
		failed    string
		confirmed bool
		cleared   string
		want      string
	}{
		{"a", true, "b", "[a] true, open: [a]"},
		{"a", false, "b", "[a] true, open: [a]"},
		{"b", false, "", "[b a] true, open: [a b]"},
		{"b", false, "a", "[b] false, open: [b]"},
	} {
		last := v1alpha1.LastTest{Pool: "ib", Phase: v1alpha1.PhaseFailed, Slots: []string{step.failed}, Confirmed: step.confirmed}
		Verdict{LastTest: last, cleared: map[string]bool{step.cleared: true}}.apply(&status)
		var open []string
		for _, history := range status.History {
			if history.Faults[len(history.Faults)-1].End == nil {
				open = append(open, history.Slot)
			}
		}
		if got := fmt.Sprintf("%v %t, open: %v", status.Pools[0].Slots, status.Pools[0].Confirmed, open); got != step.want {
			t.Errorf("step %d: got %s, want %s", i, got, step.want)
		}
	}
}

func TestAPartialPassDoesNotUndoAFullOne(t *testing.T) {
	now := metav1.Now()
	node := v1alpha1.RDMANode{Status: v1alpha1.RDMANodeStatus{HeartbeatTime: &now, Ports: []v1alpha1.Port{{Pool: "ib", Transport: "ib", Slot: "a", Healthy: true}}}}
	for i, step := range []struct {
		phase   v1alpha1.Phase
		partial bool
		want    portverdict.Reason
	}{
		{v1alpha1.PhasePassed, true, portverdict.NoEvidence},
		{v1alpha1.PhasePassed, false, portverdict.TestPassed},
		{v1alpha1.PhasePassed, true, portverdict.TestPassed},
		{v1alpha1.PhasePassed, true, portverdict.TestPassed},
		{v1alpha1.PhaseIncomplete, false, portverdict.NoEvidence},
		{v1alpha1.PhasePassed, true, portverdict.NoEvidence},
	} {
		Verdict{LastTest: v1alpha1.LastTest{Pool: "ib", Phase: step.phase, Partial: step.partial}}.apply(&node.Status)
		if got := portverdict.Of(&node, now.Time)[0].Reason; got != step.want {
			t.Errorf("step %d: got %s, want %s", i, got, step.want)
		}
	}
}
