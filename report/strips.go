package report

import (
	"fmt"
	"slices"
	"strings"
)

// Sizes in pixels.
const (
	stripWidth, stripHeight    = 1000, 64
	minStripCell, maxStripCell = 6, 24
	ringGap                    = 6
)

const (
	// maxRings is the most ports of a strip that get a ring. More than that are plain to see.
	maxRings = 12
	// maxNamed is the most nodes that a strip's caption names.
	maxNamed = 2
)

// stripLayout places the nodes alike in every rail's strip: down each column, and then to the right.
type stripLayout struct {
	// Block is the number of nodes in a cell.
	Block, Rows, Columns int
	// Width is in pixels, where the window allows it.
	Width int
	// Ring is the radius of the ring around a port in trouble, in cells.
	Ring        float32
	First, Last string
}

// A strip draws the ports of one rail.
type strip struct {
	// Layers holds an SVG path for each style, in units of a cell.
	Layers []layer
	Rings  []tip
	// Notes count the ports with each kind of trouble, or name their nodes.
	Notes []stripNote
}

type stripNote struct{ Class, Sign, Text string }

func newStripLayout(nodes []string) *stripLayout {
	l := &stripLayout{First: shorten(nodes[0], maxNameRunes), Last: shorten(nodes[len(nodes)-1], maxNameRunes)}
	fit := func(cell int) int { return (stripWidth / cell) * (stripHeight / cell) }
	l.Block = divideUp(len(nodes), fit(minStripCell))
	cells, cell := divideUp(len(nodes), l.Block), maxStripCell
	for fit(cell) < cells {
		cell--
	}
	l.Rows = divideUp(cells, stripWidth/cell)
	l.Columns = divideUp(cells, l.Rows)
	l.Width, l.Ring = l.Columns*cell, 0.5+ringGap/float32(cell)
	return l
}

func divideUp(a, b int) int { return (a + b - 1) / b }

func (o *overview) drawStrips() {
	o.Strips = newStripLayout(o.nodes)
	for _, rail := range o.Rails {
		rail.Strip = o.Strips.draw(rail.ports)
	}
}

func (l *stripLayout) draw(ports []*portCell) strip {
	var states []portState
	var warned []bool
	// The ports to ring, in order of priority.
	var faults, affected, warnings []tip
	for block := range slices.Chunk(ports, l.Block) {
		state, worst := noPort, worstPort(block...)
		if worst != nil {
			state = worst.state
		}
		firstWarned := slices.IndexFunc(block, hasWarning)
		switch x, y := len(states)/l.Rows, len(states)%l.Rows; {
		case state >= portSlow:
			faults = append(faults, tip{x, y, worst.tip()})
		case state == portAffected:
			affected = append(affected, tip{x, y, worst.tip()})
		case firstWarned >= 0:
			warnings = append(warnings, tip{x, y, block[firstWarned].tip()})
		}
		states, warned = append(states, state), append(warned, firstWarned >= 0)
	}
	s := strip{Notes: stripNotes(ports)}
	for _, rings := range [][]tip{faults, affected, warnings} {
		if len(s.Rings)+len(rings) <= maxRings {
			s.Rings = append(s.Rings, rings...)
		}
	}
	addLayer := func(class string, has func(cell int) bool) {
		if path := l.path(len(states), has); path != "" {
			s.Layers = append(s.Layers, layer{class, path})
		}
	}
	for state := portHigh; state <= portFails; state++ {
		addLayer(portStyles[state].Class, func(cell int) bool { return states[cell] == state })
	}
	addLayer("warned", func(cell int) bool { return warned[cell] })
	return s
}

// path covers some cells, with one rectangle for those that follow each other in a column.
func (l *stripLayout) path(cells int, has func(cell int) bool) string {
	var path strings.Builder
	for cell := 0; cell < cells; cell++ {
		if !has(cell) {
			continue
		}
		first := cell
		for cell+1 < cells && (cell+1)%l.Rows != 0 && has(cell+1) {
			cell++
		}
		fmt.Fprintf(&path, "M%d %dh1v%dh-1z", first/l.Rows, first%l.Rows, cell-first+1)
	}
	return path.String()
}

func stripNotes(ports []*portCell) (notes []stripNote) {
	note := func(class, sign, what string, has func(*portCell) bool) {
		var nodes []string
		for _, port := range ports {
			if port != nil && has(port) {
				nodes = append(nodes, shorten(port.Node, maxLabelRunes))
			}
		}
		if len(nodes) > maxNamed {
			notes = append(notes, stripNote{class, sign, fmt.Sprint(len(nodes), " ports ", what)})
		} else if len(nodes) > 0 {
			notes = append(notes, stripNote{class, sign, strings.Join(nodes, ", ")})
		}
	}
	for _, kind := range []struct {
		state portState
		what  string
	}{{portFails, "fail"}, {portSlow, "are slow"}, {portAffected, "have bad runs"}} {
		note(portStyles[kind.state].Class, portStyles[kind.state].Sign, kind.what, func(port *portCell) bool { return port.state == kind.state })
	}
	note("warned", "!", "have warnings", hasWarning)
	return notes
}
