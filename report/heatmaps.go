package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
)

// maxRows is the most rows of a heat map. With more nodes, neighbours share a row.
const maxRows = 96

// heatMaps is a report's heat maps, which all have the same rows and columns.
type heatMaps struct {
	Maps []*heatMap
	// Block is the number of nodes in a row.
	Block int
	// Small is set if the maps are short enough to be shown at once.
	Small bool
	// Yardstick is the test whose bandwidth shades the runs that passed, and Median its usual rate.
	Yardstick, Median string

	nodes  []string
	row    map[string]int
	median int64
	// tipsPerMap shares maxTips among the maps that have bad runs.
	tipsPerMap int
}

func newHeatMaps(r *Report, nodes []string) *heatMaps {
	h := &heatMaps{Small: len(nodes) <= maxTableNodes, nodes: nodes, row: map[string]int{}}
	for _, test := range r.Tests {
		if median := test.BitsPerSecond.Median; median > h.median {
			h.Yardstick, h.Median, h.median = test.Name, display.Rate(median), median
		}
	}
	rails := map[string][]*v1alpha1.Result{}
	for i := range r.Results {
		result := &r.Results[i]
		rail := railName(result.Client, result.ClientPort.Rail)
		rails[rail] = append(rails[rail], result)
	}
	if len(rails) > maxRails {
		rails = map[string][]*v1alpha1.Result{allPorts: slices.Concat(slices.Collect(maps.Values(rails))...)}
	}
	h.Block = divideUp(len(h.nodes), maxRows)
	for i, node := range h.nodes {
		h.row[node] = i / h.Block
	}
	troubled := 0
	for _, results := range rails {
		if slices.ContainsFunc(results, func(result *v1alpha1.Result) bool { return h.shadeOf(result) >= slow }) {
			troubled++
		}
	}
	h.tipsPerMap = maxTips / max(troubled, 1)
	for name, results := range rails {
		h.Maps = append(h.Maps, h.draw(name, results, r.Findings))
	}
	natural := naturalOrder()
	// Rails with trouble come first.
	slices.SortFunc(h.Maps, func(x, y *heatMap) int {
		return cmp.Or(cmp.Compare(min(y.Misses, 1), min(x.Misses, 1)), natural(x.Name, y.Name))
	})
	return h
}

// shade is a cell's colour. A cell takes the highest of its runs'.
type shade int

const (
	blank shade = iota
	notRun
	full
	below90
	below75
	slow
	failed
)

var shadeClasses = [...]string{
	notRun: "notrun", full: "full", below90: "below90", below75: "below75", slow: "slow", failed: "failed",
}

func (h *heatMaps) shadeOf(result *v1alpha1.Result) shade {
	share := float64(result.BitsPerSecond) / float64(h.median)
	switch {
	case result.Outcome == v1alpha1.OutcomeFailed:
		return failed
	case result.Outcome == v1alpha1.OutcomeSlow:
		return slow
	case result.Outcome == v1alpha1.OutcomeNotRun:
		return notRun
	case result.Test != h.Yardstick || result.BitsPerSecond == 0 || share >= 0.9:
		return full
	case share >= 0.75:
		return below90
	}
	return below75
}
