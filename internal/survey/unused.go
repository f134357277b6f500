package survey

import "github.com/kubedapl/kubedapl/api/v1alpha1"

// A position is the same for the corresponding ports of similar nodes.
type position struct{ pool, slot, model string }

func positionOf(port v1alpha1.Port) position { return position{port.Pool, port.Slot, port.Model} }

// seen reports whether the port's adapter is there and answers, so that NeverUp means something.
func seen(port v1alpha1.Port) bool {
	return port.State != v1alpha1.PortStateMissing && port.State != v1alpha1.PortStateUnknown
}

// SameUse reports whether putting one port in the other's place leaves [Nodes.Unused] and [Nodes.Usual] as they are.
func SameUse(a, b v1alpha1.Port) bool {
	return positionOf(a) == positionOf(b) && a.NeverUp == b.NeverUp && seen(a) == seen(b)
}

// Unused knows the slots that a site has left without a cable. The zero value knows of none.
type Unused struct{ positions map[position]bool }

// Unused finds the slots that two or more similar nodes have, and that have never been up on any.
func (nodes Nodes) Unused() Unused {
	neverUp, used := map[position]int{}, map[position]bool{}
	for ports := range nodes {
		for _, port := range ports {
			if port.NeverUp {
				neverUp[positionOf(port)]++
			} else if seen(port) {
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
// A pool that has never been up on the node may be a fabric whose switches are off, unless a far larger one has.
func (u Unused) Has(port v1alpha1.Port, ports []v1alpha1.Port) bool {
	if !port.NeverUp || !u.positions[positionOf(port)] {
		return false
	}
	size, beenUp := 0, map[string]int{}
	for _, other := range ports {
		if other.Pool == port.Pool {
			size++
		}
		if !other.NeverUp {
			beenUp[other.Pool]++
		}
	}
	for pool, count := range beenUp {
		if pool == port.Pool || count >= max(4, 2*size) {
			return true
		}
	}
	return false
}
