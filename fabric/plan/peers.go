package plan

import (
	"cmp"
	"slices"
)

// shortlist is how many partners are weighed for each pair, which keeps the work in proportion to the pairs.
const shortlist = 8

// peerSelector chooses partners where not every port will do. The partners stand in a circle, group by
// group, and each subject looks across it for one that has had few pairings.
type peerSelector struct {
	subjects, circle []*candidate
	// arcs holds each group's place in the circle.
	arcs   map[string]arc
	paired map[[2]*candidate]bool
	peers  int
	// quota is the most pairings that a partner is given for the sake of crossing groups. Without
	// it, one lone node beside a large group would meet all of that group, a round at a time.
	quota int
}

type candidate struct {
	Port

	pairings int
	// credit counts the pairings with partners, which are those that a subject needs.
	credit int
}

type arc struct{ start, length int }

func newPeerSelector(ports []Port, peers int) *peerSelector {
	d := &peerSelector{arcs: map[string]arc{}, paired: map[[2]*candidate]bool{}}
	byGroup := func(a, b Port) int { return cmp.Compare(a.Group, b.Group) }
	for _, port := range slices.SortedStableFunc(slices.Values(ports), byGroup) {
		e := &candidate{Port: port}
		if port.Role != PartnerOnly {
			d.subjects = append(d.subjects, e)
		}
		if port.Role != SubjectOnly {
			length := d.arcs[port.Group].length
			d.arcs[port.Group] = arc{len(d.circle) - length, length + 1}
			d.circle = append(d.circle, e)
		}
	}
	d.peers = min(peers, len(d.circle))
	d.quota = 2 * d.peers * (1 + (len(d.subjects)-1)/max(1, len(d.circle)))
	return d
}

func (d *peerSelector) pairs(yield func(Pair) bool) {
	for turn := range d.peers {
		for i, subject := range d.subjects {
			if subject.credit > turn {
				continue
			}
			partner := d.choose(subject, i+len(d.circle)/2, turn)
			if partner == nil {
				continue
			}
			d.recordPairing(subject, partner)
			d.recordPairing(partner, subject)
			if !yield(inTurn(i, subject.Port, partner.Port)) {
				return
			}
		}
	}
}

func (d *peerSelector) recordPairing(e, other *candidate) {
	d.paired[[2]*candidate{e, other}] = true
	e.pairings++
	if other.Role != SubjectOnly {
		e.credit++
	}
}

// choose finds subject a new partner near the position across from it, in another group if it can.
func (d *peerSelector) choose(subject *candidate, across, turn int) *candidate {
	own := d.arcs[subject.Group]
	others := arc{own.start + own.length, len(d.circle) - own.length}
	outside := d.leastPaired(subject, others, across-others.start+turn)
	if outside != nil && outside.pairings < d.quota {
		return outside
	}
	return cmp.Or(d.leastPaired(subject, own, across-own.start+turn), outside)
}

// leastPaired weighs the first few of within that subject has not been paired with, beginning at an offset into it.
func (d *peerSelector) leastPaired(subject *candidate, within arc, offset int) *candidate {
	var best *candidate
	for step, weighed := 0, 0; step < within.length && weighed < shortlist; step++ {
		position := ((offset+step)%within.length + within.length) % within.length
		other := d.circle[(within.start+position)%len(d.circle)]
		if other == subject || d.paired[[2]*candidate{subject, other}] {
			continue
		}
		if weighed++; best == nil || other.pairings < best.pairings {
			best = other
		}
	}
	return best
}
