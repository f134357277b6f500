package report

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
)

// Conclude works out a saved report's counts, findings and verdict from its results.
func (r *Report) Conclude() {
	if r.judgedByEarlierRules() {
		return
	}
	d := diagnose.InPlace(r.Results, int(r.Planned))
	r.Planned, r.Counts, r.Tests, r.Findings = int32(d.Planned), d.Summary.Counts, d.Summary.Tests, nil
	if r.Phase == v1alpha1.PhaseQueued || r.Phase == v1alpha1.PhaseRunning {
		return // later rounds and retests may clear a suspect
	}
	r.Findings = Findings(d)
	// Only the operator knows of what left no result, such as a node that was never planned.
	phase, sentence := Verdict(d)
	if r.Phase != v1alpha1.PhaseIncomplete || r.Summary == "" || phase == v1alpha1.PhaseFailed || len(r.Findings) > 0 {
		r.Phase, r.Summary = phase, sentence+"."
	}
}

// judgedByEarlierRules reports whether r is a whole report from before results gave their traffic.
// Its tests were not sized to fill a link, so today's rules would judge them wrongly.
func (r *Report) judgedByEarlierRules() bool {
	var counts v1alpha1.Counts
	for _, result := range r.Results {
		if result.Retest == 0 {
			counts.Add(result.Outcome)
		}
	}
	// The operator counted runs as slow that it stored as passed.
	whole := counts.Passed+counts.Slow == r.Passed+r.Slow && counts.Slow <= r.Slow && counts.Failed == r.Failed && counts.NotRun <= r.NotRun
	return r.Phase.Finished() && r.Summary != "" && whole && counts.Total() > 0 &&
		!slices.ContainsFunc(r.Results, func(result v1alpha1.Result) bool { return result.Traffic != "" })
}
