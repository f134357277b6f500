package diagnose_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/simulate"
)

func TestAPortThatIsOftenFarTooSlowIsNamed(t *testing.T) {
	for _, size := range sizes {
		for _, chosen := range []bool{false, true} {
			f := quiet(size.nodes, size.rails)
			f.Break(simulate.InPort, simulate.Dipping, 0.6, f.Port(3, 1))
			if chosen {
				f.Choose(3)
			}
			d := f.Test()
			wantFindings(t, d, "PortSlow BelowLineRate 3 mlx5_1")
		}
	}
}

func TestRunsThatCollapseEverywhereAreOneFinding(t *testing.T) {
	for _, size := range sizes[1:] {
		f := quiet(size.nodes, size.rails)
		f.Break(simulate.InRail, simulate.Dipping, 0.1, f.Select(func(_, _, _ int) bool { return true })...)
		d := f.Test()
		wantFindings(t, d, "FabricFault BelowLineRate")
		wantNoNodeFailed(t, d, none)
	}
}

func TestOneCollapsedRunPassesAndTwoDoNot(t *testing.T) {
	for collapses, want := range []v1alpha1.Phase{v1alpha1.PhasePassed, v1alpha1.PhasePassed, v1alpha1.PhaseFailed} {
		f := quiet(12, 2)
		results := editPort(planned(f), f.Port(3, 1), func(r *v1alpha1.Result, _ *v1alpha1.PortFacts, role v1alpha1.Role) {
			if r.Traffic == v1alpha1.TrafficLineRate && role == v1alpha1.RoleClient && collapses > 0 {
				r.BitsPerSecond, collapses = r.BitsPerSecond/20, collapses-1
			}
		})
		if phase, _ := f.Retest(results).Verdict(); phase != want {
			t.Errorf("got %s, want %s", phase, want)
		}
	}
}

func TestOneDisturbedRunDoesNotHideTheSlowPortOfThree(t *testing.T) {
	f := quiet(3, 1)
	f.Break(simulate.InPort, simulate.Slow, 0.99, f.Port(0, 0))
	results := edit(planned(f), func(r *v1alpha1.Result) {
		if r.Client == f.Port(1, 0) && r.Server == f.Port(2, 0) {
			r.BitsPerSecond /= 15
		}
	})
	if got := brief(f.Retest(results).Findings); !strings.HasPrefix(got, "PortSlow BelowLineRate 0 mlx5_0") {
		t.Errorf("found %q", got)
	}
}

func TestTwoLeavesThatBarelyReachEachOther(t *testing.T) {
	for _, nodes := range []int{8, 12, 32, 64} {
		f := simulate.New(simulate.Config{Nodes: nodes, Rails: 2, LeafSize: nodes / 2, Noise: 0.005}, 1)
		fault := f.Break(simulate.InLeaf, simulate.Slow, 0.95, f.Select(func(_, leaf, rail int) bool { return leaf == 0 && rail == 0 })...)
		d := f.Test()
		if phase, _ := d.Verdict(); phase != v1alpha1.PhaseFailed || slices.ContainsFunc(d.Findings, f.BlamesHealthy) {
			t.Errorf("%d nodes: %s with %s, for %v", nodes, phase, brief(d.Findings), fault.Ports[0])
		}
	}
}

func TestALargeSlowLeafBlamesNoPort(t *testing.T) {
	for seed := range uint64(12) {
		f := simulate.New(simulate.Config{Nodes: 96 + 32*int(seed%3), Rails: 1, LeafSize: 32, Shuffled: seed%2 == 0, Noise: 0.01}, seed)
		f.Break(simulate.InLeaf, simulate.Slow, 0.5, f.Select(func(_, leaf, _ int) bool { return leaf == 1 })...)
		if d := f.Test(); len(d.Findings) == 0 || slices.ContainsFunc(d.Findings, f.BlamesHealthy) {
			t.Errorf("seed %d: found %s", seed, brief(d.Findings))
		}
	}
}

