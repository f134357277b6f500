package testrun

import (
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
)

// The reasons of conditions, beside the names of the phases and cause.DeadlineExceeded.
const (
	reasonRefused        = "Refused"
	reasonNothingToRun   = "NothingToRun"
	reasonNodesNotTested = "NodesNotTested"
	reasonRecordLost     = "RecordLost"
	reasonPreempted      = "Preempted"
	reasonCanceled       = "Canceled"
)

// These keep a status small.
const (
	maxNotTested   = 50
	maxFindings    = 20
	maxQuarantined = 50
)

// progress returns test's status brought up to date with j.
func progress(test *v1alpha1.DaplTest, j *journal.Journal, summary *diagnose.Summary, skipped map[string]v1alpha1.NotTested) v1alpha1.DaplTestStatus {
	status := test.Status
	_, retests := j.Results()
	status.StartTime = new(metav1.NewTime(j.Plan().Start))
	status.Planned, status.Retests = int32(j.Planned()), int32(retests)
	status.Counts, status.Tests, status.Failures = summary.Counts, summary.Tests, summary.Failures
	status.Bandwidth, status.Latency = summary.Bandwidth, summary.Latency
	return withSkipped(status, j.Plan(), slices.SortedFunc(maps.Values(skipped), byNode)...)
}

func byNode(a, b v1alpha1.NotTested) int { return strings.Compare(a.Node, b.Node) }

// withSkipped sets the pool, and lists first the skipped nodes that keep the test from passing.
func withSkipped(status v1alpha1.DaplTestStatus, p *planner.Plan, runners ...v1alpha1.NotTested) v1alpha1.DaplTestStatus {
	all := slices.Concat(runners, p.Missed, p.Excluded)
	status.Pool, status.NotTested, status.NotTestedCount = p.Pool, bounded.List(all, maxNotTested), int32(len(all))
	return status
}

func queued(test *v1alpha1.DaplTest, sentence string) v1alpha1.DaplTestStatus {
	return inPhase(test.Status, v1alpha1.PhaseQueued, sentence)
}

// abandoned ends a test that cannot be carried out.
func abandoned(test *v1alpha1.DaplTest, reason, why string, now time.Time) v1alpha1.DaplTestStatus {
	return finished(test.Status, v1alpha1.PhaseIncomplete, reason, "Cannot run: "+why, now)
}

// interrupted ends a test whose record cannot be read back. Its reports and its counts stay.
func interrupted(test *v1alpha1.DaplTest, why error, now time.Time) v1alpha1.DaplTestStatus {
	return recordLost(test.Status, "Stopped because "+why.Error()+"; create it again", now)
}

func recordLost(status v1alpha1.DaplTestStatus, sentence string, now time.Time) v1alpha1.DaplTestStatus {
	return finished(restNotRun(status), v1alpha1.PhaseIncomplete, reasonRecordLost, sentence, now)
}

func restNotRun(status v1alpha1.DaplTestStatus) v1alpha1.DaplTestStatus {
	status.NotRun = status.Planned - status.Passed - status.Slow - status.Failed
	return status
}

func running(status v1alpha1.DaplTestStatus, sentence string) v1alpha1.DaplTestStatus {
	return inPhase(status, v1alpha1.PhaseRunning, sentence)
}

func inPhase(status v1alpha1.DaplTestStatus, phase v1alpha1.Phase, sentence string) v1alpha1.DaplTestStatus {
	status.Phase, status.Summary = phase, bounded.Message(sentence)+"."
	return status
}

func finished(status v1alpha1.DaplTestStatus, phase v1alpha1.Phase, reason, sentence string, now time.Time) v1alpha1.DaplTestStatus {
	status = inPhase(status, phase, sentence)
	status.CompletionTime = new(metav1.NewTime(now))
	status.Conditions = nil
	set := func(kind string, holds bool) {
		condition := metav1.Condition{
			Type: kind, Status: metav1.ConditionFalse, Reason: reason, Message: status.Summary, LastTransitionTime: *status.CompletionTime,
		}
		if holds {
			condition.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	set(v1alpha1.ConditionComplete, true)
	set(v1alpha1.ConditionPassed, phase == v1alpha1.PhasePassed)
	set(v1alpha1.ConditionFailed, phase != v1alpha1.PhasePassed)
	return status
}

// observed adds what kstatus reads to tell whether a test is in progress, healthy or failed.
func observed(status v1alpha1.DaplTestStatus, generation int64, now time.Time) v1alpha1.DaplTestStatus {
	status.ObservedGeneration, status.Conditions = generation, slices.Clone(status.Conditions)
	if !status.Phase.Finished() {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: v1alpha1.ConditionReconciling, Status: metav1.ConditionTrue,
			Reason: string(status.Phase), Message: status.Summary, LastTransitionTime: metav1.NewTime(now),
		})
	} else if failed := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionFailed); failed != nil && failed.Status == metav1.ConditionTrue {
		stalled := *failed
		stalled.Type = v1alpha1.ConditionStalled
		meta.SetStatusCondition(&status.Conditions, stalled)
	}
	return status
}
