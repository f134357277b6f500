package report

import (
	"fmt"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/internal/display"
)

// A portState is how the HTML report draws a port. A higher one needs attention sooner.
type portState int

const (
	noPort portState = iota
	portHigh
	portMiddle
	portUnrated
	portLow
	portUnmeasured
	portAffected
	portSlow
	portFails
)

// highPercent divides the ports that are fast enough into two shades.
const highPercent = 90

// A portStyle has a sign for each kind of trouble, so that colour is never needed.
type portStyle struct{ Class, Sign, Meaning string }

var portStyles = [...]portStyle{
	noPort:         {Class: "none"},
	portHigh:       {"high", "", fmt.Sprintf("%d%% or more", highPercent)},
	portMiddle:     {"middle", "", fmt.Sprintf("%d to %d%%", diagnose.MinPercentOfCapacity, highPercent-1)},
	portUnrated:    {"unrated", "", "no share: busy, software or not known"},
	portLow:        {"low", "", fmt.Sprintf("below %d%%, with no finding", diagnose.MinPercentOfCapacity)},
	portUnmeasured: {"unmeasured", "", "no run with another node"},
	portAffected:   {"affected", "•", "has bad runs, but is not blamed"},
	portSlow:       {"slow", "▼", "slow"},
	portFails:      {"failed", "×", "fails or is missing"},
}

// noShareWords has a word for a table's cell, where the port has no bandwidth to show, and the reason in full.
var noShareWords = map[diagnose.NoShare]struct{ word, reason string }{
	diagnose.NothingCompleted: {"–", "no run with another node completed"},
	diagnose.Busy:             {"busy", "not measured, as it or its partners were busy"},
	diagnose.NotTimed:         {"works", "no test measured it at line rate"},
	diagnose.Software:         {reason: "a software port has no line rate"},
	diagnose.UnknownLink:      {reason: "the rate of its link is not known"},
	diagnose.SlowerPartners:   {reason: "its partners may have held it back"},
}

// A portCell is one port, with what the report's findings say of it.
type portCell struct {
	diagnose.PortFigures

	state    portState
	missing  bool
	warnings []v1alpha1.PortWarning
}

// portCells diagnoses the results again, since a stored finding lists neither its ports nor all of its nodes.
// Only the findings that the report has are marked, so that the page never disagrees with its verdict.
func (r *Report) portCells() []*portCell {
	d, warnings := diagnose.Diagnose(r.Results), warningsIn(r.Results)
	var cells []*portCell
	byRef := map[v1alpha1.PortRef]*portCell{}
	for _, figures := range d.Ports() {
		cell := &portCell{PortFigures: figures, state: measuredState(figures), warnings: warnings[figures.PortRef]}
		cells, byRef[figures.PortRef] = append(cells, cell), cell
	}
	reported := map[string]bool{}
	for _, finding := range r.Findings {
		reported[findingKey(finding)] = true
		switch cell := byRef[finding.Ref()]; {
		case cell != nil && finding.Kind == v1alpha1.FindingPortFault:
			cell.state = portFails
		case cell != nil && finding.Kind == v1alpha1.FindingPortSlow:
			cell.state = max(cell.state, portSlow)
		}
	}
	for _, f := range d.Findings {
		if f.Stopped || !reported[findingKey(placed(f))] {
			continue
		}
		if f.Kind == v1alpha1.FindingPortMissing {
			for _, rail := range f.Rails {
				figures := diagnose.PortFigures{PortRef: v1alpha1.PortRef{Node: f.Nodes[0]}, Rail: &rail, NoShare: diagnose.NothingCompleted}
				cells = append(cells, &portCell{PortFigures: figures, state: portFails, missing: true})
			}
			continue
		}
		for _, port := range f.Ports {
			if cell := byRef[port]; cell != nil { // a port may have runs only from GPU memory
				cell.state = max(cell.state, stateUnder(f, cell.PortFigures))
			}
		}
	}
	return cells
}

func findingKey(f v1alpha1.Finding) string {
	rail := int32(-1)
	if f.Rail != nil {
		rail = *f.Rail
	}
	return fmt.Sprint(f.Kind, f.Ref(), f.Peer, rail, f.Nodes)
}

func measuredState(p diagnose.PortFigures) portState {
	switch {
	case p.NoShare == diagnose.NothingCompleted && p.Failed:
		return portAffected
	case p.NoShare == diagnose.NothingCompleted:
		return portUnmeasured
	case p.NoShare != 0:
		return portUnrated
	case p.Percent >= highPercent:
		return portHigh
	case p.Percent >= diagnose.MinPercentOfCapacity:
		return portMiddle
	}
	return portLow
}

// stateUnder gives the state of one of a finding's ports. A finding about more than a node also
// covers ports that do well with some partners.
func stateUnder(f diagnose.Finding, p diagnose.PortFigures) portState {
	singledOut := f.Kind == v1alpha1.FindingPortFault || f.Kind == v1alpha1.FindingPortSlow || f.Kind == v1alpha1.FindingNodeFault
	switch {
	case f.Kind == v1alpha1.FindingInconclusive || f.Kind == v1alpha1.FindingGPUPath:
		return portAffected
	case f.Slow && (singledOut || measuredState(p) == portLow):
		return portSlow
	case !f.Slow && (singledOut || p.NoShare == diagnose.NothingCompleted):
		return portFails
	}
	return portAffected
}

func (c *portCell) hasShare() bool { return c.NoShare == 0 }

func hasWarning(c *portCell) bool { return c != nil && len(c.warnings) > 0 }

// needsAttention reports whether the port has trouble or a warning.
func (c *portCell) needsAttention() bool { return c.state >= portAffected || hasWarning(c) }

// text is the port's entry in the table.
func (c *portCell) text() string {
	figure := noShareWords[c.NoShare].word
	switch {
	case c.missing:
		figure = "missing"
	case c.hasShare():
		figure = fmt.Sprint(c.Percent, "%")
	case c.Best > 0:
		figure = display.Rate(c.Best)
	case c.state >= portAffected:
		figure = [...]string{portAffected: "bad runs", portSlow: "slow", portFails: "fails"}[c.state]
	}
	return strings.TrimSpace(portStyles[c.state].Sign + " " + figure)
}

// tip says in full what the port reached, and names its warnings.
func (c *portCell) tip() string {
	if c.missing {
		return fmt.Sprintf("%.200s has no port on this rail", c.Node)
	}
	var parts []string
	if c.Best > 0 {
		parts = append(parts, "best run "+display.Rate(c.Best))
	}
	if c.hasShare() {
		parts = append(parts, fmt.Sprintf("%d%% of %s", c.Percent, display.Rate(c.LineRate)))
	} else {
		parts = append(parts, noShareWords[c.NoShare].reason)
	}
	if c.Capacity < c.LineRate {
		parts = append(parts, "its link and PCIe slot allow "+display.Rate(c.Capacity))
	}
	for _, warning := range c.warnings {
		parts = append(parts, "warning "+string(warning.Reason))
	}
	return fmt.Sprintf("%.200s: %.200s", portName(c.PortRef), strings.Join(parts, ", "))
}
