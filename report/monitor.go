package report

import (
	"fmt"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/mesh"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/display"
)

// MonitorFinding puts one of the monitor's faults into words.
func MonitorFinding(f *mesh.Fault) v1alpha1.Finding {
	worded := placed(f.Finding)
	if f.Kind == v1alpha1.FindingInconclusive {
		worded.Summary = fmt.Sprintf("Probes between %s are lost, and nothing tells which end is to blame", list(f.Nodes))
		worded.Advice = "Check the cables and switch ports of each."
	} else {
		worded.Summary, worded.Advice = summary(f.Finding), advice(f.Finding)
	}
	var direction string
	if f.Cause == cause.LargePacketsDropped && f.Receiving != f.Sending {
		direction = "Small packets get through, but no full-size one that it " + either(f.Receiving, "should receive", "sends")
	}
	worded.Evidence = sentences(
		fmt.Sprintf("%d of %s in %s were lost (%s)", f.Lost, display.Plural(f.Probes, "probe"), f.Span, display.Percent(int64(f.Lost), int64(f.Probes))),
		direction, comparison(f.Finding))
	return worded
}

// MonitorMessage says why a port is Affected or Unknown, as a clause about it.
func MonitorMessage(port mesh.PortStatus) string {
	if port.Within.Kind != "" {
		return fmt.Sprintf("it is within a %s of pool %s; see kubectl dapl status", port.Within.Kind, port.Pool)
	}
	switch port.Gap {
	case mesh.NoAgent:
		return "the monitor's agent on its node does not answer; see that pod and the operator's log"
	case mesh.LinkNotActive:
		return "its link is not active"
	case mesh.Hindered:
		return fmt.Sprintf("the monitor cannot probe from it (%.32s): %.*s", port.Obstacle.Cause, maxQuotedRunes, port.Obstacle.Message)
	case mesh.NoPeer:
		return "the monitor has no working port on its rail to probe"
	case mesh.Unanswered:
		return "the monitor's probes are lost, and nothing singles it out; see kubectl dapl status"
	case mesh.Disturbed:
		return "its host, or those of its peers, are too busy for the monitor or keep restarting"
	}
	return ""
}
