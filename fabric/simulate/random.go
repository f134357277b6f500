package simulate

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

// Random draws a healthy fabric in which this share of the runs fails.
func Random(seed uint64, loss float64) *Fabric {
	random := rand.New(rand.NewPCG(seed, 2))
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	sometimes := func(chance, value float64) float64 {
		if random.Float64() < chance {
			return value
		}
		return 0
	}
	return New(Config{
		Nodes: int(4 * math.Pow(64, random.Float64())), Rails: 1 << random.IntN(4),
		LeafSize: 4 << random.IntN(4), Oversubscription: 1 + sometimes(0.25, between(1, 3)), ECMP: random.IntN(2) == 0,
		Labelled: random.IntN(3) == 0, Shuffled: random.IntN(2) == 0,
		Older: sometimes(0.25, between(0.1, 0.5)), OlderSlots: sometimes(0.15, between(0.1, 0.5)),
		Noise: between(0.005, 0.04), Spread: between(0.005, 0.02), Stalls: sometimes(0.5, 0.01),
		Loss: loss, Bursts: sometimes(0.5, between(0, 0.3)), Busy: sometimes(0.4, between(0, 0.4)),
	}, seed)
}

// A Kind is a sort of fault that BreakAtRandom may choose.
type Kind struct {
	Name   string
	Place  Place
	Defect Defect
}

// Kinds lists them.
var Kinds = []Kind{
	{"Link down", InPort, Down},
	{"Port that passes nothing", InPort, Dead},
	{"Port that fails as a server", InPort, FailsAsServer},
	{"Port that drops large packets", InPort, SmallMTU},
	{"Port that fails some runs", InPort, Flapping},
	{"Slow port", InPort, Slow},
	{"Port that sends slowly", InPort, SlowSender},
	{"Port slowed by packet loss", InPort, Lossy},
	{"Port that is slow in some runs", InPort, Dipping},
	{"Low link rate", InPort, LowLinkRate},
	{"Narrow PCIe link", InPort, NarrowPCIe},
	{"Missing port", InPort, Missing},
	{"Dead node", InNode, Dead},
	{"Slow node", InNode, Slow},
	{"Dead rail", InRail, Dead},
	{"Slow rail", InRail, Slow},
	{"Leaf cut off", InLeaf, Dead},
	{"Leaf with slow uplinks", InLeaf, Slow},
	{"Bad path", InPath, Dead},
}

// BreakAtRandom tries to put in up to three faults, and a quarter of the time none. No node has two,
// but for a rail's, and more than half of the nodes have none.
func (f *Fabric) BreakAtRandom() {
	var taken []v1alpha1.PortRef
	broken := map[string]bool{}
	for range f.random.IntN(4) {
		kind := Kinds[f.random.IntN(len(Kinds))]
		ports := f.randomPart(kind)
		clashes := func(ref v1alpha1.PortRef) bool {
			return slices.Contains(taken, ref) || kind.Place != InRail && broken[ref.Node]
		}
		nodes := map[string]bool{}
		for _, ref := range ports {
			nodes[ref.Node] = true
		}
		if len(ports) == 0 || slices.ContainsFunc(ports, clashes) || kind.Place != InRail && 2*(len(broken)+len(nodes)) > f.Nodes {
			continue
		}
		f.Break(kind.Place, kind.Defect, f.randomCost(kind.Defect), ports...)
		if taken = append(taken, ports...); kind.Place != InRail {
			for node := range nodes {
				broken[node] = true
			}
		}
	}
}

// randomPart returns no ports if the fabric has no such part.
func (f *Fabric) randomPart(kind Kind) []v1alpha1.PortRef {
	someNode, someRail := f.random.IntN(f.Nodes), f.random.IntN(f.Rails)
	switch {
	case f.Rails == 1 && (kind.Place == InNode || kind.Place == InRail || kind.Defect == Missing):
		return nil
	case kind.Place == InNode:
		return f.Select(func(node, _, _ int) bool { return node == someNode })
	case kind.Place == InRail:
		if slices.ContainsFunc(f.Faults, func(other *Fault) bool { return other.Place == InRail }) {
			return nil
		}
		return f.Select(func(_, _, rail int) bool { return rail == someRail })
	case kind.Place == InLeaf:
		if ports := f.Select(func(_, leaf, rail int) bool { return leaf == f.nodes[someNode].leaf && rail == someRail }); len(ports) > 1 {
			return ports
		}
		return nil
	case kind.Place == InPath:
		// A missing port would change the plan, and a path that is not in it is never tried.
		if slices.ContainsFunc(f.Faults, func(other *Fault) bool { return other.Defect == Missing }) {
			return nil
		}
		pairs := slices.Concat(f.Plan(plan.Options{Peers: plan.DefaultPeers})...)
		pair := pairs[f.random.IntN(len(pairs))]
		return []v1alpha1.PortRef{pair.A.PortRef, pair.B.PortRef}
	case kind.Defect == Missing && slices.ContainsFunc(f.Faults, func(other *Fault) bool { return other.Place == InPath }):
		return nil
	}
	return []v1alpha1.PortRef{f.Port(someNode, someRail)}
}

func (f *Fabric) randomCost(defect Defect) float64 {
	switch defect {
	case Slow, SlowSender, Lossy, Dipping, Flapping:
		// Mild faults are the hard ones, so the draw favours them.
		return 0.05 * math.Pow(19, f.random.Float64())
	case LowLinkRate, NarrowPCIe:
		return 1 - 1/float64(int(2)<<f.random.IntN(2))
	default:
		return 1
	}
}
