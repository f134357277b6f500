package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
)

const (
	maxWarningReasons = 16
	// maxWarningMessages is for each reason, so that one which every port has leaves room for the others.
	maxWarningMessages = 5
)

// A warningRow is one warning, and the ports that have it.
type warningRow struct{ Reason, Ports, Message string }

// warningRows puts the rarest reasons first.
func warningRows(cells []*portCell) []warningRow {
	ports := map[v1alpha1.PortWarning][]string{}
	messages, counts := map[v1alpha1.WarningReason][]string{}, map[v1alpha1.WarningReason]int{}
	for _, cell := range cells {
		for _, warning := range cell.warnings {
			if ports[warning] == nil {
				messages[warning.Reason] = append(messages[warning.Reason], warning.Message)
			}
			ports[warning] = append(ports[warning], shorten(portName(cell.PortRef), maxNameRunes))
			counts[warning.Reason]++
		}
	}
	reasons := slices.SortedFunc(maps.Keys(counts), func(a, b v1alpha1.WarningReason) int {
		return cmp.Or(cmp.Compare(counts[a], counts[b]), cmp.Compare(a, b))
	})
	var rows []warningRow
	for _, reason := range reasons[:min(len(reasons), maxWarningReasons)] {
		name, rest := shorten(string(reason), maxNameRunes), counts[reason]
		for _, message := range messages[reason][:min(len(messages[reason]), maxWarningMessages)] {
			names := ports[v1alpha1.PortWarning{Reason: reason, Message: message}]
			rows, rest = append(rows, warningRow{name, list(names), fmt.Sprintf("%.500s", message)}), rest-len(names)
		}
		if rest > 0 {
			rows = append(rows, warningRow{name, display.Plural(rest, "more port"), "The JSON report has each message."})
		}
	}
	return rows
}
