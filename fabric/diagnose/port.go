package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

const unknownRail = -1

// A port is one end of some runs, with what they say about it.
type port struct {
	v1alpha1.PortRef

	// index and node are its places in fabric.ports and fabric.nodes.
	index, node  int
	rail         int32
	group, model string
	transport    v1alpha1.Transport
	// partner is set if the port is not under test, and software if it has no link to be held to.
	partner, software bool
	link              int64
	pcie              v1alpha1.PCIeFacts
	// state is the link's state if a run found it down.
	state string
	// best is the highest bandwidth that it reached with another node.
	best int64
	// peak is the bandwidth that its link and slot allow, and capacity what is left of that while other
	// ports share the slot. Both are zero if that is not known.
	peak, capacity float64
	// hasEqual is set if another port on its rail has at least about its capacity.
	hasEqual bool

	trials []*trial
	proof  proof
	// fault lies in this port, or cuts it off. setup is trouble with the software at this port.
	fault, setup *fault
	// suspected is set if it has more trouble than others, but too little to be blamed.
	suspected bool
}

func (p *port) learn(r *run, facts *v1alpha1.PortFacts) {
	if facts.Rail != nil {
		p.rail = max(p.rail, *facts.Rail)
	}
	if r.linkDown(facts) {
		p.state = max(p.state, facts.State)
	}
	if r.Client.Node != r.Server.Node {
		p.best = max(p.best, r.BitsPerSecond)
	}
	p.group, p.model, p.transport = max(p.group, facts.Group), max(p.model, facts.Model), max(p.transport, r.Transport)
	p.partner = p.partner || facts.Partner
	p.software = p.software || facts.Software || r.Transport == v1alpha1.TransportSoft || r.Traffic == "" && namedAsSoftware(p.Device)
	p.link = lowest(p.link, facts.LinkBitsPerSecond)
	p.pcie = v1alpha1.PCIeFacts{
		BitsPerSecond:       lowest(p.pcie.BitsPerSecond, facts.PCIe.BitsPerSecond),
		MaxBitsPerSecond:    lowest(p.pcie.MaxBitsPerSecond, facts.PCIe.MaxBitsPerSecond),
		SharedBitsPerSecond: lowest(p.pcie.SharedBitsPerSecond, facts.PCIe.SharedBitsPerSecond),
	}
}

func (p *port) is(other *port) bool { return p == other }

// namedAsSoftware is for results that give neither their traffic nor what is behind a port.
func namedAsSoftware(device string) bool {
	return strings.HasPrefix(device, "rxe") || strings.HasPrefix(device, "siw")
}

// lowest returns the lower of two limits, of which zero or less means none.
func lowest[T int64 | float64](a, b T) T {
	if a <= 0 || b <= 0 {
		return max(a, b, 0)
	}
	return min(a, b)
}

// sortedPorts sorts ports in place and drops repeats.
func sortedPorts(ports []*port) []*port {
	slices.SortFunc(ports, func(a, b *port) int { return cmp.Compare(a.index, b.index) })
	return slices.Compact(ports)
}

// nodeNames returns the sorted names of the nodes of ports.
func nodeNames(ports []*port) []string {
	names := make([]string, len(ports))
	for i, p := range ports {
		names[i] = p.Node
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func setOf(ports []*port) map[*port]bool {
	set := make(map[*port]bool, len(ports))
	for _, p := range ports {
		set[p] = true
	}
	return set
}
