package mesh

import (
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
)

// These are in rounds.
const (
	// holdOff is how long a port must be clean for its fault to close. Each earlier fault within a day doubles it.
	holdOff, maxDoublings = minute, 5
	day                   = 24 * 60 * minute
	// lossPenalty is how many clean rounds a loss takes away. A healthy port may have one now and then.
	lossPenalty = 6
	// lapse is how long a fault stays open without evidence, as when the node has lost its agent.
	lapse = 30 * minute
)

// A Fault is a finding, with the probes behind it.
type Fault struct {
	diagnose.Finding

	// Lost of Probes were not answered in time, within Span.
	Probes, Lost int
	Span         time.Duration
	// Receiving and Sending are set if a port got no full-size packet through in that direction.
	Receiving, Sending bool
}

// hysteresis is what decides when a port's fault closes.
type hysteresis struct {
	// faults holds the rounds in which the latest ones opened.
	faults []int
	// clean counts the rounds that show it to work, and undecided those in a row in which its link was up, but nothing showed either way.
	clean, undecided int
	// answeredSinceOpen is set once a probe has been answered since the agent opened the port.
	answeredSinceOpen bool
}

func (p *port) faulty() bool { return p.status.State == v1alpha1.MonitorFaulty }

// restore takes over what an earlier leader has stored.
func (p *port) restore(stored *v1alpha1.RDMANodeStatus, listed v1alpha1.Port, now time.Time) {
	p.status.State = stored.Monitored(listed).State
	for _, history := range stored.History {
		for _, fault := range history.Faults {
			if history.Slot == listed.Slot && fault.Test == "" {
				p.faults = append(p.faults, p.pool.mesh.round-int(now.Sub(fault.Start.Time)/monitorapi.Round))
			}
		}
	}
}

// review takes in the round's samples. A loss with a peer that is known to be faulty says nothing of the port.
func (p *port) review(round int) {
	var answered, lost int
	var failing, received, sent bool
	for _, pair := range p.pairs {
		samples := pair.at(round)
		if pair.other(p).faulty() && samples[small].lost+samples[full].lost > 0 {
			continue
		}
		for _, s := range samples {
			answered, lost, failing = answered+int(s.answered), lost+int(s.lost), failing || s.failing
			if s.stuck {
				p.lastStuck = round
			}
		}
		if samples[full].answered > 0 {
			received, sent = received || pair.client == p, sent || pair.server == p
		}
	}
	if lost > 0 || received && sent || !p.active {
		p.undecided = 0
	} else if p.undecided++; p.faulty() && p.undecided > lapse {
		p.closeFault(v1alpha1.MonitorUnknown)
	}
	if answered+lost == 0 {
		return
	}
	p.lastEvidence, p.answeredSinceOpen = round, p.answeredSinceOpen || answered > 0
	p.status.Probes, p.status.Lost = p.status.Probes+uint64(answered+lost), p.status.Lost+uint64(lost)
	if received && sent {
		p.lastGood = round
	}
	if !failing {
		p.failingSince = 0
	} else if p.failingSince == 0 {
		p.failingSince = round
	}
	if lost > 0 {
		p.lastLoss, p.clean = round, max(p.clean-lossPenalty*lost, 0)
	} else if received && sent {
		p.clean++
	}
	if p.faulty() && p.clean >= p.holdOff(round) {
		p.closeFault(v1alpha1.MonitorHealthy)
	}
}

func (p *port) holdOff(round int) int {
	p.faults = slices.DeleteFunc(p.faults, func(opened int) bool { return round-opened > day })
	return holdOff << min(max(len(p.faults)-1, 0), maxDoublings)
}

// newFault describes what the port has lost in some rounds. A diagnosis knows only where that was.
func (p *port) newFault(located diagnose.Finding, rounds int) *Fault {
	fault := &Fault{Finding: diagnose.Finding{
		Kind: v1alpha1.FindingPortFault, Confirmed: true, Transport: p.transport,
		Ports: []v1alpha1.PortRef{p.ref}, Nodes: []string{p.ref.Node}, Peers: located.Peers,
	}}
	if located.Cause == cause.PacketLoss {
		fault.Cause = located.Cause
	}
	if located.Kind == v1alpha1.FindingNodeFault {
		fault.Kind, fault.Ports, fault.Of = located.Kind, located.Ports, len(p.node.ports)
	}
	fault.count(p.pairs, p.pool.mesh.round, rounds, func(pair *pair) bool { return !pair.other(p).faulty() })
	return fault
}

// count sums up those pairs that count, from their first loss within some rounds.
func (f *Fault) count(pairs []*pair, round, rounds int, counts func(*pair) bool) {
	pairs = slices.DeleteFunc(slices.Clone(pairs), func(p *pair) bool { return !counts(p) })
	for back := min(rounds, window) - 1; back >= 0; back-- {
		for _, pair := range pairs {
			for _, s := range pair.at(round - back) {
				f.Probes, f.Lost = f.Probes+s.probes(), f.Lost+int(s.lost)
			}
		}
		if f.Span += monitorapi.Round; f.Lost == 0 {
			f.Probes, f.Span = 0, 0
		}
	}
}

func (p *port) openFault(fault *Fault) {
	p.faults, p.clean = append(p.faults, p.pool.mesh.round), 0
	p.setState(v1alpha1.MonitorFaulty)
	p.status.Fault = fault
}

// closeFault forgets the port's losses, which would count against it and its peers again.
func (p *port) closeFault(state v1alpha1.MonitorState) {
	for _, pair := range p.pairs {
		pair.samples = [window][sizes]sample{}
	}
	p.failingSince, p.named = 0, 0
	p.setState(state)
}
