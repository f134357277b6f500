package testrun

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/display"
	"github.com/kubedapl/kubedapl/report"
)

// verdict returns the status of a test whose last round is stored, and that has done what it will to ports.
func verdict(test *v1alpha1.DaplTest, j *journal.Journal, end *ending) v1alpha1.DaplTestStatus {
	p, diagnosis, done, now := j.Plan(), j.Diagnosis(), end.quarantine, end.began
	status := progress(test, j, &diagnosis.Summary, j.Skipped())
	status.Findings, status.FindingCount = bounded.List(end.findings, maxFindings), int32(len(diagnosis.Findings))
	status.Quarantined = bounded.List(done.Quarantined, maxQuarantined)

	phase, sentence := report.Verdict(diagnosis)
	clauses, reason := []string{sentence}, string(phase)
	if missed := len(p.Missed) + len(j.Skipped()); missed > 0 && phase != v1alpha1.PhaseFailed {
		phase, reason = v1alpha1.PhaseIncomplete, reasonNodesNotTested
	}
	if gap := unproven(test.Spec.NodeNames, diagnosis); gap != "" && phase == v1alpha1.PhasePassed {
		phase, reason, clauses = v1alpha1.PhaseIncomplete, reasonNodesNotTested, append(clauses, gap)
	}
	// Each listed pair was asked for, as when only those that failed are run again. The sentence says what was left out.
	if c := diagnosis.Coverage; len(test.Spec.Pairs) > 0 && c.Unjudged+c.Skipped > 0 && phase == v1alpha1.PhasePassed {
		phase, reason = v1alpha1.PhaseIncomplete, string(v1alpha1.PhaseIncomplete)
	}
	if deadline := p.Deadline(&test.Spec); status.NotRun > 0 && !now.Before(deadline) {
		reason = string(cause.DeadlineExceeded)
		clauses = append(clauses, fmt.Sprintf("the deadline of %.0f seconds passed", deadline.Sub(p.Start).Seconds()))
	}
	if end.stopped != nil {
		if phase != v1alpha1.PhaseFailed {
			phase = v1alpha1.PhaseIncomplete
		}
		status, reason, clauses = restNotRun(status), end.stopped.reason, append(clauses, end.stopped.clause)
	}
	if count := int(status.NotTestedCount); count > 0 {
		first := status.NotTested[0]
		clauses = append(clauses, fmt.Sprintf("%s not tested (%s: %s)", display.Plural(count, "node"), first.Node, first.Reason))
	}
	if key := test.Spec.TopologyKey; key != "" && !slices.ContainsFunc(p.Ports, func(port plan.Port) bool { return port.Group != "" }) {
		clauses = append(clauses, "no node has the label "+key)
	}
	return finished(status, phase, reason, strings.Join(append(clauses, done.Clauses()...), "; "), now)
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
