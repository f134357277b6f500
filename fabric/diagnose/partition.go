package diagnose

import (
	"cmp"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// joins reports whether t shows that its ports work with each other. For two that fail with all
// others, a large run each way is enough, as background loss may have failed the rest.
func (l *locator) joins(t *trial) bool {
	large := l.records[t.index].large
	return l.grades[t.index] == clean ||
		l.isolated[t.a.index] && l.isolated[t.b.index] && large[0].bad < large[0].total && large[1].bad < large[1].total
}

// components returns the sets of ports that some trials among them join.
func (l *locator) components(ports []*port, joins func(*trial) bool) [][]*port {
	var all [][]*port
	left := make([]bool, len(l.ports))
	for _, p := range ports {
		left[p.index] = true
	}
	for _, p := range ports {
		if !left[p.index] {
			continue
		}
		left[p.index] = false
		component := []*port{p}
		for next := 0; next < len(component); next++ {
			for _, t := range component[next].trials {
				if peer := t.other(component[next]); left[peer.index] && joins(t) {
					left[peer.index] = false
					component = append(component, peer)
				}
			}
		}
		all = append(all, sortedPorts(component))
	}
	return all
}

// isolateUnreachable marks the ports that no large message joins to most of their rail. Those behind
// one bad switch have good trials too, with each other.
func (l *locator) isolateUnreachable() {
	carried := func(t *trial) bool {
		large := l.records[t.index].large[0].plus(l.records[t.index].large[1])
		return large.bad < large.total
	}
	for _, ports := range l.rails {
		components := l.components(ports, carried)
		main := slices.MaxFunc(components, func(a, b []*port) int { return cmp.Compare(len(a), len(b)) })
		if 2*len(main) < len(ports) {
			continue
		}
		inMain := setOf(main)
		for _, component := range filter(components, func(c []*port) bool { return len(c) > 1 && c[0] != main[0] }) {
			failed := filter(trialsOf(component), func(t *trial) bool { return l.open(t) && (inMain[t.a] || inMain[t.b]) })
			for _, p := range component {
				l.isolated[p.index] = l.isolated[p.index] || len(failed) > 1
			}
		}
	}
}

// topologyGroups returns the ports of each topology group on each rail.
func (f *fabric) topologyGroups() [][]*port {
	type place struct {
		group string
		rail  int32
	}
	labelled := filter(f.ports, func(p *port) bool { return p.group != "" })
	return groupBy(labelled, func(p *port) place { return place{p.group, p.rail} })
}

// blameGroups finds the topology groups, and the sets of ports that work among themselves, whose
// trials with the rest go badly. The smallest go first: of two that cannot reach each other, only that is named.
func (l *locator) blameGroups() {
	bySize := func(groups [][]*port) [][]*port {
		slices.SortStableFunc(groups, func(a, b []*port) int { return cmp.Compare(len(a), len(b)) })
		return groups
	}
	labelled := bySize(l.topologyGroups())
	for _, ports := range labelled {
		l.blameGroup(ports, logOf(len(labelled)))
	}
	for _, ports := range bySize(l.components(l.ports, l.joins)) {
		// The results themselves chose these ports, from among all the sets that trials join.
		const neighbouringSets = 8
		l.blameGroup(ports, logOf(len(l.ports))+float64(len(ports)-1)*logOf(neighbouringSets))
	}
}

func (l *locator) blameGroup(ports []*port, alternatives float64) {
	ports = filter(ports, func(p *port) bool { return p.fault == nil })
	if len(ports) < 2 || 2*len(ports) > len(l.rails[ports[0].rail]) {
		return
	}
	members := setOf(ports)
	group := part{kind: v1alpha1.FindingPartition, rail: ports[0].rail, trials: trialsOf(ports), inside: func(p *port) bool { return members[p] }, alternativesInPool: alternatives, alternativesOnRail: alternatives}
	// One port must not account for the group's trouble, nor may any get through.
	var stopped []*port
	for _, p := range ports {
		var crossing tally
		for _, t := range p.trials {
			if l.admits(group, t) {
				if crossing.total++; l.grades[t.index] == mostlyBad {
					crossing.bad++
				}
			}
		}
		if crossing.atLeast(0.6) {
			stopped = append(stopped, p)
		} else if crossing.total > 0 {
			return
		}
	}
	if len(nodeNames(stopped)) < 2 {
		return
	}
	if e := l.weigh(group); e.names() && (!l.soloRails[group.rail] && !l.congested[group.rail] || l.accountsForContention(ports)) {
		l.blame(&fault{kind: v1alpha1.FindingPartition, ports: ports, peers: e.peers, confirmed: e.confirms(), located: true})
	}
}

// accountsForContention reports whether the rest of a group's rail is fast. The trials of a group
// share its uplinks, so where others are slow too, they say less than their number.
func (l *locator) accountsForContention(group []*port) bool {
	var rest tally
	members := setOf(group)
	for _, t := range l.railTrials[group[0].rail] {
		if t.fault == nil && t.retest == 0 && !members[t.a] && !members[t.b] {
			seen := l.observe(shortOfTarget, t)
			rest = rest.plus(seen.both())
		}
	}
	return !rest.atLeast(contendedShare)
}

// regroup turns the faults of ports that work with each other into a partition: what they share is
// the way to the rest. Ports that are likely to be blamed next are taken along.
func (l *locator) regroup() {
	blamed := func(p *port) bool {
		return p.fault != nil && p.fault.located && p.fault.failing() == (l.symptom == failing)
	}
	candidates := filter(l.ports, func(p *port) bool {
		e := l.evidence[p]
		if l.soloRails[p.rail] {
			// Its one clean retest may be the very one with a blamed port.
			return blamed(p) || p.fault == nil && len(e.peers) > 0 && e.retests.total-e.retests.bad <= 1
		}
		return blamed(p) || p.fault == nil && !l.congested[p.rail] && (l.isolated[p.index] || e.odds > 0)
	})
	for _, ports := range l.components(candidates, l.joins) {
		if len(ports) < 2 || !slices.ContainsFunc(ports, blamed) || !l.workTogether(ports) {
			continue
		}
		var parts []*fault
		for _, p := range ports {
			if p.fault == nil {
				l.blame(&fault{kind: v1alpha1.FindingPartition, ports: []*port{p}, located: true})
			}
			parts = append(parts, p.fault)
		}
		group := l.merge(v1alpha1.FindingPartition, parts)
		// Even with the rail to themselves, the flows of a leaf with few uplinks may collide every time.
		group.confirmed = group.confirmed && (!l.soloRails[ports[0].rail] || l.accountsForContention(ports))
	}
}

// workTogether reports whether most trials among ports were clean. Two faulty ports may have one by chance.
func (l *locator) workTogether(ports []*port) bool {
	members := setOf(ports)
	var among tally
	for _, t := range trialsOf(ports) {
		if members[t.a] && members[t.b] && l.grades[t.index] != unobserved {
			if among.total++; l.grades[t.index] == mostlyBad && !l.joins(t) {
				among.bad++
			}
		}
	}
	return !among.atLeast(0.6)
}
