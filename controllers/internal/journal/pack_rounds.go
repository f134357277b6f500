package journal

import (
	"errors"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

// packedRound is a round as it is stored.
type packedRound []packedPair

// packedPair gives each end's index among the plan's ports as a difference from that of the pair two before.
// Plans are regular, but for the ends taking turns, so the differences repeat and compress well.
type packedPair struct {
	A         int  `json:"a"`
	B         int  `json:"b"`
	SpeedOnly bool `json:"speedOnly,omitempty"`
}

func packRounds(ports []plan.Port, rounds ...plan.Round) []packedRound {
	index := make(map[v1alpha1.PortRef]int, len(ports))
	for i := range ports {
		index[ports[i].PortRef] = i
	}
	packed := make([]packedRound, len(rounds))
	for i, round := range rounds {
		var earlier [2]struct{ a, b int }
		for n, pair := range round {
			a, b, last := index[pair.A.PortRef], index[pair.B.PortRef], &earlier[n%2]
			packed[i] = append(packed[i], packedPair{a - last.a, b - last.b, pair.SpeedOnly})
			last.a, last.b = a, b
		}
	}
	return packed
}

func unpackRounds(ports []plan.Port, packed []packedRound) ([]plan.Round, error) {
	rounds := make([]plan.Round, len(packed))
	for i, round := range packed {
		rounds[i] = make(plan.Round, len(round))
		var earlier [2]struct{ a, b int }
		for n, pair := range round {
			last := &earlier[n%2]
			a, b := last.a+pair.A, last.b+pair.B
			if last.a, last.b = a, b; min(a, b) < 0 || max(a, b) >= len(ports) {
				return nil, errors.New("a pair names a port that is not in the plan")
			}
			rounds[i][n] = plan.Pair{A: ports[a], B: ports[b], SpeedOnly: pair.SpeedOnly}
		}
	}
	return rounds, nil
}
