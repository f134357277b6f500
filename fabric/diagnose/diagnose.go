// Package diagnose turns the results of a test into typed findings, and chooses what to test again.
// It does no I/O, and package report has the words.
package diagnose

import (
	"cmp"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// Diagnosis is what a test's results say about the fabric.
type Diagnosis struct {
	// Findings holds what is wrong, the most severe first.
	Findings []Finding
	// Results holds the results in their order. Those that fell short because of a finding are Slow.
	Results []v1alpha1.Result
	// Planned counts the results that the test was to have, apart from retests.
	Planned int
	// Summary condenses the planned results, leaving out the retests.
	Summary Summary
	// Coverage says how much of the fabric the results speak for.
	Coverage Coverage

	// fabric has the runs from host memory, and gpu, which is nil without any, the others.
	fabric, gpu *fabric
}

// Diagnose locates the faults that explain the results of a whole plan, which it does not change. The findings
// do not depend on the order of results, and diagnosing a Diagnosis's own Results gives the same again.
func Diagnose(results []v1alpha1.Result) *Diagnosis { return InPlace(slices.Clone(results), 0) }

// InPlace is [Diagnose] for a test that planned at least so many results, and may have stopped short of them.
// It marks the slow ones among results themselves.
func InPlace(results []v1alpha1.Result, planned int) *Diagnosis {
	d := &Diagnosis{Results: results}
	for i := range results {
		reset(&results[i])
	}
	d.fabric = newFabric(results, func(result *v1alpha1.Result) bool { return !fromGPU(result) })
	d.fabric.diagnose()
	d.Coverage = d.fabric.coverage()
	faults := d.fabric.faults
	if d.gpu = d.fabric.gpuPaths(results); d.gpu != nil {
		faults = slices.Concat(faults, d.gpu.faults)
		d.Coverage.add(d.gpu.coverage())
	}
	d.Summary = summarize(d.Results)
	done := d.Summary.Total()
	d.Planned = max(planned, done)
	for _, fault := range faults {
		// A port that has no result may have been due in a later round.
		if fault.kind != v1alpha1.FindingPortMissing || done == d.Planned {
			d.Findings = append(d.Findings, *fault.finding)
		}
	}
	slices.SortStableFunc(d.Findings, func(a, b Finding) int { return compareSeverity(a.Kind, b.Kind) })
	return d
}

// diagnose gives each of f's faults its finding, and puts them in order.
func (f *fabric) diagnose() {
	f.setCapacities()
	f.compareRates()
	f.findProof()
	f.locate()
	f.markSlow()
	for _, fault := range f.faults {
		fault.finding = f.finding(fault)
	}
	slices.SortStableFunc(f.faults, func(a, b *fault) int {
		return cmp.Or(compareSeverity(a.finding.Kind, b.finding.Kind), cmp.Compare(a.ports[0].index, b.ports[0].index))
	})
}

// FoundSlow reports whether a diagnosis has made result Slow, rather than its test's expect.
func FoundSlow(result *v1alpha1.Result) bool {
	return result.Outcome == v1alpha1.OutcomeSlow && (result.Cause == cause.BelowPeers || result.Cause == cause.BelowLineRate)
}

// reset undoes what an earlier diagnosis did to result.
func reset(result *v1alpha1.Result) {
	result.Cause = result.Cause.Canonical()
	if FoundSlow(result) {
		result.Outcome, result.Cause, result.Message = v1alpha1.OutcomePassed, "", ""
	}
}

// locate explains the trouble, the surest explanations first. Each takes its trials out of the
// evidence, so that a bad port does not count against its partners.
func (f *fabric) locate() {
	f.blameSetup()
	f.blameDownLinks()
	f.blameUnjoinedRails()
	locators := []*locator{f.blameParts(failing)}
	f.blameDegradedLinks()
	f.findContention()
	for _, s := range f.slowSymptoms() {
		locators = append(locators, f.blameParts(s))
	}
	locators = filter(locators, func(l *locator) bool { return l != nil })
	for _, l := range locators {
		l.blamePaths()
	}
	f.noteSuspects(locators)
	f.mergeFaults()
	f.blameWidespread()
	f.noteInconclusive()
	f.blameMissingPorts()
}

var severityOrder = []v1alpha1.FindingKind{
	v1alpha1.FindingFabricFault, v1alpha1.FindingRailFault, v1alpha1.FindingPartition, v1alpha1.FindingNodeFault,
	v1alpha1.FindingPortFault, v1alpha1.FindingPortMissing, v1alpha1.FindingPortSlow, v1alpha1.FindingPathFault,
	v1alpha1.FindingGPUPath, v1alpha1.FindingSetup, v1alpha1.FindingInconclusive,
}

func compareSeverity(a, b v1alpha1.FindingKind) int {
	return cmp.Compare(slices.Index(severityOrder, a), slices.Index(severityOrder, b))
}
