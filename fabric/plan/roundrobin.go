package plan

import "iter"

// roundRobin yields the pairs of the first rounds of a round robin, enough to give each port peers partners.
//
// It is the circle method. An odd number of ports are in a circle, and in round r the ports at equal
// distances on either side of position r are paired. The port in position r is paired with the one left out of the circle,
// if there is one, and otherwise has no partner. Any two successive rounds link all the ports, so from two
// peers on a fabric that is cut in two cannot pass.
func roundRobin(ports []Port, peers int) iter.Seq[Pair] {
	return func(yield func(Pair) bool) {
		positions := (len(ports) - 1) | 1
		odd := positions == len(ports)
		full := min(peers, len(ports)-1)
		rounds := full
		if odd {
			rounds++ // for those left out once, which are in the positions below full
		}
		for r := range rounds {
			if !odd && !yield(Pair{A: ports[r], B: ports[positions]}) {
				return
			}
			for distance := 1; distance <= positions/2; distance++ {
				a, b := (r+distance)%positions, (r-distance+positions)%positions
				if (r < full || min(a, b) < full) && !yield(inTurn(distance, ports[a], ports[b])) {
					return
				}
			}
		}
	}
}
