package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
	"github.com/kubedapl/kubedapl/internal/survey"
)

func (p *plugin) portsCommand() *cobra.Command {
	command := &cobra.Command{Use: "ports [NODE...]", Short: "List RDMA ports and their warnings, those in trouble first"}
	pool := command.Flags().String("pool", "", "list only this pool (default: all but soft)")
	output := command.Flags().StringP("output", "o", "", "wide adds each port's slot, addresses, MTU, firmware and PCIe link")
	command.RunE = func(command *cobra.Command, names []string) error {
		wide := strings.EqualFold(*output, "wide")
		if !wide && *output != "" {
			return errors.New("--output takes only wide; kubectl get rdmanodes -o json has the same facts")
		}
		c, err := p.connect()
		if err != nil {
			return err
		}
		// What is unused or odd follows from the whole cluster, whichever nodes are listed.
		all, err := c.rdmaNodes(command.Context())
		nodes := all
		if err == nil && len(names) > 0 {
			nodes, err = c.rdmaNodes(command.Context(), names...)
		}
		if err != nil {
			return err
		}
		return p.printPorts(nodes, portRows(portsOf(nodes, *pool), survey.Of(all), time.Now()), *pool, wide)
	}
	return command
}

// A portGrade is how a port fares. The worst is the least.
type portGrade int

const (
	portUnhealthy portGrade = iota
	portStale
	portWarned
	portHealthy
	portUnused
)

// A portRow is a port as the whole cluster shows it.
type portRow struct {
	nodePort

	grade    portGrade
	note     string
	warnings []v1alpha1.PortWarning
}

// portRows returns the worst first.
func portRows(ports []nodePort, cluster survey.Nodes, now time.Time) []portRow {
	unused, outliers := cluster.Unused(), cluster.Outliers()
	rows := make([]portRow, len(ports))
	for i, port := range ports {
		row, status := portRow{nodePort: port, grade: portHealthy}, &port.node.Status
		switch {
		case status.Stale(now):
			row.grade = portStale
			row.note = "stale: " + status.WhyStale(now)
		case unused.Has(port.Port, status.Ports):
			row.grade, row.note = portUnused, "unused: it has never been up on any similar node"
		default:
			row.warnings = outliers.Warnings(port.Port)
			if row.note = cmp.Or(port.trouble(), port.fault(now)); row.note != "" {
				row.grade = portUnhealthy
			} else if len(row.warnings) > 0 {
				row.grade, row.note = portWarned, "warning: "+warningReasons(row.warnings)
			}
		}
		rows[i] = row
	}
	slices.SortStableFunc(rows, func(a, b portRow) int { return cmp.Compare(a.grade, b.grade) })
	return rows
}

func warningReasons(warnings []v1alpha1.PortWarning) string {
	reasons := make([]string, len(warnings))
	for i, warning := range warnings {
		reasons[i] = string(warning.Reason)
	}
	return strings.Join(reasons, ", ")
}

func (p *plugin) printPorts(nodes []v1alpha1.RDMANode, rows []portRow, pool string, wide bool) error {
	verdict, ready := portsVerdict(len(nodes), rows, pool)
	p.say("%s", verdict)
	if err := p.printPortTable(rows, wide); err != nil {
		return err
	}
	p.printGroupedWarnings(rows)
	equipped := nodesOf(rows)
	for _, node := range nodes {
		// Beside working ports, skipped devices are mostly virtual functions, by the dozen.
		if pool == "" && (!equipped[node.Name] || len(nodes) == 1) {
			for _, skipped := range node.Status.Skipped {
				p.say("Skipped %s on %s: %s", skipped.Device, node.Name, skipped.Reason)
			}
		}
	}
	if !ready {
		return errTrouble
	}
	return nil
}

func nodesOf(rows []portRow) map[string]bool {
	nodes := map[string]bool{}
	for _, row := range rows {
		nodes[row.node.Name] = true
	}
	return nodes
}

func portsVerdict(nodes int, rows []portRow, pool string) (verdict string, ready bool) {
	switch {
	case nodes == 0:
		return "NOT READY: no node has reported its ports; check that the DaemonSet kubedapl-device-plugin is running.", false
	case len(rows) == 0 && pool != "":
		return fmt.Sprintf("NOT READY: pool %s has no port on %s; kubectl get rdmanodes lists the pools.", pool, display.Plural(nodes, "node")), false
	case len(rows) == 0:
		return fmt.Sprintf("NOT READY: there is no RDMA adapter on %s; pool soft works without one.", display.Plural(nodes, "node")), false
	}
	count := map[portGrade]int{}
	for _, row := range rows {
		count[row.grade]++
	}
	used := display.Plural(len(rows)-count[portUnused], "port") + " on " + display.Plural(len(nodesOf(rows)), "node")
	bad := count[portUnhealthy] + count[portStale]
	verdict = "READY: " + used + ", all healthy."
	if bad > 0 {
		verdict = fmt.Sprintf("NOT READY: %d of %s cannot be used.", bad, used)
	}
	if n := count[portStale]; n > 0 {
		verdict += " Nothing is known of " + display.Plural(n, "stale port") + "; check their nodes' kubedapl-device-plugin pods."
	}
	if n := count[portWarned]; n > 0 {
		verdict += " See the warnings on " + display.Plural(n, "healthy port") + "."
	}
	return verdict, bad == 0
}

func (p *plugin) printPortTable(rows []portRow, wide bool) error {
	if len(rows) == 0 {
		return nil
	}
	table := printers.GetNewTabWriter(p.Out)
	line := func(narrow, more []string, last string) {
		if wide {
			narrow = append(narrow, more...)
		}
		for _, cell := range narrow {
			fmt.Fprint(table, display.Line(cmp.Or(cell, "-")), "\t")
		}
		fmt.Fprintln(table, display.Line(cmp.Or(last, "-")))
	}
	line([]string{"NODE", "PORT", "POOL", "RAIL", "STATE", "RATE", "NETDEV", "HOLDERS"}, []string{"SLOT", "ADDRESSES", "MTU", "FIRMWARE", "PCIE"}, "TROUBLE")
	for _, row := range rows {
		var rate, mtu string
		if row.BitsPerSecond > 0 {
			rate = display.Rate(row.BitsPerSecond)
		}
		if row.MTU > 0 {
			mtu = fmt.Sprint(row.MTU)
		}
		line([]string{row.node.Name, row.Name(), row.Pool, fmt.Sprint(row.Rail), row.State, rate, row.Netdev, strconv.Itoa(row.holders())},
			[]string{row.Slot, strings.Join(row.Addresses, ","), mtu, row.Firmware, row.PCIe.String()}, row.note)
	}
	return table.Flush()
}

// printGroupedWarnings gives each warning once, since one mistake in a node's image puts it on every port of a cluster.
func (p *plugin) printGroupedWarnings(rows []portRow) {
	const named = 3
	var warnings []v1alpha1.PortWarning
	ports := map[v1alpha1.PortWarning][]string{}
	for _, row := range rows {
		for _, warning := range row.warnings {
			if ports[warning] == nil {
				warnings = append(warnings, warning)
			}
			ports[warning] = append(ports[warning], row.node.Name+" "+row.Name())
		}
	}
	for _, warning := range warnings {
		names := ports[warning]
		list := strings.Join(names[:min(len(names), named)], ", ")
		if len(names) > named {
			list += fmt.Sprintf(" and %d more", len(names)-named)
		}
		p.say("%s on %s: %s.", warning.Reason, list, warning.Message)
	}
}
