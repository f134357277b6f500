package simulate

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
)

// NamedBy reports whether a finding is of the right kind for the fault, and at the right place.
func (f *Fault) NamedBy(finding diagnose.Finding) bool {
	overlaps := slices.ContainsFunc(finding.Ports, func(ref v1alpha1.PortRef) bool { return f.has[ref] })
	switch kind := finding.Kind; {
	case f.Defect == Missing:
		return kind == v1alpha1.FindingPortMissing && finding.Nodes[0] == f.Ports[0].Node
	case f.Place == InPort:
		return (kind == v1alpha1.FindingPortFault || kind == v1alpha1.FindingPortSlow) && overlaps
	case f.Place == InNode:
		return kind == v1alpha1.FindingNodeFault && overlaps
	case f.Place == InRail:
		return kind == v1alpha1.FindingRailFault && overlaps
	case f.Place == InLeaf:
		// Of two leaves that cannot reach each other, either may be named.
		return kind == v1alpha1.FindingPartition && (overlaps || f.fabric.Nodes <= 2*f.fabric.LeafSize && finding.Ports[0].Device == f.Ports[0].Device)
	}
	return finding.Kind == v1alpha1.FindingPathFault && f.has[finding.Ports[0]] && f.has[finding.Ports[1]]
}

// Faulty reports whether the fault of a port or of its node lies in ref. A port behind a bad switch is healthy.
func (f *Fabric) Faulty(ref v1alpha1.PortRef) bool {
	return slices.ContainsFunc(f.Faults, func(fault *Fault) bool { return fault.has[ref] && (fault.Place == InPort || fault.Place == InNode) })
}

// BlamesHealthy reports whether a finding names a port, node, path, group or rail that has no fault.
func (f *Fabric) BlamesHealthy(finding diagnose.Finding) bool {
	affected := func(ref v1alpha1.PortRef) bool {
		return slices.ContainsFunc(f.Faults, func(fault *Fault) bool { return fault.has[ref] })
	}
	switch finding.Kind {
	case v1alpha1.FindingPortFault, v1alpha1.FindingPortSlow, v1alpha1.FindingNodeFault:
		return !slices.ContainsFunc(finding.Ports, f.Faulty)
	case v1alpha1.FindingPortMissing:
		return !slices.ContainsFunc(f.Faults, func(fault *Fault) bool { return fault.NamedBy(finding) })
	case v1alpha1.FindingPartition, v1alpha1.FindingPathFault, v1alpha1.FindingRailFault:
		// Between two leaves, oversubscribed uplinks are the one thing that is slow.
		if finding.Kind == v1alpha1.FindingPartition && finding.Slow && f.Oversubscription > 1 && f.Nodes > f.LeafSize && f.Nodes <= 2*f.LeafSize {
			return false
		}
		return !slices.ContainsFunc(finding.Ports, affected) && !slices.ContainsFunc(f.Faults, func(fault *Fault) bool { return fault.NamedBy(finding) })
	default:
		return false
	}
}

// NaiveBlame is the baseline, a pairwise script: it blames each port that, with most of its partners,
// has a planned run that fails or a bandwidth below 80% of the slower link's rate.
func NaiveBlame(results []v1alpha1.Result) []v1alpha1.PortRef {
	var ports []v1alpha1.PortRef
	bad := map[v1alpha1.PortRef]map[v1alpha1.PortRef]bool{}
	for _, r := range results {
		if r.Retest > 0 || r.Outcome == v1alpha1.OutcomeNotRun {
			continue
		}
		slow := r.Traffic == v1alpha1.TrafficLineRate && r.BitsPerSecond < min(r.ClientPort.LinkBitsPerSecond, r.ServerPort.LinkBitsPerSecond)/5*4
		for _, ends := range [][2]v1alpha1.PortRef{{r.Client, r.Server}, {r.Server, r.Client}} {
			if bad[ends[0]] == nil {
				bad[ends[0]], ports = map[v1alpha1.PortRef]bool{}, append(ports, ends[0])
			}
			bad[ends[0]][ends[1]] = bad[ends[0]][ends[1]] || slow || r.Outcome == v1alpha1.OutcomeFailed
		}
	}
	return slices.DeleteFunc(ports, func(ref v1alpha1.PortRef) bool {
		troubled := 0
		for _, isBad := range bad[ref] {
			if isBad {
				troubled++
			}
		}
		return 2*troubled <= len(bad[ref])
	})
}
