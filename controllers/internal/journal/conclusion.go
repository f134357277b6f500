package journal

import (
	"fmt"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
)

// These keep a report below 512 KiB.
const (
	findingsPerReport = 20
	slowPerReport     = 1000
)

// Conclude adds what the diagnosis says that a status has no room for: these further findings, and which results it found slow.
func (j *Journal) Conclude(findings []v1alpha1.Finding) {
	var reports []v1alpha1.DaplTestReport
	for some := range slices.Chunk(findings, findingsPerReport) {
		reports = append(reports, v1alpha1.DaplTestReport{Findings: some})
	}
	for some := range slices.Chunk(j.foundSlow(), slowPerReport) {
		reports = append(reports, v1alpha1.DaplTestReport{Slow: some})
	}
	for i, report := range reports {
		// Padded, so that a list gives them in order.
		j.add(fmt.Sprintf("verdict-%04d", i+1), report, func(*v1alpha1.DaplTestReport) error { return nil })
	}
}

func (j *Journal) foundSlow() []v1alpha1.SlowResult {
	var slow []v1alpha1.SlowResult
	judged := j.Diagnosis().Results
	for _, from := range j.sources {
		for i := range from.results {
			if result := &judged[i]; diagnose.FoundSlow(result) {
				slow = append(slow, v1alpha1.SlowResult{Report: from.name, Index: int32(i), Cause: result.Cause, Message: result.Message})
			}
		}
		judged = judged[from.results:]
	}
	return slow
}
