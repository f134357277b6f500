package testrun

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/display"
	"github.com/kubedapl/kubedapl/report"
)

// observation is the state of a test that has rounds to run.
type observation struct {
	record  *record
	runners map[string]runner
	// busy is set while a round is running, or has ended and has nothing to run again.
	busy bool
	// replacing is set while a round that has ended waits for the runners that it lost.
	replacing bool
	// lost holds the pairs of that round to run again, now that their runners are replaced.
	lost     []*pairRun
	storeErr error
}

// decision is what to do about an observation.
type decision struct {
	status v1alpha1.DaplTestStatus
	// begin says to run the lost pairs or else the next round, once the status is written.
	begin bool
	// recheck is when to look again if nothing happens, or zero.
	recheck time.Duration
}

// decide does no I/O.
func decide(test *v1alpha1.DaplTest, seen observation, now time.Time) decision {
	rec := seen.record
	expired := !now.Before(rec.plan.deadline(test))
	// Runners' troubles show at once, but count only when they have cost a result.
	skippedNodes := maps.Clone(rec.skippedNodes)
	waiting := 0
	for node, runner := range seen.runners {
		if _, known := skippedNodes[node]; !known && runner.troubled {
			skippedNodes[node] = runner.skipped
		}
		if !runner.ready() && now.Before(runner.waitUntil) {
			waiting++
		}
	}
	status := progress(test, rec, rec.summarize(), skippedNodes)
	running := rec.describe(rec.pending[0])
	switch {
	case seen.storeErr != nil && expired:
		status.NotRun = status.Planned - status.Passed - status.Slow - status.Failed
		return decision{status: finished(status, v1alpha1.PhaseIncomplete, reasonRecordLost,
			"The deadline passed while waiting to "+seen.storeErr.Error(), now)}
	case seen.storeErr != nil:
		return decision{status: unfinished(status, v1alpha1.PhaseRunning, "Waiting to "+seen.storeErr.Error())}
	case seen.replacing:
		return decision{status: unfinished(status, v1alpha1.PhaseRunning, "Waiting for lost runners to be replaced"), recheck: pollInterval}
	case seen.busy:
		return decision{status: unfinished(status, v1alpha1.PhaseRunning, running)}
	case waiting > 0 && !expired:
		return decision{status: unfinished(status, v1alpha1.PhaseRunning, "Waiting for runners to start"), recheck: pollInterval}
	}
	// Past the deadline a round ends at once, with each of its results recorded as NotRun.
	status.Attempts++
	return decision{status: unfinished(status, v1alpha1.PhaseRunning, running), begin: true}
}

// verdict returns the status of a test whose every part is stored, and that has done what it will to ports.
func verdict(test *v1alpha1.DaplTest, rec *record, done quarantineResult, now time.Time) v1alpha1.DaplTestStatus {
	diagnosis := rec.diagnose()
	status := progress(test, rec, &diagnosis.Summary, rec.skippedNodes)
	status.Findings, status.FindingCount = firstOf(report.Findings(diagnosis), maxFindings), int32(len(diagnosis.Findings))
	status.Quarantined = firstOf(done.quarantined, maxQuarantined)

	phase, sentence := report.Verdict(diagnosis, rec.planned)
	clauses, reason := []string{sentence}, string(phase)
	if missed := len(rec.plan.Missed) + len(rec.skippedNodes); missed > 0 && phase != v1alpha1.PhaseFailed {
		phase, reason = v1alpha1.PhaseIncomplete, reasonNodesNotTested
	}
	if doubt := unproven(test.Spec.NodeNames, diagnosis); doubt != "" && phase == v1alpha1.PhasePassed {
		phase, reason, clauses = v1alpha1.PhaseIncomplete, reasonNodesNotTested, append(clauses, doubt)
	}
	if deadline := rec.plan.deadline(test); status.NotRun > 0 && !now.Before(deadline) {
		reason = string(cause.DeadlineExceeded)
		clauses = append(clauses, fmt.Sprintf("the deadline of %.0f seconds passed", deadline.Sub(rec.plan.Start).Seconds()))
	}
	if count := int(status.NotTestedCount); count > 0 {
		first := status.NotTested[0]
		clauses = append(clauses, fmt.Sprintf("%s not tested (%s: %s)", display.Plural(count, "node"), first.Node, first.Reason))
	}
	if key := test.Spec.TopologyKey; key != "" && !slices.ContainsFunc(rec.ports, func(p plan.Port) bool { return p.Group != "" }) {
		clauses = append(clauses, "no node has the label "+key)
	}
	return finished(status, phase, reason, strings.Join(append(clauses, done.clauses()...), "; "), now)
}

// unproven says why one of the named nodes has not passed, if there is one. People uncordon nodes on such a test.
func unproven(named []string, diagnosis *diagnose.Diagnosis) string {
	if len(named) == 0 {
		return ""
	}
	verdicts := diagnosis.NodeVerdicts()
	for _, node := range named {
		switch verdict := verdicts[node]; {
		case verdict.Phase != v1alpha1.PhasePassed:
			return "node " + node + " has not passed with another node"
		case !verdict.Full:
			return "not every port of node " + node + " was measured at its line rate: run the quick suite with provider go, and idle partners whose links are as fast"
		}
	}
	return ""
}
