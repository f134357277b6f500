package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
)

func (p *plugin) historyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "history NODE [PORT...]",
		Short: "Show the flaps, faults and bandwidth of a node's ports over time",
		Long:  "Show the flaps, faults and bandwidth of a node's ports over time.\n\n" + portHelp,
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, words []string) error {
			c, err := p.connect()
			if err != nil {
				return err
			}
			nodes, err := c.rdmaNodes(command.Context(), words[0])
			if err != nil {
				return err
			}
			ports := portsOf(nodes, "")
			if len(words) > 1 {
				if ports, err = namedPorts(&nodes[0], words[1:]); err != nil {
					return err
				}
			}
			return p.printHistory(words[0], ports)
		},
	}
}

// A historyEntry is one thing that has happened to a port.
type historyEntry struct {
	at           time.Time
	kind, detail string
}

func (p *plugin) printHistory(node string, ports []nodePort) error {
	table := printers.GetNewTabWriter(p.Out)
	counts := map[string]int{}
	for _, port := range ports {
		for _, entry := range historyOf(port) {
			counts[entry.kind]++
		}
	}
	p.say("%s has %s, %s and %s on record for %s.", node, display.Plural(counts["Flap"], "flap"), display.Plural(counts["Fault"], "fault"),
		display.Plural(counts["Bandwidth"], "measurement"), display.Plural(len(ports), "port"))
	if len(counts) > 0 {
		fmt.Fprintln(table, "PORT\tTIME\tWHAT\tDETAIL")
	}
	for _, port := range ports {
		for _, entry := range historyOf(port) {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", display.Line(port.Name()), clock(entry.at), entry.kind, display.Line(entry.detail))
		}
	}
	return table.Flush()
}

// historyOf returns the oldest first.
func historyOf(port nodePort) []historyEntry {
	var entries []historyEntry
	for _, drop := range port.Drops {
		entries = append(entries, historyEntry{drop.Time, "Flap", "The link went down"})
	}
	for _, history := range port.node.Status.History {
		if !port.InSlot(history.Slot) {
			continue
		}
		for _, fault := range history.Faults {
			entries = append(entries, historyEntry{fault.Start.Time, "Fault", describeFault(fault)})
		}
		var best int64
		for _, measured := range history.Bandwidth {
			best = max(best, measured.BitsPerSecond)
		}
		for _, measured := range history.Bandwidth {
			entries = append(entries, historyEntry{measured.Time.Time, "Bandwidth",
				fmt.Sprintf("%s, %s of its best", display.Rate(measured.BitsPerSecond), display.Percent(measured.BitsPerSecond, best))})
		}
	}
	slices.SortStableFunc(entries, func(a, b historyEntry) int { return a.at.Compare(b.at) })
	return entries
}

func describeFault(fault v1alpha1.PastFault) string {
	source, length := "the monitor", "still open"
	if fault.Test != "" {
		source = "test " + fault.Test
	}
	if fault.End != nil {
		length = "open for " + duration.HumanDuration(fault.End.Sub(fault.Start.Time))
	}
	return fmt.Sprintf("%s (%s; %s)", fault.Summary, source, length)
}
