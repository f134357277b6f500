package diagnose

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// maxPaths is the most bad paths that are listed one by one. More have a common cause among the switches.
const maxPaths = 4

// likeness is what faults must share to be one.
type likeness struct {
	failing bool
	cause   cause.Cause
}

func (f *fault) likeness() likeness { return likeness{f.failing(), f.cause} }

// mergeFaults replaces the faults that have a common cause with one.
func (f *fabric) mergeFaults() {
	var rails [][]*port
	for _, rail := range f.railNumbers() {
		rails = append(rails, f.rails[rail])
	}
	f.mergePorts(v1alpha1.FindingRailFault, rails, func(faulty, all int) bool { return faulty > 2 && 2*faulty > all || faulty == all })
	nearlyAll := func(faulty, all int) bool { return 4*faulty >= 3*all }
	f.mergePorts(v1alpha1.FindingPartition, f.topologyGroups(), nearlyAll)
	f.mergePorts(v1alpha1.FindingNodeFault, f.nodes, nearlyAll)

	for _, alike := range groupBy(f.current(v1alpha1.FindingRailFault), (*fault).likeness) {
		if 2*len(alike) > len(f.rails) {
			f.merge(v1alpha1.FindingFabricFault, alike)
		}
	}
	// Without labels, nothing tells which of the groups on different rails, or in different rounds, are one.
	type place struct {
		failing bool
		group   string
	}
	for _, cut := range groupBy(f.current(v1alpha1.FindingPartition), func(found *fault) place { return place{found.failing(), commonGroup(found.ports)} }) {
		f.merge(v1alpha1.FindingPartition, cut)
	}
	for _, paths := range groupBy(f.current(v1alpha1.FindingPathFault), (*fault).failing) {
		if len(paths) > maxPaths {
			f.merge(v1alpha1.FindingFabricFault, paths).paths = len(paths)
		}
	}
	f.faults = slices.DeleteFunc(f.faults, func(found *fault) bool { return found.merged })
}

// mergePorts merges the like faults of single ports within each set, if there are enough of them.
func (f *fabric) mergePorts(kind v1alpha1.FindingKind, sets [][]*port, enough func(faulty, all int) bool) {
	for _, ports := range sets {
		var faults []*fault
		for _, p := range ports {
			if p.fault != nil && (p.fault.kind == v1alpha1.FindingPortFault || p.fault.kind == v1alpha1.FindingPortSlow) {
				faults = append(faults, p.fault)
			}
		}
		for _, alike := range groupBy(faults, (*fault).likeness) {
			if len(alike) > 1 && enough(len(alike), len(ports)) && (kind != v1alpha1.FindingRailFault || ports[0].rail != unknownRail || len(f.rails) == 1) {
				f.merge(kind, alike)
			}
		}
	}
}

// commonGroup returns the topology group that all of ports are in, if there is one.
func commonGroup(ports []*port) string {
	if slices.ContainsFunc(ports, func(p *port) bool { return p.group != ports[0].group }) {
		return ""
	}
	return ports[0].group
}
