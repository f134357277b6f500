package report

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// Sizes in pixels.
const (
	minCell, maxCell = 13, 32
	idealWidth       = 416
	letterWidth      = 7
	labelGap         = 6
)

const (
	maxLabelRunes = 24
	maxTips       = 256
)

// heatMap is one rail's results, with clients in rows and servers in columns.
type heatMap struct {
	Name string
	// Misses counts the runs that failed or were slow.
	Misses int
	// Rows, Cell and Margin give the layout: Margin pixels of labels, then Rows cells of Cell pixels.
	Rows, Cell, Margin, Size int
	Labels                   []label
	// Layers holds an SVG path for each colour, in units of a cell. Paths keep a full map small.
	Layers []layer
	Tips   []tip
}

type label struct {
	Text   string
	Offset int
	Blamed bool
}

type layer struct{ Class, Path string }

type tip struct {
	X, Y int
	Text string
}

func (h *heatMaps) draw(name string, results []*v1alpha1.Result, findings []v1alpha1.Finding) *heatMap {
	m := &heatMap{Name: name, Rows: divideUp(len(h.nodes), h.Block)}
	m.Cell = min(max(idealWidth/m.Rows, minCell), maxCell)

	shades, worst := make([]shade, m.Rows*m.Rows), make([]*v1alpha1.Result, m.Rows*m.Rows)
	troubled := map[v1alpha1.PortRef]bool{}
	for _, result := range results {
		cell, s := h.row[result.Client.Node]*m.Rows+h.row[result.Server.Node], h.shadeOf(result)
		if s > shades[cell] {
			shades[cell], worst[cell] = s, result
		}
		if s >= slow {
			m.Misses++
			for _, end := range []v1alpha1.PortRef{result.Client, result.Server} {
				troubled[end], troubled[v1alpha1.PortRef{Node: end.Node}] = true, true
			}
		}
	}
	m.paint(shades, worst, h.tipsPerMap)

	m.Labels = make([]label, m.Rows)
	for row := range m.Labels {
		m.Labels[row] = label{Text: h.label(row), Offset: row*m.Cell + m.Cell/2}
		m.Margin = max(m.Margin, utf8.RuneCountInString(m.Labels[row].Text)*letterWidth+labelGap)
	}
	m.Size = m.Margin + m.Rows*m.Cell
	for _, finding := range findings {
		for _, place := range blamed(finding) {
			if troubled[place] {
				m.Labels[h.row[place.Node]].Blamed = true
			}
		}
	}
	return m
}

func (m *heatMap) paint(shades []shade, worst []*v1alpha1.Result, tips int) {
	var paths [failed + 1]strings.Builder
	// Marks tell the two kinds of trouble apart without colour.
	var crosses, triangles strings.Builder
	for cell, s := range shades {
		if s == blank {
			continue
		}
		x, y := cell%m.Rows, cell/m.Rows
		fmt.Fprintf(&paths[s], "M%d %dh1v1h-1z", x, y)
		switch s {
		case failed:
			fmt.Fprintf(&crosses, "M%d.3 %d.3l.4.4m0-.4l-.4.4", x, y)
		case slow:
			fmt.Fprintf(&triangles, "M%d.25 %d.3h.5l-.25.45z", x, y)
		default:
			continue
		}
		if r := worst[cell]; len(m.Tips) < tips {
			text := fmt.Sprintf("%s to %s, %s: %s\n%.200s", portName(r.Client), portName(r.Server), r.Test, r.Outcome, trouble(*r))
			m.Tips = append(m.Tips, tip{x, y, text})
		}
	}
	var grid strings.Builder
	for i := range m.Rows + 1 {
		fmt.Fprintf(&grid, "M0 %dh%dM%d 0v%d", i, m.Rows, i, m.Rows)
	}
	for s := notRun; s <= failed; s++ {
		if paths[s].Len() > 0 {
			m.Layers = append(m.Layers, layer{shadeClasses[s], paths[s].String()})
		}
	}
	m.Layers = append(m.Layers, layer{"grid", grid.String()}, layer{"marks", crosses.String()}, layer{"ink", triangles.String()})
}

func (h *heatMaps) label(row int) string {
	text := shorten(h.nodes[row*h.Block], maxLabelRunes)
	if others := min(h.Block, len(h.nodes)-row*h.Block) - 1; others > 0 {
		text += fmt.Sprintf(" +%d", others)
	}
	return text
}

// blamed returns the ports, or whole nodes, that a finding holds responsible.
func blamed(finding v1alpha1.Finding) []v1alpha1.PortRef {
	switch finding.Kind {
	case v1alpha1.FindingInconclusive, v1alpha1.FindingRailFault, v1alpha1.FindingFabricFault:
		return nil // their nodes are only where the trouble showed
	}
	places := []v1alpha1.PortRef{finding.Ref(), finding.Peer}
	for _, node := range finding.Nodes {
		places = append(places, v1alpha1.PortRef{Node: node})
	}
	return places
}
