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
	s := &peerSelector{arcs: map[string]arc{}, paired: map[[2]*candidate]bool{}}
	byGroup := func(a, b Port) int { return cmp.Compare(a.Group, b.Group) }
	for _, port := range slices.SortedStableFunc(slices.Values(ports), byGroup) {
		next := &candidate{Port: port}
		if port.Role != PartnerOnly {
			s.subjects = append(s.subjects, next)
		}
		if port.Role != SubjectOnly {
			length := s.arcs[port.Group].length
			s.arcs[port.Group] = arc{len(s.circle) - length, length + 1}
			s.circle = append(s.circle, next)
		}
	}
	s.peers = min(peers, len(s.circle))
	s.quota = 2 * s.peers * (1 + (len(s.subjects)-1)/max(1, len(s.circle)))
	return s
}

func (s *peerSelector) pairs(yield func(Pair) bool) {
	for turn := range s.peers {
		for i, subject := range s.subjects {
			if subject.credit > turn {
				continue
			}
			partner := s.choose(subject, i+len(s.circle)/2, turn)
			if partner == nil {
				continue
			}
			s.recordPairing(subject, partner)
			s.recordPairing(partner, subject)
			if !yield(inTurn(i, subject.Port, partner.Port)) {
				return
			}
		}
	}
}

func (s *peerSelector) recordPairing(own, other *candidate) {
	s.paired[[2]*candidate{own, other}] = true
	own.pairings++
	if other.Role != SubjectOnly {
		own.credit++
	}
}

// choose finds subject a new partner near the position across from it, in another group if it can.
func (s *peerSelector) choose(subject *candidate, across, turn int) *candidate {
	own := s.arcs[subject.Group]
	others := arc{own.start + own.length, len(s.circle) - own.length}
	outside := s.leastPaired(subject, others, across-others.start+turn)
	if outside != nil && outside.pairings < s.quota {
		return outside
	}
	return cmp.Or(s.leastPaired(subject, own, across-own.start+turn), outside)
}

// leastPaired weighs the first few of within that subject has not been paired with, beginning at an offset into it.
func (s *peerSelector) leastPaired(subject *candidate, within arc, offset int) *candidate {
	var best *candidate
	for step, weighed := 0, 0; step < within.length && weighed < shortlist; step++ {
		position := ((offset+step)%within.length + within.length) % within.length
		other := s.circle[(within.start+position)%len(s.circle)]
		if other == subject || s.paired[[2]*candidate{subject, other}] {
			continue
		}
		if weighed++; best == nil || other.pairings < best.pairings {
			best = other
		}
	}
	return best
}
