package mesh

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
)

// unknownAfter is how many rounds a port stays Healthy without evidence. It covers the restart of an agent.
const unknownAfter = 2 * minute

// A Gap is why a port is Unknown.
type Gap int

// The gaps.
const (
	NoAgent Gap = iota + 1
	LinkNotActive
	// Hindered is a port whose agent has met PortStatus.Obstacle.
	Hindered
	NoPeer
	// Unanswered is a port that does not work both ways, but that nothing singles out.
	Unanswered
	// Disturbed is a port whose probes were all set aside, as hosts were stalled or restarting.
	Disturbed
)

// PortStatus is what is known of a port.
type PortStatus struct {
	Port v1alpha1.PortRef
	Pool string
	// State is empty until there is something to say.
	State v1alpha1.MonitorState
	// Fault is that of a Faulty port, Within the place of an Affected one's, and Gap that of an Unknown one.
	// They are zero as long as the state is the one that was restored.
	Fault    *Fault
	Within   Place
	Gap      Gap
	Obstacle monitorapi.Obstacle

	// Probes and Lost count those that it sent or answered, but for losses with a faulty peer.
	Probes, Lost uint64
	// RoundTrip is the median in the last round, or zero.
	RoundTrip time.Duration
}

func (p *port) setState(state v1alpha1.MonitorState) {
	p.status.State, p.status.Fault, p.status.Within, p.status.Gap = state, nil, Place{}, 0
	p.node.changed = true
}

func (p *port) updateState(round int) {
	if p.faulty() {
		return
	}
	wide := slices.IndexFunc(p.pool.wide, func(w *wideFault) bool { return w.open && w.affects(p) })
	switch {
	case wide >= 0:
		if within := p.pool.wide[wide].Place; p.status.Within != within {
			p.setState(v1alpha1.MonitorAffected)
			p.status.Within = within
		}
	case p.lastGood == round && p.status.State != v1alpha1.MonitorHealthy:
		p.setState(v1alpha1.MonitorHealthy)
	case round-p.lastGood > unknownAfter || p.status.State == v1alpha1.MonitorAffected && p.status.Within.Kind != "":
		// The reason is renewed seldom, so that a port which keeps changing it costs few writes.
		if gap := p.gap(round); p.status.Gap == 0 || gap != p.status.Gap && round%unknownAfter == 0 {
			p.setState(v1alpha1.MonitorUnknown)
			p.status.Gap, p.status.Obstacle = gap, p.obstacle
		}
	}
}

func (p *port) gap(round int) Gap {
	switch {
	case !p.active:
		return LinkNotActive
	case round-p.node.reported > settleRounds:
		return NoAgent
	case p.obstacle.Cause != "":
		return Hindered
	case p.member() && !slices.ContainsFunc(p.pairs, func(pair *pair) bool { return !pair.other(p).faulty() }):
		return NoPeer
	case round-p.lastLoss <= settleRounds:
		return Unanswered
	}
	return Disturbed
}

// Ports yields the status of a node's ports.
func (m *Mesh) Ports(name string) iter.Seq[PortStatus] {
	return func(yield func(PortStatus) bool) {
		n := m.nodes[name]
		if n == nil {
			return
		}
		for _, p := range n.ports {
			if p.status.Port, p.status.Pool = p.ref, p.pool.name; !yield(p.status) {
				return
			}
		}
	}
}

// Stalls yields each node, in no order, with the longest time that its host kept its agent waiting in the last report.
func (m *Mesh) Stalls() iter.Seq2[string, time.Duration] {
	return func(yield func(string, time.Duration) bool) {
		for name, n := range m.nodes {
			if len(n.ports) > 0 && !yield(name, max(n.stalls[0], n.slowCalls[0])) {
				return
			}
		}
	}
}

// Changed returns the nodes on which a port's state has changed since the last call.
func (m *Mesh) Changed() []string {
	var names []string
	for _, n := range m.nodes {
		if n.changed {
			n.changed, names = false, append(names, n.name)
		}
	}
	return names
}

// WideFaults returns a pool's open faults that single out no port. One that was restored has no Fault.
func (m *Mesh) WideFaults(pool string) map[Place]*Fault {
	faults := map[Place]*Fault{}
	if in := m.pools[pool]; in != nil {
		for _, w := range in.wide {
			if w.open {
				faults[w.Place] = w.fault
			}
		}
	}
	return faults
}

// Pools returns the names of the pools, in order.
func (m *Mesh) Pools() []string { return slices.Sorted(maps.Keys(m.pools)) }

// Figures sums up a pool's window. It leaves the heartbeat and the faults empty.
func (m *Mesh) Figures(pool string) (status v1alpha1.RDMAPoolStatus) {
	in := m.pools[pool]
	if in == nil {
		return status
	}
	var roundTrips []time.Duration
	for _, p := range in.ports {
		if status.Ports++; p.status.Probes > 0 && m.round-p.lastEvidence < window {
			status.ProbedPorts++
		}
		if p.status.RoundTrip > 0 {
			roundTrips = append(roundTrips, p.status.RoundTrip)
		}
	}
	if slices.Sort(roundTrips); len(roundTrips) > 0 {
		status.RoundTripNanoseconds = int64(roundTrips[len(roundTrips)/2])
	}
	for _, pair := range in.pairs {
		if !pair.open() {
			continue
		}
		for _, samples := range pair.samples {
			for _, s := range samples {
				status.Probes, status.Lost = status.Probes+int64(s.probes()), status.Lost+int64(s.lost)
			}
		}
	}
	return status
}
