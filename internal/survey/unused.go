package survey

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// A position is the same for the corresponding ports of like nodes.
type position struct{ pool, slot, model string }

func positionOf(port v1alpha1.Port) position { return position{port.Pool, port.Slot, port.Model} }

// SameUse reports whether putting one port in the other's place leaves [Nodes.Unused] as it is.
func SameUse(a, b v1alpha1.Port) bool {
	return positionOf(a) == positionOf(b) && a.NeverUp == b.NeverUp
}

// Unused knows the slots that a site has left without a cable. The zero value knows of none.
type Unused struct{ positions map[position]bool }

// Unused finds the slots that two or more like nodes have, and that have never been up on any.
func (nodes Nodes) Unused() Unused {
	neverUp, used := map[position]int{}, map[position]bool{}
	for ports := range nodes {
		for _, port := range ports {
			if port.NeverUp {
				neverUp[positionOf(port)]++
			} else {
				used[positionOf(port)] = true
			}
		}
	}
	unused := Unused{map[position]bool{}}
	for at, count := range neverUp {
		unused.positions[at] = count > 1 && !used[at]
	}
	return unused
}

// Has reports whether port, one of a node's ports, is unused rather than faulty.
// None is on a node where its whole pool has never been up.
func (u Unused) Has(port v1alpha1.Port, ports []v1alpha1.Port) bool {
	return port.NeverUp && u.positions[positionOf(port)] &&
		slices.ContainsFunc(ports, func(other v1alpha1.Port) bool { return other.Pool == port.Pool && !other.NeverUp })
}
