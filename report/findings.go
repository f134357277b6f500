package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/display"
	"github.com/kubedapl/kubedapl/internal/linkstate"
)

// maxNodes keeps a finding small however much of a fabric it covers.
const maxNodes = 20

// Findings puts a diagnosis's findings into words, the most severe first.
func Findings(d *diagnose.Diagnosis) []v1alpha1.Finding {
	var findings []v1alpha1.Finding
	warnings := warningsIn(d.Results)
	for _, f := range d.Findings {
		worded := placed(f)
		worded.Summary, worded.Evidence, worded.Advice = summary(f), evidence(f)+warned(f, warnings), advice(f)
		findings = append(findings, worded)
	}
	return findings
}

// placed returns all of a finding but its sentences.
func placed(f diagnose.Finding) v1alpha1.Finding {
	out := v1alpha1.Finding{Kind: f.Kind, Cause: f.Cause, Group: f.Group, Confirmed: f.Confirmed}
	switch first := f.Ports[0]; {
	case f.Kind == v1alpha1.FindingPathFault:
		out.Node, out.Device, out.Port, out.Slot, out.Peer = first.Node, first.Device, first.Port, first.Slot, f.Ports[1]
	case aboutOnePort(f):
		out.Node, out.Device, out.Port, out.Slot = first.Node, first.Device, first.Port, first.Slot
	case len(f.Nodes) == 1:
		out.Node = first.Node
	default:
		out.Nodes = f.Nodes[:min(len(f.Nodes), maxNodes)]
	}
	if f.Kind == v1alpha1.FindingRailFault {
		out.Rail = &f.Rails[0]
	}
	return out
}

func aboutOnePort(f diagnose.Finding) bool {
	return len(f.Ports) == 1 && f.Kind != v1alpha1.FindingPortMissing && !setupWords[f.Cause].wholeNode
}

// summary says what is wrong, without a full stop.
func summary(f diagnose.Finding) string {
	nodes := list(f.Nodes)
	if f.Stopped {
		return setupTrouble(f.Cause) + " on " + either(aboutOnePort(f), portName(f.Ports[0]), nodes)
	}
	switch f.Kind {
	case v1alpha1.FindingPortMissing:
		return fmt.Sprintf("Node %s has no port on %s", nodes, railNames(f.Rails))
	case v1alpha1.FindingNodeFault:
		count := either(len(f.Ports) == f.Of, fmt.Sprint("All ", f.Of), fmt.Sprintf("%d of the %d", len(f.Ports), f.Of))
		return fmt.Sprintf("%s ports of node %s %s", count, nodes, symptom(f, true))
	case v1alpha1.FindingRailFault:
		return fmt.Sprintf("Rail %d %s on %d of %s", f.Rails[0], symptom(f, false), len(f.Ports), display.Plural(f.Of, "node"))
	case v1alpha1.FindingFabricFault:
		return fabricSummary(f)
	case v1alpha1.FindingPartition:
		verb := either(f.Slow, "is slow to reach", "is cut off from")
		if f.Cause == cause.LargePacketsDropped || f.Cause == cause.PacketLoss || f.Intermittent {
			verb = symptom(f, false) + " on the way to"
		}
		return fmt.Sprintf("%s (%s) %s the other nodes%s", cmp.Or(prefixed("Group ", f.Group), "A group"), nodes, verb, prefixed(" on ", railNames(f.Rails)))
	case v1alpha1.FindingPathFault:
		return fmt.Sprintf("The path between %s and %s %s", portName(f.Ports[0]), portName(f.Ports[1]), symptom(f, false))
	case v1alpha1.FindingGPUPath:
		return gpuPathSummary(f)
	case v1alpha1.FindingInconclusive:
		why := either(f.Intermittent, "too seldom to blame any part", "and the results cannot tell which part is to blame")
		count := bad(f.Planned)
		runs := either(count > 0, display.Plural(count, "run"), display.Plural(bad(f.Retests), "retest run"))
		return fmt.Sprintf("%s %s on %s, %s", runs, either(f.Slow, "fell short", "failed"), nodes, why)
	}
	trouble := symptom(f, false)
	if trouble == "fails" {
		trouble += " with every partner"
	}
	return fmt.Sprintf("Port %s %s", portName(f.Ports[0]), trouble)
}

func fabricSummary(f diagnose.Finding) string {
	nodes := display.Plural(len(f.Nodes), "node")
	switch {
	case f.Cause == cause.RailsNotJoined:
		return "The rails are not joined: runs along a rail pass, and runs between " + railNames(f.Rails) + " fail"
	case f.Paths > 0:
		return fmt.Sprintf("%d paths between healthy ports %s", f.Paths, symptom(f, true))
	case f.Cause == cause.LinkDown || f.Cause == cause.LinkRate || f.Cause == cause.PCIe:
		return fmt.Sprintf("%d of the pool's %d ports %s", len(f.Ports), f.Of, symptom(f, true))
	case f.Cause == cause.LargePacketsDropped || f.Cause == cause.PacketLoss:
		return fmt.Sprintf("The fabric %s between %s", symptom(f, false), nodes)
	case f.Slow:
		return fmt.Sprintf("The fabric is slow between %s%s, and no one part stands out", nodes, atPercent(f))
	}
	if runs := countRuns(f.Planned); runs != "" {
		nodes += " (" + runs + ")"
	}
	return fmt.Sprintf("The fabric %s between %s, and no one part stands out", symptom(f, false), nodes)
}

// symptom says what one part does, or several.
func symptom(f diagnose.Finding, several bool) string {
	is, s := either(several, "are", "is"), either(several, "", "s")
	role := ""
	if f.Role != "" {
		role = " as a " + strings.ToLower(string(f.Role)) + " only"
	}
	switch {
	case f.Cause == cause.LinkDown && lacksSubnetManager(f):
		return is + " stuck in state " + f.State
	case f.Cause == cause.LinkDown:
		return is + " down"
	case f.Cause == cause.LinkRate:
		return fmt.Sprintf("%s up at %s instead of %s", is, display.Rate(f.Limit), display.Rate(f.UsualLimit))
	case f.Cause == cause.PCIe:
		return fmt.Sprintf("%s held by PCIe to about %s instead of %s", is, display.Rate(f.Limit), display.Rate(f.UsualLimit))
	case f.Cause == cause.LargePacketsDropped:
		return "drop" + s + " large packets" + role
	case f.Cause == cause.PacketLoss:
		return "lose" + s + " packets" + role
	case f.Slow:
		return is + " slow" + either(f.Intermittent, " at times", "") + role + atPercent(f)
	}
	return "fail" + s + either(f.Intermittent, " on and off", "") + role
}

func lacksSubnetManager(f diagnose.Finding) bool {
	return f.State == linkstate.Init || f.State == linkstate.Armed
}

func atPercent(f diagnose.Finding) string {
	if f.Percent == 0 {
		return ""
	}
	return fmt.Sprintf(" (%d%% of line rate)", f.Percent)
}
