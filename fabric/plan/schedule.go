package plan

import (
	"iter"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// Schedule puts each pair in the first round that has both of its ports free. A pair that comes
// again, either way round, is dropped. It stops at once if tests in each direction exceed MaxResults.
func Schedule(pairs iter.Seq[Pair], tests int) ([]Round, error) {
	busy := map[v1alpha1.PortRef]*busyRounds{}
	roundsOf := func(port Port) *busyRounds {
		if busy[port.PortRef] == nil {
			busy[port.PortRef] = &busyRounds{taken: map[int]bool{}}
		}
		return busy[port.PortRef]
	}
	var rounds []Round
	booked, results := map[[2]*busyRounds]bool{}, 0
	for pair := range pairs {
		a, b := roundsOf(pair.A), roundsOf(pair.B)
		if booked[[2]*busyRounds{a, b}] || booked[[2]*busyRounds{b, a}] {
			continue
		}
		booked[[2]*busyRounds{a, b}] = true
		if results += len(pair.Directions()) * tests; results > MaxResults {
			return nil, ErrTooLarge
		}
		round := max(a.firstFree, b.firstFree)
		for a.taken[round] || b.taken[round] {
			round++
		}
		a.take(round)
		b.take(round)
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], pair)
	}
	return rounds, nil
}

// busyRounds holds the rounds that one port is in.
type busyRounds struct {
	taken     map[int]bool
	firstFree int
}

func (b *busyRounds) take(round int) {
	b.taken[round] = true
	for b.taken[b.firstFree] {
		b.firstFree++
	}
}
