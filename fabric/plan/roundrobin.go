package plan

import "iter"

// roundRobin yields the pairs of the first rounds of a round-robin tournament, enough to give each port peers partners.
//
// It is the circle method. An odd number of ports sit in a circle, and in round r the ports at equal
// distances on either side of seat r meet. The port in seat r meets the one left out of the circle,
// if there is one, and otherwise rests. Any two successive rounds link all the ports, so from two
// peers on a fabric that is cut in two cannot pass.
func roundRobin(ports []Port, peers int) iter.Seq[Pair] {
	return func(yield func(Pair) bool) {
		seats := (len(ports) - 1) | 1
		odd := seats == len(ports)
		full := min(peers, len(ports)-1)
		rounds := full
		if odd {
			rounds++ // for those who rested, who are in the seats below full
		}
		for r := range rounds {
			if !odd && !yield(Pair{A: ports[r], B: ports[seats]}) {
				return
			}
			for distance := 1; distance <= seats/2; distance++ {
				a, b := (r+distance)%seats, (r-distance+seats)%seats
				if (r < full || min(a, b) < full) && !yield(inTurn(distance, ports[a], ports[b])) {
					return
				}
			}
		}
	}
}
