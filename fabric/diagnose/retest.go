package diagnose

import (
	"cmp"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

// MaxRetests is the most rounds that Retest adds to a plan.
const MaxRetests = 10

const (
	// shortlist is how many partners are considered for a port, which keeps the work in proportion to the ports.
	shortlist = 24
	// retestsWithoutReference is how often ports try each other while none on their rail is known to be good.
	retestsWithoutReference = 2
)

// Retest chooses the next extra round among ports, once the plan and all earlier retests have been
// diagnosed. Each of the round's results must carry the returned number in its Retest field. The
// round is empty when there is nothing more to learn. The same results always give the same round.
func (d *Diagnosis) Retest(ports []plan.Port) (plan.Round, int32) {
	done := d.fabric.retests
	if d.gpu != nil {
		done = max(done, d.gpu.retests)
	}
	if done >= MaxRetests {
		return nil, 0
	}
	round := d.fabric.retest(ports)
	if d.gpu != nil {
		round = append(round, d.gpu.retest(onOtherRails(ports, round))...)
	}
	if len(round) == 0 {
		return nil, 0
	}
	return round, done + 1
}

func (f *fabric) retest(ports []plan.Port) plan.Round {
	r := &retestPlanner{fabric: f, free: map[v1alpha1.PortRef]plan.Port{}, references: map[int32][]*port{}, room: map[int32]int{}, used: map[int32]bool{}}
	for _, p := range ports {
		r.free[p.PortRef] = p
	}
	for _, p := range f.ports {
		if p.setup != nil {
			delete(r.free, p.PortRef)
		}
	}
	r.findReferences()
	for rail, ports := range f.rails {
		r.room[rail] = len(ports)
		if f.contended[rail] {
			r.room[rail] = max(2, len(ports)/8)
		}
	}
	for _, s := range f.suspects {
		switch {
		case s.solo:
			if !r.used[s.port.rail] && r.pairWithReference(s.port) {
				r.room[s.port.rail] = 0
			}
		case s.peer != nil:
			r.pair(s.port, s.peer)
		case len(s.alike) == 0 || !r.pairWithAny(s.port, s.alike):
			if s.wantsReference {
				r.pairWithReference(s.port)
			}
		}
	}
	r.pairUnproven()
	return r.round
}

// onOtherRails returns the ports on the rails that round leaves alone. It may need its own to be quiet.
func onOtherRails(ports []plan.Port, round plan.Round) []plan.Port {
	used := map[int32]bool{}
	for _, pair := range round {
		used[pair.A.Rail], used[pair.B.Rail] = true, true
	}
	return filter(ports, func(p plan.Port) bool { return !used[p.Rail] })
}

// retestPlanner fills one round.
type retestPlanner struct {
	*fabric

	round plan.Round
	// free holds the ports that are not in the round yet.
	free map[v1alpha1.PortRef]plan.Port
	// references holds each rail's ports that are known to be good.
	references map[int32][]*port
	// room is how many more pairs each rail may have. Few run at a time on a contended one, so that
	// each shows what its own ports can do.
	room map[int32]int
	used map[int32]bool
}

func (r *retestPlanner) isFree(p *port) bool {
	_, free := r.free[p.PortRef]
	return free
}

func (r *retestPlanner) pair(a, b *port) bool {
	if r.room[a.rail] == 0 || !r.isFree(a) || !r.isFree(b) || a.node == b.node {
		return false
	}
	r.round = append(r.round, plan.Pair{A: r.free[a.PortRef], B: r.free[b.PortRef], SpeedOnly: r.onlySpeedUnproven(a) && r.onlySpeedUnproven(b)})
	r.room[a.rail]--
	r.used[a.rail] = true
	delete(r.free, a.PortRef)
	delete(r.free, b.PortRef)
	return true
}

// onlySpeedUnproven reports a port that has shown that it works, so that only the tests that fill the link can tell more.
func (r *retestPlanner) onlySpeedUnproven(p *port) bool {
	if p.fault != nil {
		return r.lineRate && !p.fault.failing() && p.proof.timed && !p.proof.fast()
	}
	// A partner's failures with a blamed port are no reason to doubt it.
	inconclusive := func(t *trial) bool {
		return t.fault == nil && slices.ContainsFunc(t.runs, func(r *run) bool { return r.failed || r.traffic != v1alpha1.TrafficLineRate && shortOfTarget.in(r) }) ||
			t.fault != nil && t.fault.kind == v1alpha1.FindingPathFault
	}
	return r.lineRate && p.proof.large && !p.proof.busy && !slices.ContainsFunc(p.trials, inconclusive)
}

func (r *retestPlanner) pairWithAny(p *port, others []*port) bool {
	return slices.ContainsFunc(others, func(other *port) bool { return r.pair(p, other) })
}

// proven reports whether p has shown all that the test can show of it.
func (r *retestPlanner) proven(p *port) bool {
	if r.lineRate && (p.proof.timed || !p.proof.busy) {
		return p.proof.fast() && p.proof.inFull
	}
	return r.workedOnce(failing, p) && (r.lineRate || p.proof.busy || r.workedOnce(shortOfTarget, p))
}

func (r *retestPlanner) findReferences() {
	for _, p := range r.ports {
		if planned, free := r.free[p.PortRef]; free && p.fault == nil && r.proven(p) {
			r.references[planned.Rail] = append(r.references[planned.Rail], p)
		}
	}
}

// pairWithReference gives p the best of a few good ports. They start at another place each time, so
// that over the rounds it meets ports behind many switches.
func (r *retestPlanner) pairWithReference(p *port) bool {
	planned, free := r.free[p.PortRef]
	references := r.references[planned.Rail]
	if !free || len(references) == 0 {
		return false
	}
	start := int(uint32(p.index+1) * uint32(2*r.retests+1) * 2654435761 >> 8)
	var candidates []*port
	for i := range min(len(references), shortlist) {
		if other := references[(start+i)%len(references)]; r.isFree(other) && other.node != p.node && p.learnsFrom(other) {
			candidates = append(candidates, other)
		}
	}
	if len(candidates) == 0 {
		return false
	}
	return r.pair(p, slices.MinFunc(candidates, func(a, b *port) int { return cmp.Compare(r.drawbacks(p, a), r.drawbacks(p, b)) }))
}

// learnsFrom reports whether a trial with other could show anything new of p.
func (p *port) learnsFrom(other *port) bool {
	return !p.limitedBy(other) || !p.proof.fast() || p.suspected || p.fault != nil
}

// drawbacks ranks a partner for p. The lowest tells the most about p.
func (r *retestPlanner) drawbacks(p, other *port) int {
	rank := p.trialsWith(other)
	for _, drawback := range []struct {
		has    bool
		weight int
	}{
		{other.proof.busy, 4 * MaxRetests},
		{p.limitedBy(other), 2 * MaxRetests},
		{other.suspected, 2},
		{p.group != "" && p.group == other.group, 1},
	} {
		if drawback.has {
			rank += drawback.weight
		}
	}
	return rank
}

func (p *port) trialsWith(other *port) int {
	return len(filter(p.trials, func(t *trial) bool { return t.other(p) == other }))
}

func (p *port) retestCount() int {
	return len(filter(p.trials, func(t *trial) bool { return t.retest > 0 }))
}

// pairUnproven gives a good partner to each port that has yet to show that it works, as its own were
// bad, busy or slower. Where there is none, such ports try each other.
func (r *retestPlanner) pairUnproven() {
	unproven := filter(r.ports, func(p *port) bool {
		spare := p.partner && p.inLoopback()
		return r.isFree(p) && p.fault == nil && (!r.proven(p) && !spare || p.lacksComparison())
	})
	slices.SortStableFunc(unproven, func(a, b *port) int { return cmp.Compare(a.retestCount(), b.retestCount()) })
	waiting := map[int32][]*port{}
	for _, p := range unproven {
		rail := r.free[p.PortRef].Rail
		// A port that no retest could measure is left alone after a few.
		if !r.isFree(p) || !p.proof.timed && p.retestCount() > retestsWithoutReference || !p.lacksComparison() && r.pairWithReference(p) || p.retestCount() >= retestsWithoutReference {
			continue
		}
		nearest := waiting[rail][max(0, len(waiting[rail])-shortlist):]
		untriedPeers := filter(nearest, func(other *port) bool { return p.trialsWith(other) == 0 && p.learnsFrom(other) && other.learnsFrom(p) })
		slices.Reverse(untriedPeers)
		if !r.pairWithAny(p, untriedPeers) {
			waiting[rail] = append(waiting[rail], p)
		}
	}
}

func (p *port) inLoopback() bool {
	return !slices.ContainsFunc(p.trials, func(t *trial) bool { return !t.loopback() })
}

// lacksComparison reports a partner that has no link rate to be held to, and has run only with ports
// under test. If those are slow, nothing else would show it.
func (p *port) lacksComparison() bool {
	return p.partner && p.capacity == 0 && p.proof.reached &&
		!slices.ContainsFunc(p.trials, func(t *trial) bool { return !t.loopback() && t.other(p).partner })
}
