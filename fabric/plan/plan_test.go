package plan

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func grid(nodes, rails int) []Port {
	var ports []Port
	for node := range nodes {
		for rail := range int32(rails) {
			ref := v1alpha1.PortRef{Node: fmt.Sprint("n", node), Device: fmt.Sprint("mlx5_", rail), Port: 1}
			ports = append(ports, Port{PortRef: ref, Rail: rail})
		}
	}
	return ports
}

func TestPlanSizes(t *testing.T) {
	for name, c := range map[string]struct{ nodes, rails, peers, rounds, pairs, runs int }{
		"no ports":           {0, 0, 3, 0, 0, 0},
		"lone node":          {1, 2, 3, 1, 2, 2},
		"two nodes":          {2, 1, 3, 1, 1, 2},
		"three nodes":        {3, 1, 3, 3, 3, 6},
		"one peer of three":  {3, 1, 1, 2, 2, 4},
		"all of 64 by 8":     {64, 8, AllPeers, 63, 16_128, 32_256},
		"three of 1000 by 8": {1000, 8, 3, 3, 12_000, 24_000},
	} {
		t.Run(name, func(t *testing.T) {
			rounds, err := Rounds(grid(c.nodes, c.rails), Options{Peers: c.peers, Tests: 1})
			if err != nil {
				t.Fatal(err)
			}
			all := slices.Concat(rounds...)
			if len(rounds) != c.rounds || len(all) != c.pairs || all.Runs() != c.runs {
				t.Errorf("%d rounds, %d pairs, %d runs; want %d, %d, %d", len(rounds), len(all), all.Runs(), c.rounds, c.pairs, c.runs)
			}
		})
	}
}

func TestPlanLimit(t *testing.T) {
	ports := grid(1000, 1)
	if _, err := Rounds(ports, Options{Peers: 50, Tests: 10}); err != nil {
		t.Errorf("exactly %d results: %v", MaxResults, err)
	}
	for _, peers := range []int{51, AllPeers} {
		if _, err := Rounds(ports, Options{Peers: peers, Tests: 10}); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%d peers: got %v, want ErrTooLarge", peers, err)
		}
	}
}

func TestPlanProperties(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		ports := slices.DeleteFunc(grid(1+random.IntN(24), 1+random.IntN(4)), func(Port) bool { return random.IntN(8) == 0 })
		opts := Options{Peers: 1 + random.IntN(1+random.IntN(26)), Tests: 1}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rounds, err := Rounds(ports, opts)
			if err != nil {
				t.Fatal(err)
			}
			if len(rounds) > opts.Peers+1 {
				t.Errorf("%d rounds for %d peers", len(rounds), opts.Peers)
			}
			checkCoverage(t, ports, opts.Peers, partnersIn(t, rounds, false))

			random.Shuffle(len(ports), func(i, j int) { ports[i], ports[j] = ports[j], ports[i] })
			again, _ := Rounds(ports, opts)
			if !slices.EqualFunc(rounds, again, slices.Equal) {
				t.Errorf("the plan depends on the ports' order:\n%s", cmp.Diff(rounds, again))
			}
		})
	}
}

// partnersIn returns the servers of each client, and checks the rules that hold for each round and pair.
func partnersIn(t *testing.T, rounds []Round, cross bool) map[Port][]Port {
	t.Helper()
	partners := map[Port][]Port{}
	for i, round := range rounds {
		if len(round) == 0 {
			t.Errorf("round %d is empty", i)
		}
		busy := map[Port]bool{}
		for _, pair := range round {
			if busy[pair.A] || busy[pair.B] || (pair.A.Rail != pair.B.Rail) != cross {
				t.Errorf("round %d: %v reuses a port or joins the wrong rails", i, pair)
			}
			busy[pair.A], busy[pair.B] = true, true
			for _, d := range pair.Directions() {
				if slices.Contains(partners[d.Client], d.Server) {
					t.Errorf("%v runs twice", d)
				}
				partners[d.Client] = append(partners[d.Client], d.Server)
			}
		}
	}
	return partners
}

func checkCoverage(t *testing.T, ports []Port, peers int, partners map[Port][]Port) {
	t.Helper()
	onRail := map[int32]int{}
	for _, port := range ports {
		onRail[port.Rail]++
	}
	for _, port := range ports {
		size := onRail[port.Rail]
		least := max(1, min(peers, size-1))
		if got := len(partners[port]); got < least || got > least+size%2 {
			t.Errorf("%v has %d partners of %d, want %d", port, got, size-1, least)
		}
		if slices.Contains(partners[port], port) != (size == 1) {
			t.Errorf("%v, one of %d on its rail, has partners %v", port, size, partners[port])
		}
		reached := map[Port]bool{}
		reach(port, partners, reached)
		if peers >= 2 && len(reached) != size {
			t.Errorf("pairs link %v to %d of its rail's %d ports", port, len(reached), size)
		}
	}
}

func reach(from Port, partners map[Port][]Port, reached map[Port]bool) {
	reached[from] = true
	for _, next := range partners[from] {
		if !reached[next] {
			reach(next, partners, reached)
		}
	}
}
