// Package survey draws the conclusions about ports that take more than one node's view.
package survey

import (
	"cmp"
	"iter"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// Nodes yields the ports of each node of a cluster, any number of times.
type Nodes iter.Seq[[]v1alpha1.Port]

// Of returns the Nodes that some RDMANodes describe.
func Of(nodes []v1alpha1.RDMANode) Nodes {
	return func(yield func([]v1alpha1.Port) bool) {
		for i := range nodes {
			if !yield(nodes[i].Status.Ports) {
				return
			}
		}
	}
}

// DefaultPool returns that of [v1alpha1.DefaultPools] with the most healthy bandwidth, or "" if none has a port.
// Within a tenth is a tie, so that one bad link does not move half of a job to an equal fabric. A tie goes to the pool
// with the most ports that have been up, and then to the first. Software devices count for neither.
func (nodes Nodes) DefaultPool() string {
	type size struct{ bandwidth, ports int64 }
	sizes := map[string]size{}
	for ports := range nodes {
		for _, port := range ports {
			s := sizes[port.Pool]
			if !port.Software && !port.NeverUp {
				s.ports++
			}
			if !port.Software && port.Healthy {
				s.bandwidth += port.BitsPerSecond
			}
			sizes[port.Pool] = s
		}
	}
	best := ""
	for _, pool := range v1alpha1.DefaultPools() {
		s, exists := sizes[pool]
		if exists && (best == "" || cmp.Or(compareRoughly(s.bandwidth, sizes[best].bandwidth), cmp.Compare(s.ports, sizes[best].ports)) > 0) {
			best = pool
		}
	}
	return best
}

func compareRoughly(a, b int64) int {
	if min(a, b) >= max(a, b)-max(a, b)/10 {
		return 0
	}
	return cmp.Compare(a, b)
}
