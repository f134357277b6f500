package report

import (
	"fmt"
	"unicode/utf8"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/display"
)

const maxQuotedRunes = 300

// evidence says how a finding is known. Its counts are those of the report's table, and then those of retests.
func evidence(f diagnose.Finding) string {
	switch {
	case f.Kind == v1alpha1.FindingPortMissing:
		return fmt.Sprintf("It has %s, and %d other nodes have one on rail %d.", display.Plural(len(f.Ports), "port"), f.Of, f.Rails[0])
	case f.Stopped:
		runs := either(f.Planned.Total() > 0, display.Plural(f.Planned.Total(), "run"), display.Plural(f.Retests.Total(), "retest run"))
		return sentences(fmt.Sprintf("This affected %s, and says nothing about the hardware", runs), quote(f.Example))
	}
	return sentences(countRuns(f.Planned), prefixed("In retests, ", countRuns(f.Retests)), linkFacts(f), comparison(f), risenCounters(f), quote(f.Example))
}

func bad(c v1alpha1.Counts) int { return int(c.Slow + c.Failed) }

// countRuns counts runs as in "4 of 18 runs failed, and 2 fell short".
func countRuns(c v1alpha1.Counts) string {
	runs := display.Plural(c.Total(), "run")
	switch {
	case c.Total() == 0:
		return ""
	case bad(c) == 0:
		return runs + " passed"
	case c.Failed == 0:
		return fmt.Sprintf("%d of %s fell short", c.Slow, runs)
	case c.Slow == 0:
		return fmt.Sprintf("%d of %s failed", c.Failed, runs)
	}
	return fmt.Sprintf("%d of %s failed, and %d fell short", c.Failed, runs, c.Slow)
}

func linkFacts(f diagnose.Finding) string {
	its := either(len(f.Ports) == 1, "Its link", "The link of "+portName(f.Ports[0]))
	switch {
	case f.Cause == cause.LinkDown && f.State != "":
		return its + " was " + f.State
	case f.Cause == cause.LinkRate:
		return fmt.Sprintf("%s reports %s, where similar ports report %s", its, display.Rate(f.Limit), display.Rate(f.UsualLimit))
	case f.Cause == cause.PCIe:
		return "A PCIe link on the way to the processor is slower or narrower than its two ends allow, or than that of similar ports"
	case f.Cause == cause.LargePacketsDropped:
		return "Runs with only small messages passed"
	case f.Kind == v1alpha1.FindingPortSlow && f.Limit > 0:
		return its + " reports " + display.Rate(f.Limit)
	}
	return ""
}

// comparison says what works, which is what singles the rest out.
func comparison(f diagnose.Finding) string {
	switch {
	case f.Kind == v1alpha1.FindingPathFault || f.Paths > 0:
		return "The ports at both ends do well with other partners"
	case len(f.Peers) > 0:
		return fmt.Sprintf("%s partners on %s do well with others", either(len(f.Ports) == 1, "Its", "Their"), list(f.Peers))
	case f.Slow && f.Fast > 0 && f.Kind == v1alpha1.FindingFabricFault:
		return fmt.Sprintf("%d of the %s reach full speed with some partners", f.Fast, display.Plural(len(f.Nodes), "node"))
	}
	return ""
}

func risenCounters(f diagnose.Finding) string {
	risen := make([]string, len(f.Counters))
	for i, counter := range f.Counters {
		risen[i] = fmt.Sprintf("%s +%d%s", counter.Name, counter.Increase, either(len(f.Ports) > 1, " on "+portName(counter.Port), ""))
	}
	return prefixed("Error counters rose: ", list(risen))
}

func quote(r *v1alpha1.Result) string {
	if r == nil {
		return ""
	}
	what := prefixed(": ", fmt.Sprintf("%.*s", maxQuotedRunes, r.Message))
	if utf8.RuneCountInString(r.Message) > maxQuotedRunes {
		what += " [...]"
	}
	if r.Outcome == v1alpha1.OutcomeFailed {
		what = prefixed(" failed", prefixed(" at stage ", string(r.Stage))+prefixed(" with ", string(r.Cause))+what)
	}
	return prefixed("For example, "+runName(r), what)
}

func runName(r *v1alpha1.Result) string {
	return fmt.Sprintf("%s from %s to %s", r.Test, portName(r.Client), portName(r.Server))
}
