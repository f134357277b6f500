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
	// maxRails is the most rails that are drawn apart. With more, all are drawn as allPorts.
	maxRails = 32
	allPorts = "All ports"
)

// naturalOrder returns a comparison that puts gpu-9 before gpu-10.
func naturalOrder() func(x, y string) int {
	natural := collate.New(language.Und, collate.Numeric)
	return func(x, y string) int { return cmp.Or(natural.CompareString(x, y), cmp.Compare(x, y)) }
}

// nodeOrder returns the nodes of results by topology group, and then by name.
func nodeOrder(results []v1alpha1.Result) []string {
	groups := map[string]string{}
	for i := range results {
		result := &results[i]
		groups[result.Client.Node] = max(groups[result.Client.Node], result.ClientPort.Group)
		groups[result.Server.Node] = max(groups[result.Server.Node], result.ServerPort.Group)
	}
	natural := naturalOrder()
	return slices.SortedFunc(maps.Keys(groups), func(x, y string) int {
		return cmp.Or(natural(groups[x], groups[y]), natural(x, y))
	})
}

// railName goes by the port's name if its rail is not known.
func railName(port v1alpha1.PortRef, rail *int32) string {
	switch {
	case rail != nil:
		return fmt.Sprint("Rail ", *rail)
	case port.Device == "":
		return allPorts
	}
	return port.Name()
}

// shorten cuts a name in the middle, since either end may be what tells nodes apart.
func shorten(name string, most int) string {
	runes := []rune(display.Line(name))
	if len(runes) <= most {
		return string(runes)
	}
	return string(runes[:most*2/3-1]) + "…" + string(runes[len(runes)-most/3:])
}
