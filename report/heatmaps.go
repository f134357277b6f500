package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
)

const (
	// maxRows is the most rows of a heat map. With more nodes, neighbours share a row.
	maxRows = 96
	// maxMaps is the most heat maps. With more rails, all share one.
	maxMaps = 32
)

// heatMaps is a report's heat maps, which all have the same rows and columns.
type heatMaps struct {
	Maps []*heatMap
	// Block is the number of nodes in a row.
	Block int
	// Yardstick is the test whose bandwidth shades the runs that passed, and Median its usual rate.
	Yardstick, Median string

	nodes  []string
	row    map[string]int
	median int64
}

func newHeatMaps(r *Report) *heatMaps {
	a := &heatMaps{row: map[string]int{}}
	for _, test := range r.Tests {
		if median := test.BitsPerSecond.Median; median > a.median {
			a.Yardstick, a.Median, a.median = test.Name, display.Rate(median), median
		}
	}
	natural := collate.New(language.Und, collate.Numeric)
	groups := map[string]string{}
	rails := map[string][]*v1alpha1.Result{}
	for i := range r.Results {
		result := &r.Results[i]
		groups[result.Client.Node] = max(groups[result.Client.Node], result.ClientPort.Group)
		groups[result.Server.Node] = max(groups[result.Server.Node], result.ServerPort.Group)
		rail := railName(result)
		rails[rail] = append(rails[rail], result)
	}
	if len(rails) > maxMaps {
		rails = map[string][]*v1alpha1.Result{allPorts: slices.Concat(slices.Collect(maps.Values(rails))...)}
	}
	a.nodes = slices.SortedFunc(maps.Keys(groups), func(x, y string) int {
		return cmp.Or(natural.CompareString(groups[x], groups[y]), natural.CompareString(x, y), cmp.Compare(x, y))
	})
	a.Block = max(1, (len(a.nodes)+maxRows-1)/maxRows)
	for i, node := range a.nodes {
		a.row[node] = i / a.Block
	}
	for name, results := range rails {
		a.Maps = append(a.Maps, a.draw(name, results, r.Findings))
	}
	// Rails with trouble come first.
	slices.SortFunc(a.Maps, func(x, y *heatMap) int {
		return cmp.Or(cmp.Compare(min(y.Misses, 1), min(x.Misses, 1)), natural.CompareString(x.Name, y.Name), cmp.Compare(x.Name, y.Name))
	})
	return a
}

const allPorts = "All ports"

func railName(result *v1alpha1.Result) string {
	switch client := result.Client; {
	case result.ClientPort.Rail != nil:
		return fmt.Sprint("Rail ", *result.ClientPort.Rail)
	case client.Device == "":
		return allPorts
	default:
		return fmt.Sprintf("%s:%d", client.Device, client.Port)
	}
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

func (a *heatMaps) shadeOf(result *v1alpha1.Result) shade {
	share := float64(result.BitsPerSecond) / float64(a.median)
	switch {
	case result.Outcome == v1alpha1.OutcomeFailed:
		return failed
	case result.Outcome == v1alpha1.OutcomeSlow:
		return slow
	case result.Outcome == v1alpha1.OutcomeNotRun:
		return notRun
	case result.Test != a.Yardstick || result.BitsPerSecond == 0 || share >= 0.9:
		return full
	case share >= 0.75:
		return below90
	}
	return below75
}
