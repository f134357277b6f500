package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/portverdict"
)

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

func (port nodePort) is(entry v1alpha1.QuarantinedPort) bool { return entry.Names(port.Port) }

// trouble says why new pods cannot have the port, or is empty.
func (port nodePort) trouble() string {
	if !port.Healthy {
		return cmp.Or(port.Reason, "the port is "+port.State)
	}
	// The node's device plugin may not have caught up.
	if entry, quarantined := port.node.Spec.QuarantineOf(port.Port); quarantined {
		return "quarantined: " + entry.Reason
	}
	return ""
}

// fault says what a test or the monitor holds against the port, even while it is still offered, or is empty.
func (port nodePort) fault(now time.Time) string {
	for _, verdict := range portverdict.Of(port.node, now) {
		if verdict.Faulty() && verdict.Port.Is(port.Ref("")) {
			return verdict.Message
		}
	}
	return ""
}

// holders counts the containers that hold the port, apart from a test's runners.
func (port nodePort) holders() int {
	holders := 0
	for _, grant := range port.node.Status.Grants {
		if grant.WorkloadHolds(port.Port) {
			holders++
		}
	}
	return holders
}

const portHelp = "A PORT is DEVICE:NUMBER, a DEVICE for all of its ports, or a slot as kubectl dapl ports -o wide shows it."

// standsFor reports whether word names the port in one of the ways of portHelp.
func standsFor(word string, port v1alpha1.PortRef) bool {
	return word == port.Device || word == port.Name() || port.Slot != "" && strings.EqualFold(word, port.Slot)
}

// namedPorts returns the ports that words stand for. Each must stand for one at least.
func namedPorts(node *v1alpha1.RDMANode, words []string) ([]nodePort, error) {
	var ports []nodePort
	var all []string
	for _, port := range node.Status.Ports {
		all = append(all, port.Name())
		if slices.ContainsFunc(words, func(word string) bool { return standsFor(word, port.Ref(node.Name)) }) {
			ports = append(ports, nodePort{port, node})
		}
	}
	for _, word := range words {
		if !slices.ContainsFunc(ports, func(port nodePort) bool { return standsFor(word, port.Ref(node.Name)) }) {
			return nil, fmt.Errorf("node %s has no port %s; it has: %s", node.Name, word, strings.Join(all, ", "))
		}
	}
	return ports, nil
}
