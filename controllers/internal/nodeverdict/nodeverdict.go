// Package nodeverdict keeps each node's latest verdicts in its RDMANode.
package nodeverdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
	"github.com/kubedapl/kubedapl/controllers/internal/porthistory"
	"github.com/kubedapl/kubedapl/report"
)

// Verdict is what a test has to record about one node.
type Verdict struct {
	v1alpha1.LastTest

	// bandwidths are by slot, and cleared holds the slots that have passed in full.
	bandwidths map[string]int64
	cleared    map[string]bool
	// onlyReplaces keeps it from becoming the node's first verdict in the pool, which would imply that it had ports there.
	onlyReplaces bool
}

// Of returns the verdicts, by node, of a test whose every round is in j.
func Of(test *v1alpha1.DaplTest, j *journal.Journal, ended time.Time) map[string]Verdict {
	last := func(phase v1alpha1.Phase, sentence string) v1alpha1.LastTest {
		return v1alpha1.LastTest{
			Namespace: test.Namespace, Name: test.Name, Pool: j.Plan().Pool,
			Phase: phase, Summary: bounded.Message(sentence) + ".", Time: metav1.NewTime(ended).Rfc3339Copy(),
		}
	}
	notTested := func(skipped v1alpha1.NotTested) v1alpha1.LastTest {
		return last(v1alpha1.PhaseIncomplete, fmt.Sprintf("Not tested (%s): %s", skipped.Reason, skipped.Message))
	}
	verdicts := map[string]Verdict{}
	for node, verdict := range j.Diagnosis().NodeVerdicts() {
		if skipped, missed := j.Skipped()[node]; missed && verdict.Phase == v1alpha1.PhaseIncomplete {
			verdicts[node] = Verdict{LastTest: notTested(skipped)}
			continue
		}
		judged := last(verdict.Phase, report.NodeSentence(verdict))
		judged.Partial, judged.Confirmed = verdict.Phase == v1alpha1.PhasePassed && !verdict.Full, verdict.Confirmed
		for _, port := range verdict.Failed {
			if port.Slot != "" {
				judged.Slots = append(judged.Slots, port.Slot)
			}
		}
		verdicts[node] = Verdict{LastTest: judged, bandwidths: map[string]int64{}, cleared: map[string]bool{}}
	}
	for port, bandwidth := range j.Diagnosis().Bandwidths() {
		if measured := verdicts[port.Node].bandwidths; measured != nil {
			measured[port.Slot] = bandwidth
		}
	}
	for port := range j.Diagnosis().ClearedPorts() {
		if cleared := verdicts[port.Node].cleared; cleared != nil {
			cleared[port.Slot] = true
		}
	}
	// A node that has lost ports must not go on showing a pass.
	for _, skipped := range j.Plan().Missed {
		lostPorts := skipped.Reason == v1alpha1.NotTestedNoPorts || skipped.Reason == v1alpha1.NotTestedMissingRail
		if lostPorts && verdicts[skipped.Node].Phase != v1alpha1.PhaseFailed {
			verdicts[skipped.Node] = Verdict{LastTest: notTested(skipped), onlyReplaces: skipped.Reason == v1alpha1.NotTestedNoPorts}
		}
	}
	return verdicts
}

// apply makes v the verdict of its pool in status, unless that would clear a failure on too little evidence.
func (v Verdict) apply(status *v1alpha1.RDMANodeStatus) {
	defer v.addToHistory(status)
	stored, known := status.Verdict(v.Pool)
	if !known && v.onlyReplaces || stored.Phase == v1alpha1.PhaseFailed && v.Phase != v1alpha1.PhaseFailed && !v.PassedInFull() {
		return
	}
	v.FollowsFullPass = v.Partial && (stored.PassedInFull() || stored.FollowsFullPass)
	if v.Phase == v1alpha1.PhaseFailed {
		v = v.withEarlierFailure(stored)
	}
	others := slices.DeleteFunc(slices.Clone(status.Verdicts()), func(other v1alpha1.LastTest) bool { return other.Pool == v.Pool })
	// MaxFunc returns the first of equals, and v is the latest even within one second.
	status.Pools = append([]v1alpha1.LastTest{v.LastTest}, others...)
	status.LastTest = new(slices.MaxFunc(status.Pools, func(a, b v1alpha1.LastTest) int {
		return cmp.Or(cmp.Compare(severity[a.Phase], severity[b.Phase]), a.Time.Compare(b.Time.Time))
	}))
	slices.SortFunc(status.Pools, func(a, b v1alpha1.LastTest) int { return cmp.Compare(a.Pool, b.Pool) })
}

// withEarlierFailure adds to a failure what still holds of the stored one.
func (v Verdict) withEarlierFailure(stored v1alpha1.LastTest) Verdict {
	uncleared := slices.DeleteFunc(slices.Clone(stored.Slots), func(slot string) bool { return v.cleared[slot] })
	// A port that failed before, and that this test neither cleared nor blamed, is still at fault.
	unblamed := slices.DeleteFunc(slices.Clone(uncleared), func(slot string) bool { return slices.Contains(v.Slots, slot) })
	// A fault also stays confirmed when this test finds it again, but runs out of time or partners for retests.
	noneCleared := len(uncleared) > 0 && len(uncleared) == len(stored.Slots)
	v.Confirmed = v.Confirmed || stored.Confirmed && (len(unblamed) > 0 || noneCleared)
	if len(unblamed) > 0 {
		v.Slots = slices.Concat(v.Slots, unblamed)
		v.Summary += " An earlier failure stands for slot " + strings.Join(unblamed, ", ") + "."
	}
	return v
}

// addToHistory follows the verdict that status now has, which is v's unless an earlier failure stands.
func (v Verdict) addToHistory(status *v1alpha1.RDMANodeStatus) {
	current, _ := status.Verdict(v.Pool)
	for _, port := range status.Ports {
		if port.Pool != v.Pool || port.Transport == v1alpha1.TransportSoft {
			continue
		}
		porthistory.Edit(status, port.Slot, func(history *porthistory.History) {
			if bandwidth := v.bandwidths[port.Slot]; bandwidth > 0 {
				history.AddBandwidth(v.Time, bandwidth)
			}
			if current.Blames(port) {
				history.Open(v1alpha1.PastFault{Start: current.Time, Test: current.Namespace + "/" + current.Name, Summary: current.Summary})
			} else {
				history.Close(porthistory.Tests, v.Time)
			}
		})
	}
}

var severity = map[v1alpha1.Phase]int{v1alpha1.PhasePassed: 0, v1alpha1.PhaseIncomplete: 1, v1alpha1.PhaseFailed: 2}
