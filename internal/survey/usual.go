package survey

import (
	"cmp"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// Usual knows the ports that most similar nodes have. Nodes are alike in a pool if they have the same model in it.
type Usual map[likeness][]v1alpha1.ExpectedPort

// Usual finds the slots that have been up on two or more similar nodes, and on more than half.
func (nodes Nodes) Usual() Usual {
	sizes, counts, examples := map[likeness]int{}, map[position]int{}, map[position]v1alpha1.ExpectedPort{}
	for ports := range nodes {
		counted := map[likeness]bool{}
		for _, port := range ports {
			if like := (likeness{port.Pool, port.Model}); !counted[like] {
				counted[like] = true
				sizes[like]++
			}
			if port.Software || port.Model == "" || port.NeverUp || !seen(port) {
				continue
			}
			at := positionOf(port)
			// The least name, so that the answer does not depend on the order of nodes.
			if counts[at]++; counts[at] == 1 || port.Device < examples[at].Device {
				examples[at] = v1alpha1.ExpectedPort{Slot: port.Slot, Device: port.Device, Port: port.Port, Transport: port.Transport, Pool: port.Pool, Model: port.Model}
			}
		}
	}
	usual := Usual{}
	for at, count := range counts {
		if like := (likeness{at.pool, at.model}); count > 1 && 2*count > sizes[like] {
			usual[like] = append(usual[like], examples[at])
		}
	}
	return usual
}

// Lacking returns, by slot, the usual ports that a node with ports does not show. A node that
// lacks more than a quarter, or has that model in other slots, is taken for another kind of server.
func (u Usual) Lacking(ports []v1alpha1.Port) []v1alpha1.ExpectedPort {
	slots, owned := map[string]bool{}, map[likeness]int{}
	for _, port := range ports {
		if slots[port.Slot] = true; !port.NeverUp {
			owned[likeness{port.Pool, port.Model}]++
		}
	}
	var all []v1alpha1.ExpectedPort
	for like, count := range owned {
		lacking := slices.DeleteFunc(slices.Clone(u[like]), func(port v1alpha1.ExpectedPort) bool { return slots[port.Slot] })
		if usual := len(u[like]); 4*len(lacking) <= usual && count+len(lacking) <= usual {
			all = append(all, lacking...)
		}
	}
	slices.SortFunc(all, func(a, b v1alpha1.ExpectedPort) int { return cmp.Compare(a.Slot, b.Slot) })
	return all
}
