package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
)

func (p *plugin) portsCommand() *cobra.Command {
	command := &cobra.Command{Use: "ports [NODE...]", Short: "List RDMA ports, those in trouble first"}
	pool := command.Flags().String("pool", "", "list only this pool (default: all but soft)")
	command.RunE = func(command *cobra.Command, names []string) error {
		c, err := p.connect()
		if err != nil {
			return err
		}
		nodes, err := c.rdmaNodes(command.Context(), names...)
		if err != nil {
			return err
		}
		return p.printPorts(nodes, *pool)
	}
	return command
}

// rdmaNodes returns the named RDMANodes, or all.
func (c *cluster) rdmaNodes(ctx context.Context, names ...string) ([]v1alpha1.RDMANode, error) {
	var list v1alpha1.RDMANodeList
	if len(names) == 0 {
		if err := c.List(ctx, &list); err != nil {
			return nil, fmt.Errorf("list RDMANodes: %w", err)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		var node v1alpha1.RDMANode
		if err := c.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
			return nil, fmt.Errorf("read the ports of node %s: %w", name, err)
		}
		list.Items = append(list.Items, node)
	}
	return list.Items, nil
}

// nodePort is a port with its node.
type nodePort struct {
	v1alpha1.Port

	node *v1alpha1.RDMANode
}

// portsOf returns the ports of pool, or of every hardware pool.
func portsOf(nodes []v1alpha1.RDMANode, pool string) []nodePort {
	var ports []nodePort
	for i := range nodes {
		for _, port := range nodes[i].Status.Ports {
			if port.Pool == pool || pool == "" && port.Transport != v1alpha1.TransportSoft {
				ports = append(ports, nodePort{port, &nodes[i]})
			}
		}
	}
	return ports
}

func (port nodePort) name() string { return portName(port.Device, port.Port.Port) }

func (port nodePort) is(entry v1alpha1.QuarantinedPort) bool {
	return entry.Device == port.Device && entry.Port == port.Port.Port
}

func (port nodePort) quarantine() (reason string, quarantined bool) {
	i := slices.IndexFunc(port.node.Spec.Quarantine, port.is)
	if i < 0 {
		return "", false
	}
	return port.node.Spec.Quarantine[i].Reason, true
}

// trouble says why new pods cannot have the port, or is empty.
func (port nodePort) trouble() string {
	if !port.Healthy {
		return cmp.Or(port.Reason, "the port is "+port.State)
	}
	// The node's device plugin may not have caught up.
	if reason, quarantined := port.quarantine(); quarantined {
		return "quarantined: " + reason
	}
	return ""
}

// holders counts the containers that hold the port, apart from a test's runners.
func (port nodePort) holders() int {
	holders := 0
	for _, grant := range port.node.Status.Grants {
		if grant.Resource != v1alpha1.ResourceProbe && grant.Has(port.Port) {
			holders++
		}
	}
	return holders
}

func (p *plugin) printPorts(nodes []v1alpha1.RDMANode, pool string) error {
	var sick, sound []nodePort
	equipped := map[string]bool{}
	for _, port := range portsOf(nodes, pool) {
		if equipped[port.node.Name] = true; port.trouble() != "" {
			sick = append(sick, port)
		} else {
			sound = append(sound, port)
		}
	}
	ports := slices.Concat(sick, sound)
	switch {
	case len(nodes) == 0:
		p.say("NOT READY: no node has reported its ports; check that the DaemonSet kubedapl-device-plugin is running.")
	case len(ports) == 0 && pool != "":
		p.say("NOT READY: pool %s has no port on %s; kubectl get rdmanodes lists the pools.", pool, display.Plural(len(nodes), "node"))
	case len(ports) == 0:
		p.say("NOT READY: there is no RDMA adapter on %s; pool soft works without one.", display.Plural(len(nodes), "node"))
	case len(sick) > 0:
		p.say("NOT READY: %d of %s on %s cannot be used.", len(sick), display.Plural(len(ports), "port"), display.Plural(len(equipped), "node"))
	default:
		p.say("READY: %s on %s, all healthy.", display.Plural(len(ports), "port"), display.Plural(len(equipped), "node"))
	}

	table := printers.GetNewTabWriter(p.Out)
	row := func(cells ...string) {
		for i := range cells {
			cells[i] = display.Line(cmp.Or(cells[i], "-"))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	if len(ports) > 0 {
		row("NODE", "PORT", "POOL", "RAIL", "STATE", "RATE", "NETDEV", "HOLDERS", "TROUBLE")
	}
	for _, port := range ports {
		rate := ""
		if port.BitsPerSecond > 0 {
			rate = display.Rate(port.BitsPerSecond)
		}
		row(port.node.Name, port.name(), port.Pool, fmt.Sprint(port.Rail), port.State, rate, port.Netdev, fmt.Sprint(port.holders()), port.trouble())
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, node := range nodes {
		// Beside working ports, skipped devices are mostly virtual functions, by the dozen.
		if pool == "" && (!equipped[node.Name] || len(nodes) == 1) {
			for _, skipped := range node.Status.Skipped {
				p.say("Skipped %s on %s: %s", skipped.Device, node.Name, skipped.Reason)
			}
		}
	}
	if len(sick) > 0 || len(ports) == 0 {
		return errTrouble
	}
	return nil
}
