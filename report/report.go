// Package report shows a test's verdict, findings and results as text, JSON, JUnit XML or HTML,
// and reads the JSON back. Every view puts the verdict first.
package report

import (
	"fmt"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// Report is all that is known about one test. Its JSON form is a stable interface.
type Report struct {
	// Phase and Summary are the verdict, or the progress of a test that has not ended.
	Phase   v1alpha1.Phase `json:"phase,omitempty"`
	Summary string         `json:"summary,omitempty"`

	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Pool      string `json:"pool,omitempty"`

	// Planned, Counts and Tests leave out retests.
	Planned int32 `json:"planned"`
	v1alpha1.Counts

	Findings  []v1alpha1.Finding   `json:"findings"`
	NotTested []v1alpha1.NotTested `json:"notTested,omitempty"`
	// NotTestedCount is above the length of NotTested if that lists only some.
	NotTestedCount int32                  `json:"notTestedCount,omitempty"`
	Tests          []v1alpha1.TestFigures `json:"tests,omitempty"`
	Results        []v1alpha1.Result      `json:"results"`
}

func (r *Report) verdict() string {
	return strings.ToUpper(string(r.Phase)) + ": " + r.Summary
}

// MoreNotTested counts the nodes that were not tested, and that NotTested does not list.
func (r *Report) MoreNotTested() int { return max(0, int(r.NotTestedCount)-len(r.NotTested)) }

func (r *Report) title() string {
	if r.Name == "" {
		return "DaplTest"
	}
	return "DaplTest " + r.Name
}

// tally describes the test and counts its runs.
func (r *Report) tally() string {
	text := r.title()
	if r.Pool != "" {
		text += ", pool " + r.Pool
	}
	text += fmt.Sprintf(": %d planned, %d passed, %d slow, %d failed, %d not run", r.Planned, r.Passed, r.Slow, r.Failed, r.NotRun)
	if retests := len(r.Results) - r.Total(); retests > 0 {
		text += fmt.Sprintf("; %d more in retests", retests)
	}
	return text
}

// misses returns the first planned runs that failed or were slow, and how many more there are.
func (r *Report) misses(limit int) (first []v1alpha1.Result, more int) {
	for _, outcome := range []v1alpha1.Outcome{v1alpha1.OutcomeFailed, v1alpha1.OutcomeSlow} {
		for _, result := range r.Results {
			if result.Outcome != outcome || result.Retest > 0 {
				continue
			}
			if len(first) < limit {
				first = append(first, result)
			} else {
				more++
			}
		}
	}
	return first, more
}

func portName(port v1alpha1.PortRef) string {
	switch {
	case port.Device == "":
		return port.Node
	case port.Port == 0:
		return port.Node + " " + port.Device
	}
	return port.Node + " " + port.Name()
}

// trouble says what went wrong in a run, as far as the result tells.
func trouble(result v1alpha1.Result) string {
	var parts []string
	for _, part := range []string{string(result.Stage), string(result.Cause), result.Message} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ": ")
}

// Describe gives a run that failed or was slow in one line.
func Describe(result v1alpha1.Result) string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", result.Outcome, runName(&result), trouble(result)), ": ")
}

func heading(finding v1alpha1.Finding) string {
	if finding.Confirmed {
		return string(finding.Kind) + ", confirmed"
	}
	return string(finding.Kind)
}
