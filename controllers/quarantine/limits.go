package quarantine

import "github.com/kubedapl/kubedapl/api/v1alpha1"

// leastPorts is the size from which a pool can spare one port, however small the share. Fewer cannot single one out.
const leastPorts = 3

// limits counts the ports of each pool that are out of use: those in quarantine, whoever put them
// there, and all those of a tainted node.
type limits struct {
	percent      int
	ports, taken map[string]int
}

func newLimits(nodes []v1alpha1.RDMANode, percent int) limits {
	l := limits{percent, map[string]int{}, map[string]int{}}
	for i := range nodes {
		for _, port := range nodes[i].Status.Ports {
			if port.Unused {
				continue
			}
			if l.ports[port.Pool]++; outOfUse(&nodes[i], port) {
				l.taken[port.Pool]++
			}
		}
	}
	return l
}

func outOfUse(node *v1alpha1.RDMANode, port v1alpha1.Port) bool {
	_, quarantined := node.Spec.QuarantineOf(port)
	return quarantined || node.Spec.Tainted && port.OnFabric()
}

// most is how many of a pool's ports may be out of use.
func (l limits) most(pool string) int {
	most := l.ports[pool] * l.percent / 100
	if l.percent > 0 && l.ports[pool] >= leastPorts {
		return max(most, 1)
	}
	return most
}

// take counts some of a node's ports as out of use, if there is room for all of them. The caller then makes them so.
func (l limits) take(node *v1alpha1.RDMANode, ports ...v1alpha1.Port) bool {
	more := map[string]int{}
	for _, port := range ports {
		if !outOfUse(node, port) {
			more[port.Pool]++
		}
	}
	for pool, count := range more {
		if l.taken[pool]+count > l.most(pool) {
			return false
		}
	}
	for pool, count := range more {
		l.taken[pool] += count
	}
	return true
}
