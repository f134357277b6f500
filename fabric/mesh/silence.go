package mesh

import (
	"cmp"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/internal/cause"
)

const (
	// silenceDepth is the most rounds that a diagnosis of silence looks back. It has room for a suspect to try others like it.
	silenceDepth = 12
	// A port must be named this many times in a row, and for longer if its whole node is, which may be shutting down.
	portNamed, nodeNamed = 2, 4
	// leastGroup is how many ports must fall silent together for that to be no chance.
	leastGroup = 3
	// warmUp is how long a switch port may take to forward after its link has come up.
	warmUp = minute * 3 / 2
)

// locateSilence looks for flows that have stopped. It takes only the rounds since they did, as those
// before would make a dead port look like one that fails at times.
func (in *pool) locateSilence() {
	suspects, worthLocating := in.failingPorts()
	named := map[*port]int{}
	defer func() {
		for _, p := range in.ports {
			if p.lastEvidence == in.mesh.round {
				p.named = named[p]
			}
		}
	}()
	if !worthLocating {
		return
	}
	d := locate(in.silenceTrials(suspects))
	for _, f := range d.Findings {
		if !blamesPorts(f) {
			in.noteSilence(f)
			continue
		}
		for _, ref := range f.Ports {
			p := in.port(ref)
			named[p] = p.named + 1
			lasted := named[p] >= portNamed && (f.Kind != v1alpha1.FindingNodeFault || named[p] >= nodeNamed)
			if f.Confirmed && lasted && !in.silentAround(p) && (p.answeredSinceOpen || in.mesh.round-p.openSince > warmUp) {
				p.blameSilence(f)
			}
		}
	}
	if len(suspects) > 0 {
		in.retest(d, 1)
	}
}

// failingPorts returns the ports that have a failing flow, the worst first. They are not worth locating if those may be separate losses.
func (in *pool) failingPorts() (ports []*port, worthLocating bool) {
	round, failing := in.mesh.round, map[*port]int{}
	for _, p := range in.ports {
		if p.failingSince == 0 || p.faulty() {
			continue
		}
		// Within a silent rail or pool there is no suspect, and only whether it goes on to find out.
		if slices.ContainsFunc(in.wide, func(w *wideFault) bool { return w.open && w.stopsAll(p, round-1) }) {
			worthLocating = true
			continue
		}
		for _, pair := range p.pairs {
			now, before := pair.at(round), pair.at(round-1)
			for size := range sizes {
				if pair.open() && now[size].failing {
					failing[p]++
					worthLocating = worthLocating || failing[p] > sizes || before[size].failing && now[size].silent()
				}
			}
		}
		// Large packets that are dropped one way stop only one flow of a pair.
		worthLocating = worthLocating || failing[p] > 1 && failing[p] >= len(p.pairs)/2
		ports = append(ports, p)
	}
	slices.SortStableFunc(ports, func(a, b *port) int { return cmp.Compare(failing[b], failing[a]) })
	return ports[:min(len(ports), maxSuspects)], worthLocating
}

func (in *pool) silenceTrials(suspects []*port) []trial {
	round := in.mesh.round
	depths, deepest := map[*port]int{}, 1
	for _, p := range suspects {
		depths[p] = min(round-p.failingSince+1, silenceDepth)
		deepest = max(deepest, depths[p])
	}
	background := in.backgroundDepth(deepest)
	trials := make([]trial, 0, len(in.pairs))
	for _, pair := range in.pairs {
		if !pair.open() {
			continue
		}
		depth := background
		if pair.client.failingSince > 0 || pair.server.failingSince > 0 {
			depth = max(depths[pair.client], depths[pair.server], 1)
		}
		for back := range depth {
			t := trial{pair: pair}
			for size, s := range pair.at(round - back) {
				if s.failing {
					t.outcomes[size] = v1alpha1.OutcomeFailed
				} else if s.answered > 0 {
					t.outcomes[size] = v1alpha1.OutcomePassed
				}
			}
			trials = append(trials, t)
		}
	}
	return trials
}

// A silence says which kinds of a port's flows had no answer at all in a round, from two peers or more.
type silence struct{ asClient, asServer [sizes]bool }

func (p *port) silence(round int) (found silence) {
	for size := range sizes {
		silentWithAll := func(asClient bool) bool {
			var peers []*port
			for _, pair := range p.pairs {
				switch s := pair.at(round)[size]; {
				case (pair.client == p) != asClient || pair.other(p).faulty():
				case s.answered > 0:
					return false
				case s.lost > 0 && !slices.Contains(peers, pair.other(p)):
					peers = append(peers, pair.other(p))
				}
			}
			return len(peers) > 1
		}
		found.asClient[size], found.asServer[size] = silentWithAll(true), silentWithAll(false)
	}
	return found
}

// blameSilence opens a fault, if the port is silent and does not merely lose many packets.
func (p *port) blameSilence(located diagnose.Finding) {
	round := p.pool.mesh.round
	found := p.silence(round)
	if found == (silence{}) {
		return
	}
	fault := p.newFault(located, round-p.failingSince+1)
	fault.Receiving, fault.Sending = found.asClient[full], found.asServer[full]
	switch {
	case !found.asClient[small] && !found.asServer[small]:
		fault.Cause = cause.LargePacketsDropped
	case !found.asServer[small] && !found.asServer[full]:
		fault.Role = v1alpha1.RoleClient
	case !found.asClient[small] && !found.asClient[full]:
		fault.Role = v1alpha1.RoleServer
	}
	p.openFault(fault)
	p.silencedWith(fault)
}

// silencedWith makes fault one of a group if several ports of the rail fell silent at the same moment. Each is
// of no use, but their cables have not all failed at once: they share a switch.
func (p *port) silencedWith(fault *Fault) {
	var group diagnose.Finding
	for _, other := range p.pool.ports {
		together := other.failingSince > 0 && max(other.failingSince-p.failingSince, p.failingSince-other.failingSince) <= 1
		if other.rail == p.rail && together && (other.faulty() || other.named > 0) {
			group.Ports, group.Nodes = append(group.Ports, other.ref), append(group.Nodes, other.ref.Node)
		}
	}
	if len(group.Ports) >= leastGroup && fault.Kind == v1alpha1.FindingPortFault {
		slices.Sort(group.Nodes)
		fault.Kind, fault.Rails, fault.Ports, fault.Nodes = v1alpha1.FindingPartition, []int32{p.rail}, group.Ports, group.Nodes
	}
}

// noteSilence takes in a finding that is not about single ports.
func (in *pool) noteSilence(f diagnose.Finding) {
	// A round may end with a loss by chance, and then the flow is not silent.
	silent, lossy := 0, 0
	for _, ref := range f.Ports {
		for _, pair := range in.port(ref).pairs {
			for _, s := range pair.at(in.mesh.round) {
				if s.silent() {
					silent++
				} else if s.lost > 0 {
					lossy++
				}
			}
		}
	}
	if silent <= lossy || f.Kind == v1alpha1.FindingInconclusive && f.Intermittent {
		return
	}
	if f.Cause != cause.LargePacketsDropped {
		f.Cause = ""
	}
	in.noteWideFault(f, true)
}