func TestLinksAndSlotsAreComparedWithLikePorts(t *testing.T) {
	nodes := func(count int) func(node, _, _ int) bool { return func(node, _, _ int) bool { return node < count } }
	onRail := func(count int) func(node, _, rail int) bool {
		return func(node, _, rail int) bool { return node < count && rail == 1 }
	}
	for name, c := range map[string]struct {
		defect simulate.Defect
		cost   float64
		where  func(node, leaf, rail int) bool
		want   string
	}{
		"two nodes' links":      {simulate.LowLinkRate, 0.75, nodes(2), "NodeFault LinkRate 0; NodeFault LinkRate 1"},
		"many nodes, by design": {simulate.LowLinkRate, 0.5, nodes(6), ""},
		"most links of a rail":  {simulate.LowLinkRate, 0.75, onRail(9), "RailFault LinkRate 1"},
		"all links of a rail":   {simulate.LowLinkRate, 0.75, onRail(16), "RailFault LinkRate 1"},
		"one small slot":        {simulate.SmallSlot, 0.5, onRail(1), "PortSlow PCIe 0 mlx5_1"},
		"a node's small slots":  {simulate.SmallSlot, 0.75, nodes(1), "NodeFault PCIe 0"},
		"an older server":       {simulate.SmallSlot, 0.5, nodes(1), ""},
		"a small slot in all":   {simulate.SmallSlot, 0.5, onRail(16), ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := quiet(16, 4)
			f.Break(simulate.InPort, c.defect, c.cost, f.Select(c.where)...)
			d := f.Test()
			wantFindings(t, d, c.want)
		})
	}
}

func TestChosenNodesDoNotExcuseEachOthersLinks(t *testing.T) {
	f := quiet(5, 2)
	f.Break(simulate.InNode, simulate.LowLinkRate, 0.75, f.Select(func(node, _, _ int) bool { return node < 2 })...)
	f.Choose(0, 1)
	d := f.Test()
	wantFindings(t, d, "NodeFault LinkRate 0; NodeFault LinkRate 1")
}

func TestSlowerPartnersGiveNoFullPass(t *testing.T) {
	f := quiet(4, 1)
	f.Break(simulate.InNode, simulate.LowLinkRate, 0.75, f.Select(func(node, _, _ int) bool { return node > 0 })...)
	f.Choose(0)
	d := f.Test()
	if got, want := nodeVerdicts(d), "0 Passed, 1 Passed*, 2 Passed*, 3 Passed*"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAChosenNodeThatIsSlowIsNamed(t *testing.T) {
	for _, rails := range []int{2, 8} {
		for _, cost := range []float64{0.2, 0.5, 0.9} {
			f := quiet(4, rails)
			f.Break(simulate.InNode, simulate.Slow, cost, f.Select(func(node, _, _ int) bool { return node == 0 })...)
			f.Choose(0)
			t.Run(fmt.Sprint(rails, cost), func(t *testing.T) {
				d := f.Test()
				wantFindings(t, d, "NodeFault BelowLineRate 0")
			})
		}
	}
}

func TestManySlowNodesAreEachNamed(t *testing.T) {
	for _, c := range []struct{ nodes, slow int }{{16, 4}, {16, 6}, {64, 16}, {64, 24}, {200, 60}} {
		f := quiet(c.nodes, 2)
		isSlow := func(node, _, _ int) bool { return node*7%c.nodes < c.slow }
		f.Break(simulate.InNode, simulate.Slow, 0.5, f.Select(isSlow)...)
		d := f.Test()
		if got := strings.Count(brief(d.Findings), "NodeFault"); got != c.slow || slices.ContainsFunc(d.Findings, f.BlamesHealthy) {
			t.Errorf("%+v: %d are named: %.300s", c, got, brief(d.Findings))
		}
	}
}

func TestOnlyFaultsThatComeAndGoAreIntermittent(t *testing.T) {
	port, leaf := func(node, _, _ int) bool { return node == 3 }, func(_, leaf, _ int) bool { return leaf == 1 }
	for name, c := range map[string]struct {
		place  simulate.Place
		defect simulate.Defect
		cost   float64
		where  func(node, leaf, rail int) bool
		want   bool
	}{
		"fails at times":   {simulate.InPort, simulate.Flapping, 0.5, port, true},
		"slow at times":    {simulate.InPort, simulate.Dipping, 0.4, port, true},
		"slow throughout":  {simulate.InPort, simulate.Slow, 0.7, port, false},
		"slow in one role": {simulate.InPort, simulate.SlowSender, 0.7, port, false},
		"a leaf cut off":   {simulate.InLeaf, simulate.Dead, 1, leaf, false},
	} {
		f := simulate.New(simulate.Config{Nodes: 32, Rails: 1, LeafSize: 8, Labelled: true, Noise: 0.005}, 1)
		f.Break(c.place, c.defect, c.cost, f.Select(c.where)...)
		if d := f.Test(); len(d.Findings) != 1 || d.Findings[0].Intermittent != c.want {
			t.Errorf("%s: found %+v", name, d.Findings)
		}
	}
}
