package diagnose

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

// MaxRetests is the most rounds that Retest adds to a plan.
const MaxRetests = 10

// candidates is how many partners are considered for a port, which keeps the work in proportion to the ports.
const candidates = 2 * MaxRetests

// Retest chooses the next extra round among ports, once the plan and all earlier retests have been
// diagnosed. Each of the round's results must carry the returned number in its Retest field. The
// round is empty when there is nothing more to learn. The same results always give the same round.
func (d *Diagnosis) Retest(ports []plan.Port) (plan.Round, int32) {
	if d.retests >= MaxRetests {
		return nil, 0
	}
	m := &matchmaker{Diagnosis: d, free: map[v1alpha1.PortRef]plan.Port{}, reference: map[int32][]*vertex{}}
	for _, port := range ports {
		m.free[port.PortRef] = port
	}
	m.findReferences()
	for _, g := range []*graph{d.failing, d.slow} {
		m.replayPaths(g)
		m.pairCastaways(g)
		m.pairSuspects(g)
	}
	if len(m.round) == 0 {
		return nil, 0
	}
	return m.round, d.retests + 1
}

// matchmaker fills one round.
type matchmaker struct {
	*Diagnosis

	round plan.Round
	// free holds the ports that are not in the round yet.
	free map[v1alpha1.PortRef]plan.Port
	// reference holds each rail's known-good ports, the best first.
	reference map[int32][]*vertex
}

func (m *matchmaker) pair(a, b *vertex) bool {
	first, firstFree := m.free[a.PortRef]
	second, secondFree := m.free[b.PortRef]
	if !firstFree || !secondFree || a.index == b.index {
		return false
	}
	delete(m.free, a.PortRef)
	delete(m.free, b.PortRef)
	m.round = append(m.round, plan.Pair{A: first, B: second})
	return true
}

func (m *matchmaker) findReferences() {
	// A port's rank is the number of reasons to doubt it.
	var ranks [5][]*vertex
	for i := range m.failing.vertices {
		v, slow := &m.failing.vertices[i], &m.slow.vertices[i]
		if v.friends == 0 || v.fault != nil || slow.fault != nil {
			continue
		}
		rank := 0
		for _, doubt := range []bool{!v.ashore(), !slow.ashore(), v.troubled() > 0, slow.troubled() > 0} {
			if doubt {
				rank++
			}
		}
		ranks[rank] = append(ranks[rank], v)
	}
	for _, v := range slices.Concat(ranks[:]...) {
		if port, ok := m.free[v.PortRef]; ok {
			m.reference[port.Rail] = append(m.reference[port.Rail], v)
		}
	}
}

// troubled counts the partners with which v has trouble that no port or partition explains.
func (v *vertex) troubled() int {
	partners := 0
	for _, e := range v.edges {
		if e.unsettled() {
			partners++
		}
	}
	return partners
}

func (e *edge) unsettled() bool {
	return e.open() || e.fault != nil && e.fault.kind == v1alpha1.FindingPathFault
}

// replayPaths repeats bad meetings between ports that work, to tell a bad path from a mishap.
func (m *matchmaker) replayPaths(g *graph) {
	for _, e := range g.edges {
		wanted := 1 + confirmations
		if e.good() > 0 && e.bad > 1 {
			wanted *= 2
		}
		if e.unsettled() && e.retested.met < wanted-1 && e.a.friends > 0 && e.b.friends > 0 {
			m.pair(e.a, e.b)
		}
	}
}

func (v *vertex) meetings(other *vertex) int {
	for _, e := range v.edges {
		if e.other(v).index == other.index {
			return e.met
		}
	}
	return 0
}

// pairSuspects gives each port that is neither convicted nor cleared a known-good partner.
func (m *matchmaker) pairSuspects(g *graph) {
	for i := range g.vertices {
		v := &g.vertices[i]
		port, free := m.free[v.PortRef]
		if !free || !v.suspect() {
			continue
		}
		references := m.reference[port.Rail]
		var best *vertex
		for _, other := range references[:min(len(references), candidates)] {
			if _, free := m.free[other.PortRef]; !free || other.index == v.index || v.atOddsWith(other) {
				continue
			}
			if best == nil || v.meetings(other) < v.meetings(best) {
				best = other
			}
		}
		if best != nil && m.pair(v, best) {
			m.reference[port.Rail] = withdraw(references, slices.Index(references, best))
		}
	}
}

// withdraw removes list[i] in time that grows with i, not with the list.
func withdraw(list []*vertex, i int) []*vertex {
	copy(list[1:], list[:i])
	return list[1:]
}

func (v *vertex) suspect() bool {
	if v.fault != nil {
		return !v.fault.confirmed
	}
	var others tally
	bad := false
	for _, e := range v.edges {
		bad = bad || e.bad > 0
		if e.fault == nil && e.bad == 0 {
			others.add(e.retested)
		}
	}
	// A port whose only partners were at fault has yet to show that it works.
	return bad && v.friends == 0 || others.met < confirmations*v.troubled()
}

// atOddsWith reports whether v and other share a path in doubt, which would tell nothing about v.
func (v *vertex) atOddsWith(other *vertex) bool {
	return v.friends > 0 && slices.ContainsFunc(v.edges, func(e *edge) bool { return e.unsettled() && e.other(v).index == other.index })
}
