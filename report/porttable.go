package report

import "slices"

const (
	maxTableRows  = 2048
	maxTableCells = 8 * maxTableRows
	maxTableTips  = 256
	maxNameRunes  = 63
)

// portTable has a row for each node, and a column for each rail.
type portTable struct {
	Rows []portRow
	// More counts the nodes that are left out.
	More int
}

type portRow struct {
	Node  string
	Cells []tableCell
}

type tableCell struct {
	// Class is empty for the usual state, which keeps a long table small.
	Class, Text, Tip string
	Warned           bool
}

func (o *overview) fillTable() {
	order := make([]int, len(o.nodes))
	for i := range order {
		order[i] = i
	}
	if o.Strips != nil {
		urgency := make([][]int, len(order))
		for node := range urgency {
			urgency[node] = o.urgency(node)
		}
		slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(urgency[b], urgency[a]) })
	}
	shown := min(len(order), maxTableRows, maxTableCells/len(o.Rails))
	o.Table.More = len(order) - shown
	tips := 0
	for _, node := range order[:shown] {
		row := portRow{Node: shorten(o.nodes[node], maxNameRunes)}
		for _, rail := range o.Rails {
			cell := tableCell{Class: portStyles[noPort].Class}
			if port := rail.ports[node]; port != nil {
				cell = tableCell{Class: either(port.state == portHigh, "", portStyles[port.state].Class), Text: port.text(), Warned: hasWarning(port)}
				if tips < maxTableTips && (o.Strips == nil || port.needsAttention()) {
					cell.Tip = port.tip()
					tips++
				}
			}
			row.Cells = append(row.Cells, cell)
		}
		o.Table.Rows = append(o.Table.Rows, row)
	}
}

// urgency counts a node's ports in each state from portFails down to portLow, and then those with
// warnings. With counts, a fault that every node has does not hide a second one.
func (o *overview) urgency(node int) []int {
	counts := make([]int, portFails-portLow+2)
	for _, rail := range o.Rails {
		port := rail.ports[node]
		if port != nil && port.state >= portLow {
			counts[portFails-port.state]++
		}
		if hasWarning(port) {
			counts[len(counts)-1]++
		}
	}
	return counts
}
