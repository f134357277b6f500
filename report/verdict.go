package report

import (
	"fmt"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/internal/display"
)

// Verdict judges a test that has ended. Its sentence, which has no full stop, says what is broken and
// what to do, or how good the fabric is.
func Verdict(d *diagnose.Diagnosis) (v1alpha1.Phase, string) {
	phase, reason := d.Verdict()
	c := d.Coverage
	passed := fmt.Sprintf("%d of %s passed", d.Summary.Passed, display.Plural(d.Planned, "run"))
	switch reason {
	case diagnose.HasFindings:
		sentence := headline(d.Findings[0])
		if more := len(d.Findings) - 1; more > 0 {
			sentence += fmt.Sprintf(" (and see %s)", display.Plural(more, "more finding"))
		}
		return phase, sentence + unjudged(c)
	case diagnose.NothingRun:
		return phase, "Nothing was run"
	case diagnose.RunsMissing:
		return phase, passed + " and the rest did not take place"
	case diagnose.ExpectUnchecked:
		example := c.UncheckedExample
		return phase, fmt.Sprintf("The expectations of %s could not be checked, as in %s%s",
			display.Plural(c.Unchecked, "run"), runName(example), prefixed(": ", example.Message))
	case diagnose.OnlyLoopback:
		return phase, fmt.Sprintf("%s had no partner on another node, and loopback tests no cable: test again with a second node",
			display.Plural(c.Loopback, "port"))
	case diagnose.TooBusy:
		return phase, passed + unjudged(c) + ": test again when they are idle"
	case diagnose.AllPassed:
	}
	sentence := passed + " on " + display.Plural(c.Nodes, "node")
	if c.Chosen {
		sentence += " and " + either(c.Nodes == 1, "its", "their") + " partners"
	}
	if c.Loopback > 0 {
		sentence += fmt.Sprintf(", %s in loopback, which tests no network", display.Plural(c.Loopback, "port"))
	}
	return phase, sentence + lineRate(c) + unjudged(c)
}

// lineRate says how much of the links' rate a fabric that passed has reached.
func lineRate(c diagnose.Coverage) string {
	switch {
	case !c.Hardware:
		return ""
	case !c.LineRate:
		return either(len(c.Links) > 0, "; no test was sized to fill the links", "")
	case c.Percent == 0:
		return "; no port gave a link rate to hold its bandwidth to"
	}
	rates := make([]string, len(c.Links))
	for i, link := range c.Links {
		rates[i] = display.Rate(link)
	}
	clause := fmt.Sprintf(", at %d%% of line rate (%s)", c.Percent, list(rates))
	if c.SlotLimited > 0 {
		clause += fmt.Sprintf("; PCIe allows less than the link on %s", display.Plural(c.SlotLimited, "port"))
	}
	return clause
}

func unjudged(c diagnose.Coverage) string {
	switch {
	case c.Unjudged > 0:
		return fmt.Sprintf("; the bandwidth of %d of %s was not judged, as they or their partners were busy", c.Unjudged, display.Plural(c.Ports, "port"))
	case c.Skipped > 0:
		return fmt.Sprintf("; %s left out while a port was busy", display.Plural(c.Skipped, "run"))
	}
	return ""
}

// headline says what is wrong and what to do, without a full stop.
func headline(f diagnose.Finding) string {
	next := advice(f)
	return summary(f) + ": " + strings.ToLower(next[:1]) + strings.TrimSuffix(next[1:], ".")
}

// NodeSentence puts one node's verdict into words, without a full stop.
func NodeSentence(v diagnose.NodeVerdict) string {
	ports := display.Plural(v.Ports, "port")
	switch {
	case v.Finding != nil:
		return headline(*v.Finding)
	case v.Phase != v1alpha1.PhasePassed:
		return ports + " could not be tested in full"
	case !v.Full:
		return ports + " passed a partial test"
	}
	return ports + " passed"
}
