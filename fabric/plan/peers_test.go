package plan

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// described returns a grid whose ports have been changed according to their node's number.
func described(nodes, rails int, describe func(node int, port *Port)) []Port {
	ports := grid(nodes, rails)
	for i := range ports {
		describe(i/rails, &ports[i])
	}
	return ports
}

// planned returns a plan's number of rounds and each port's partners, and checks what holds of any plan.
func planned(t *testing.T, ports []Port, opts Options) (int, map[Port][]Port) {
	t.Helper()
	opts.Tests = 1
	rounds, err := Rounds(ports, opts)
	if err != nil {
		t.Fatal(err)
	}
	backward := slices.Clone(ports)
	slices.Reverse(backward)
	if again, _ := Rounds(backward, opts); !slices.EqualFunc(rounds, again, slices.Equal) {
		t.Error("the plan depends on the ports' order")
	}
	return len(rounds), partnersIn(t, rounds, opts.Cross)
}

func TestPartnersComeFromOtherGroups(t *testing.T) {
	for _, groups := range []int{2, 3, 4, 7, 50} {
		for _, size := range []int{3, 4, 5, 20} {
			for peers := 1; peers <= 3; peers++ {
				ports := described(groups*size, 1, func(node int, port *Port) { port.Group = fmt.Sprint("leaf-", node%groups) })
				rounds, partners := planned(t, ports, Options{Peers: peers})
				if rounds > peers+2 {
					t.Errorf("%d groups of %d: %d rounds for %d peers", groups, size, rounds, peers)
				}
				for _, port := range ports {
					if got := partners[port]; len(got) < peers || slices.ContainsFunc(got, func(p Port) bool { return p.Group == port.Group }) {
						t.Fatalf("%d groups of %d, %d peers: %v has partners %v", groups, size, peers, port, got)
					}
				}
				reached := map[Port]bool{}
				if reach(ports[0], partners, reached); peers > 1 && len(reached) != len(ports) {
					t.Errorf("%d groups of %d, %d peers: pairs link only %d ports", groups, size, peers, len(reached))
				}
			}
		}
	}
}

func TestASmallGroupDoesNotHoldUpALargeOne(t *testing.T) {
	ports := described(1000, 1, func(node int, port *Port) { port.Group = fmt.Sprint(node == 0) })
	if rounds, _ := planned(t, ports, Options{Peers: 3}); rounds > 8 {
		t.Errorf("%d rounds for 3 peers", rounds)
	}
}

func TestSubjectsGetTheirPartners(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		peers, groups, offered := 1+random.IntN(6), 1+random.IntN(4), 0
		ports := described(2+random.IntN(40), 1, func(_ int, port *Port) {
			port.Role, port.Group = Role(random.IntN(3)), fmt.Sprint(random.IntN(groups))
			if port.Role != SubjectOnly {
				offered++
			}
		})
		_, partners := planned(t, ports, Options{Peers: peers})
		for _, port := range ports {
			want := map[Role]int{SubjectOnly: min(peers, offered), SubjectAndPartner: min(peers, offered-1)}[port.Role]
			got := 0
			for _, other := range partners[port] {
				if other != port && other.Role != SubjectOnly {
					got++
				}
				if other != port && other.Role == port.Role && port.Role != SubjectAndPartner {
					t.Errorf("seed %d: %v meets %v", seed, port, other)
				}
			}
			if got < want || port.Role != PartnerOnly && len(partners[port]) == 0 {
				t.Errorf("seed %d: %v has %d partners, want %d", seed, port, got, want)
			}
		}
	}
}

func TestCrossRails(t *testing.T) {
	ports := grid(64, 8)
	rounds, partners := planned(t, ports, Options{Peers: 7, Cross: true})
	if rounds != 7 {
		t.Errorf("%d rounds, want 7", rounds)
	}
	joined := map[[2]int32]bool{}
	for _, port := range ports {
		if got := partners[port]; len(got) != 7 || slices.ContainsFunc(got, func(p Port) bool { return p.Node == port.Node }) {
			t.Fatalf("%v has partners %v", port, got)
		}
		for _, other := range partners[port] {
			joined[[2]int32{port.Rail, other.Rail}] = true
		}
	}
	if len(joined) != 8*7 {
		t.Errorf("%d ordered pairs of rails meet, want all 56", len(joined))
	}
}

func TestEveryKindOfPlanIsRefusedAboveTheLimit(t *testing.T) {
	ports := described(2000, 2, func(node int, port *Port) { port.Role = Role(node % 3) })
	for _, cross := range []bool{false, true} {
		if _, err := Rounds(ports, Options{Peers: AllPeers, Tests: 3, Cross: cross}); !errors.Is(err, ErrTooLarge) {
			t.Errorf("cross %t: got %v", cross, err)
		}
	}
}

func TestScheduleDropsRepeatsAndFillsEarlyRounds(t *testing.T) {
	p := grid(4, 1)
	rounds, err := Schedule(slices.Values([]Pair{{A: p[0], B: p[1]}, {A: p[1], B: p[2]}, {A: p[1], B: p[0]}, {A: p[2], B: p[3]}}), 1)
	if want := []Round{{{A: p[0], B: p[1]}, {A: p[2], B: p[3]}}, {{A: p[1], B: p[2]}}}; err != nil || !slices.EqualFunc(rounds, want, slices.Equal) {
		t.Errorf("got %v, %v", rounds, err)
	}
}
