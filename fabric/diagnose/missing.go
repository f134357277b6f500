package diagnose

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// MayBeByDesign reports whether f is about a node that lacks over a quarter of the rails, as another kind of server would.
func (f *Finding) MayBeByDesign() bool {
	return f.Kind == v1alpha1.FindingPortMissing && 4*len(f.Rails) > len(f.Ports)+len(f.Rails)
}

// blameMissingPorts finds the nodes that lack a rail which most of the other nodes have.
func (f *fabric) blameMissingPorts() {
	nodes := filter(f.nodes, func(ports []*port) bool { return ports[0].rail != unknownRail })
	usual := filter(f.railNumbers(), func(rail int32) bool { return rail != unknownRail && 2*len(f.rails[rail]) > len(nodes)-1 })
	for _, ports := range nodes {
		lacks := filter(usual, func(rail int32) bool {
			return !slices.ContainsFunc(ports, func(p *port) bool { return p.rail == rail })
		})
		if len(lacks) > 0 {
			f.faults = append(f.faults, &fault{kind: v1alpha1.FindingPortMissing, ports: ports, rails: lacks})
		}
	}
}
