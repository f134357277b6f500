package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// maxTableNodes is the most nodes whose table fits on a screen or two. More get a strip for each rail.
const maxTableNodes = 32

// overview shows every port's share of line rate, by node and rail.
type overview struct {
	FabricFault bool
	Rails       []*overviewRail
	// Legend has the styles that are in use, and Warned is set if some port has a warning.
	Legend []portStyle
	Warned bool
	Table  portTable
	// Strips is nil if the table is short enough to serve by itself.
	Strips *stripLayout

	nodes []string
}

type overviewRail struct {
	Name  string
	Fault bool
	// Median and Lowest are of the ports' shares, of which there are Rated.
	Median, Lowest, Rated int
	Strip                 strip

	// ports has an entry for each node, which is nil if the node has no port here.
	ports []*portCell
}

func newOverview(r *Report, nodes []string, cells []*portCell) *overview {
	o := &overview{nodes: nodes}
	rails := placeOnRails(nodes, cells)
	for _, finding := range r.Findings {
		o.FabricFault = o.FabricFault || finding.Kind == v1alpha1.FindingFabricFault
		if finding.Kind == v1alpha1.FindingRailFault && finding.Rail != nil {
			if rail := rails[railName(v1alpha1.PortRef{}, finding.Rail)]; rail != nil {
				rail.Fault = true
			}
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(rails), naturalOrder()) {
		rails[name].summarize()
		o.Rails = append(o.Rails, rails[name])
	}
	var used [len(portStyles)]bool
	for _, cell := range cells {
		used[cell.state], o.Warned = true, o.Warned || hasWarning(cell)
	}
	for _, state := range []portState{portHigh, portMiddle, portLow, portSlow, portFails, portAffected, portUnrated, portUnmeasured} {
		if used[state] {
			o.Legend = append(o.Legend, portStyles[state])
		}
	}
	if len(nodes) > maxTableNodes {
		o.drawStrips()
	}
	o.fillTable()
	return o
}

// placeOnRails keeps the worse of two ports that have one place.
func placeOnRails(nodes []string, cells []*portCell) map[string]*overviewRail {
	index := make(map[string]int, len(nodes))
	for i, node := range nodes {
		index[node] = i
	}
	byName := map[string][]*portCell{}
	for _, cell := range cells {
		name := railName(cell.PortRef, cell.Rail)
		byName[name] = append(byName[name], cell)
	}
	if len(byName) > maxRails {
		byName = map[string][]*portCell{allPorts: cells}
	}
	rails := map[string]*overviewRail{}
	for name, members := range byName {
		rail := &overviewRail{Name: shorten(name, maxLabelRunes), ports: make([]*portCell, len(nodes))}
		for _, cell := range members {
			rail.ports[index[cell.Node]] = worstPort(rail.ports[index[cell.Node]], cell)
		}
		rails[name] = rail
	}
	return rails
}

func (rail *overviewRail) summarize() {
	var percents []int
	for _, port := range rail.ports {
		if port != nil && port.hasShare() {
			percents = append(percents, port.Percent)
		}
	}
	slices.Sort(percents)
	if rail.Rated = len(percents); rail.Rated > 0 {
		rail.Median, rail.Lowest = percents[rail.Rated/2], percents[0]
	}
}

// worstPort returns the port that needs attention first, or nil if all are nil.
func worstPort(ports ...*portCell) (worst *portCell) {
	for _, port := range ports {
		if worst == nil || port != nil && cmp.Or(cmp.Compare(port.state, worst.state), cmp.Compare(worst.Percent, port.Percent)) > 0 {
			worst = port
		}
	}
	return worst
}
