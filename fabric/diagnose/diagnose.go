// Package diagnose turns the results of a test into findings. It does no I/O.
package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// Diagnosis is what a test's results say about the fabric.
type Diagnosis struct {
	// Findings holds what is wrong, the gravest first.
	Findings []v1alpha1.Finding
	// Results holds the results in their order. Those that a finding shows to be far below
	// comparable ports are Slow.
	Results []v1alpha1.Result
	// Summary condenses the planned results, leaving out the retests.
	Summary Summary

	survey        *survey
	failing, slow *graph
	retests       int32
}

// Diagnose locates the faults that explain results, which it does not change. The findings do not
// depend on the order of results, and diagnosing a Diagnosis's own Results gives the same again.
func Diagnose(results []v1alpha1.Result) *Diagnosis {
	d := &Diagnosis{Results: slices.Clone(results)}
	for i := range d.Results {
		result := &d.Results[i]
		d.retests = max(d.retests, result.Retest)
		if result.Cause != "" {
			result.Cause = result.Cause.Canonical()
		}
		if result.Outcome == v1alpha1.OutcomeSlow && result.Cause == cause.BelowPeers {
			result.Outcome, result.Cause, result.Message = v1alpha1.OutcomePassed, "", ""
		}
	}
	s := newSurvey(d.Results)
	d.survey = s

	d.failing = newGraph(s, failure)
	d.failing.locate()
	compareRates(s)
	d.slow = newGraph(s.without(d.failing), slowness)
	d.slow.locate()
	d.failing.yieldTo(d.slow)
	d.slow.markSlow()

	d.Findings = slices.Concat(d.failing.findings(), d.slow.findings(), missingPorts(s), setupFindings(s))
	slices.SortStableFunc(d.Findings, func(a, b v1alpha1.Finding) int {
		return cmp.Compare(slices.Index(gravity, a.Kind), slices.Index(gravity, b.Kind))
	})
	planned := d.Results
	if d.retests > 0 {
		planned = slices.DeleteFunc(slices.Clone(planned), func(r v1alpha1.Result) bool { return r.Retest > 0 })
	}
	d.Summary = Summarize(planned)
	return d
}

var gravity = []v1alpha1.FindingKind{
	v1alpha1.FindingPartition, v1alpha1.FindingNodeFault, v1alpha1.FindingPortFault, v1alpha1.FindingPortMissing,
	v1alpha1.FindingPortSlow, v1alpha1.FindingPathFault, v1alpha1.FindingSetup, v1alpha1.FindingInconclusive,
}

// Verdict judges a test that has ended, given how many results it planned apart from retests. Its
// sentence, which has no full stop, says what is broken and what to do. A test with a finding never passes.
func (d *Diagnosis) Verdict(planned int) (v1alpha1.Phase, string) {
	phase, sentence := d.Summary.Verdict(planned)
	if len(d.Findings) == 0 {
		return phase, sentence
	}
	first := d.Findings[0]
	if phase != v1alpha1.PhaseFailed {
		phase = v1alpha1.PhaseIncomplete
		if slices.ContainsFunc(d.Findings, func(f v1alpha1.Finding) bool { return f.Kind != v1alpha1.FindingSetup }) {
			phase = v1alpha1.PhaseFailed
		}
	}
	sentence = headline(first)
	if more := len(d.Findings) - 1; more > 0 {
		sentence += fmt.Sprintf(" (and see %s)", plural(more, "more finding"))
	}
	return phase, sentence
}

// headline says what is wrong and what to do, without a full stop.
func headline(f v1alpha1.Finding) string {
	return f.Summary + ": " + strings.ToLower(f.Advice[:1]) + strings.TrimSuffix(f.Advice[1:], ".")
}
