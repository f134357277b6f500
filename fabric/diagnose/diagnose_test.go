package diagnose_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/fabric/simulate"
	"github.com/kubedapl/kubedapl/internal/cause"
)

var sizes = []struct{ nodes, rails int }{{6, 2}, {13, 4}, {40, 8}, {150, 2}}

// atEachSize runs check on the planned results alone, as from a file, and again with retests.
func atEachSize(t *testing.T, build func(nodes, rails int) *simulate.Fabric, check func(t *testing.T, d *diagnose.Diagnosis, retested bool)) {
	t.Helper()
	for _, size := range sizes {
		t.Run(fmt.Sprintf("%dx%d", size.nodes, size.rails), func(t *testing.T) {
			f := build(size.nodes, size.rails)
			results := planned(f)
			check(t, diagnose.Diagnose(results), false)
			check(t, f.Retest(results), true)
		})
	}
}

func TestEachFaultIsNamedAlone(t *testing.T) {
	port := func(node, _, rail int) bool { return node == 3 && rail == 1 }
	node := func(node, _, _ int) bool { return node == 3 }
	rail := func(_, _, rail int) bool { return rail == 1 }
	all := func(_, _, _ int) bool { return true }
	for name, c := range map[string]struct {
		place  simulate.Place
		defect simulate.Defect
		cost   float64
		where  func(node, leaf, rail int) bool
		want   string
	}{
		"link down":           {simulate.InPort, simulate.Down, 1, port, "PortFault LinkDown 3 mlx5_1"},
		"dead port":           {simulate.InPort, simulate.Dead, 1, port, "PortFault 3 mlx5_1"},
		"fails as a server":   {simulate.InPort, simulate.FailsAsServer, 1, port, "PortFault 3 mlx5_1"},
		"small MTU":           {simulate.InPort, simulate.SmallMTU, 1, port, "PortFault LargePacketsDropped 3 mlx5_1"},
		"a fifth slower":      {simulate.InPort, simulate.Slow, 0.2, port, "PortSlow BelowLineRate 3 mlx5_1"},
		"slow to send":        {simulate.InPort, simulate.SlowSender, 0.5, port, "PortSlow BelowLineRate 3 mlx5_1"},
		"packet loss":         {simulate.InPort, simulate.Lossy, 0.9, port, "PortFault PacketLoss 3 mlx5_1"},
		"low link rate":       {simulate.InPort, simulate.LowLinkRate, 0.75, port, "PortSlow LinkRate 3 mlx5_1"},
		"narrow PCIe":         {simulate.InPort, simulate.NarrowPCIe, 0.5, port, "PortSlow PCIe 3 mlx5_1"},
		"dead node":           {simulate.InNode, simulate.Dead, 1, node, "NodeFault 3"},
		"slow node":           {simulate.InNode, simulate.Slow, 0.5, node, "NodeFault BelowLineRate 3"},
		"node with small MTU": {simulate.InNode, simulate.SmallMTU, 1, node, "NodeFault LargePacketsDropped 3"},
		"rail down":           {simulate.InRail, simulate.Down, 1, rail, "RailFault LinkDown 1"},
		"dead rail":           {simulate.InRail, simulate.Dead, 1, rail, "RailFault 1"},
		"rail at a tenth":     {simulate.InRail, simulate.Slow, 0.9, rail, "RailFault BelowLineRate 1"},
		"rail with small MTU": {simulate.InRail, simulate.SmallMTU, 1, rail, "RailFault LargePacketsDropped 1"},
		"all at a hundredth":  {simulate.InRail, simulate.Slow, 0.99, all, "FabricFault BelowLineRate"},
		"all lose packets":    {simulate.InRail, simulate.Lossy, 0.5, all, "FabricFault PacketLoss"},
		"all with small MTU":  {simulate.InRail, simulate.SmallMTU, 1, all, "FabricFault LargePacketsDropped"},
		"all down":            {simulate.InRail, simulate.Down, 1, all, "FabricFault LinkDown"},
	} {
		t.Run(name, func(t *testing.T) {
			atEachSize(t, func(nodes, rails int) *simulate.Fabric {
				f := quiet(nodes, rails)
				f.Break(c.place, c.defect, c.cost, f.Select(c.where)...)
				return f
			}, func(t *testing.T, d *diagnose.Diagnosis, retested bool) {
				if wantFindings(t, d, c.want); retested && !d.Findings[0].Confirmed {
					t.Errorf("not confirmed: %+v", d.Findings[0])
				}
				for name, verdict := range d.NodeVerdicts() {
					if (verdict.Phase == v1alpha1.PhaseFailed) != (c.place != simulate.InRail && name == simulate.NodeName(3)) {
						t.Errorf("node %s is %s", name, verdict.Phase)
					}
				}
			})
		})
	}
}

func TestHealthyFabricsPass(t *testing.T) {
	atEachSize(t, func(nodes, rails int) *simulate.Fabric {
		return simulate.New(simulate.Config{Nodes: nodes, Rails: rails, Noise: 0.005, Older: 0.3, OlderSlots: 0.1}, 2)
	}, func(t *testing.T, d *diagnose.Diagnosis, _ bool) {
		wantFindings(t, d, "")
		if phase, _ := d.Verdict(); phase != v1alpha1.PhasePassed || d.Coverage.Percent < 90 {
			t.Errorf("got %s with %+v", phase, d.Coverage)
		}
	})
}

func wantNoNodeFailed(t *testing.T, d *diagnose.Diagnosis, except func(string) bool) {
	t.Helper()
	for name, verdict := range d.NodeVerdicts() {
		if verdict.Phase == v1alpha1.PhaseFailed && !except(name) {
			t.Errorf("%s failed, with findings %s", name, brief(d.Findings))
		}
	}
}

func none(string) bool { return false }

func TestMostNodesSlowBlamesNoFastOne(t *testing.T) {
	var slow int
	atEachSize(t, func(nodes, rails int) *simulate.Fabric {
		f := quiet(nodes, rails)
		slow = nodes*9/16 + 1
		f.Break(simulate.InNode, simulate.Slow, 0.5, f.Select(func(node, _, _ int) bool { return node < slow })...)
		return f
	}, func(t *testing.T, d *diagnose.Diagnosis, _ bool) {
		if phase, _ := d.Verdict(); phase != v1alpha1.PhaseFailed {
			t.Errorf("got %s", phase)
		}
		wantNoNodeFailed(t, d, func(name string) bool { return name < simulate.NodeName(slow) })
		wantCountsToAgree(t, d)
	})
}

func TestOversubscriptionBlamesNoPort(t *testing.T) {
	for _, c := range []simulate.Config{
		{Nodes: 16, LeafSize: 4}, {Nodes: 24, LeafSize: 4, ECMP: true}, {Nodes: 64, LeafSize: 8, Shuffled: true}, {Nodes: 96, LeafSize: 16, Labelled: true},
	} {
		c.Rails, c.Oversubscription, c.Noise = 2, 4, 0.01
		f := simulate.New(c, 1)
		results := planned(f)
		for _, d := range []*diagnose.Diagnosis{diagnose.Diagnose(results), f.Retest(results)} {
			wantFindings(t, d, "FabricFault BelowLineRate")
			wantNoNodeFailed(t, d, none)
		}
	}
}

func TestLossEverywhereIsOneFindingAndHidesNoDeadPort(t *testing.T) {
	for _, loss := range []float64{0.05, 0.1} {
		for _, nodes := range []int{12, 48, 100} {
			f := simulate.New(simulate.Config{Nodes: nodes, Rails: 4, Loss: loss}, 3)
			d := f.Test()
			wantFindings(t, d, "FabricFault")
			wantNoNodeFailed(t, d, none)

			f.Break(simulate.InPort, simulate.Dead, 1, f.Port(5, 2))
			d = f.Test()
			if wantFindings(t, d, "FabricFault; PortFault 5 mlx5_2"); !d.Findings[1].Confirmed {
				t.Errorf("the dead port of %d nodes at %g loss is not confirmed", nodes, loss)
			}
		}
	}
}

func TestRailsThatAreNotJoined(t *testing.T) {
	for _, size := range sizes {
		f := quiet(size.nodes, size.rails)
		results := edit(f.Run(f.Plan(plan.Options{Peers: 3, Cross: true})), func(r *v1alpha1.Result) {
			r.Outcome, r.Stage, r.Cause, r.BitsPerSecond = v1alpha1.OutcomeFailed, cause.StageResolve, cause.Unreachable, 0
		})
		d := f.Retest(results) // which are along the rails
		wantFindings(t, d, "FabricFault RailsNotJoined")
		wantNoNodeFailed(t, d, none)
	}
}

func TestALeafThatIsCutOffIsOneFinding(t *testing.T) {
	for _, labelled := range []bool{false, true} {
		for _, defect := range []simulate.Defect{simulate.Dead, simulate.SmallMTU, simulate.Slow} {
			f := simulate.New(simulate.Config{Nodes: 48, Rails: 2, LeafSize: 8, Shuffled: true, Labelled: labelled, Noise: 0.005}, 1)
			fault := f.Break(simulate.InLeaf, defect, 0.5, f.Select(func(_, leaf, rail int) bool { return leaf == 2 && rail == 0 })...)
			d := f.Test()
			if len(d.Findings) != 1 || !fault.NamedBy(d.Findings[0]) || !slices.Equal(d.Findings[0].Ports, fault.Ports) || (d.Findings[0].Group == "leaf-2") != labelled {
				t.Errorf("defect %d, labelled %t: found %s", defect, labelled, brief(d.Findings))
			}
		}
	}
}

func TestAMissingAddressIsSetupAndSparesItsPartners(t *testing.T) {
	for _, size := range sizes {
		f := quiet(size.nodes, size.rails)
		d := f.Retest(editPort(planned(f), f.Port(3, 1), func(r *v1alpha1.Result, _ *v1alpha1.PortFacts, role v1alpha1.Role) {
			r.Outcome, r.Stage, r.Cause, r.RaisedBy, r.BitsPerSecond = v1alpha1.OutcomeFailed, cause.StageOpen, cause.NoAddress, role, 0
		}))
		wantFindings(t, d, "Setup NoAddress 3 mlx5_1")
		for name, verdict := range d.NodeVerdicts() {
			if (verdict.Phase == v1alpha1.PhaseIncomplete) != (name == simulate.NodeName(3)) || verdict.Phase == v1alpha1.PhaseFailed {
				t.Errorf("%s is %s", name, verdict.Phase)
			}
		}
	}
}

// Three emulated nodes have one rail, and rates that vary threefold from run to run.
func TestThreeNoisyNodes(t *testing.T) {
	for name, c := range map[string]struct {
		place  simulate.Place
		defect simulate.Defect
		nodes  []int
		want   string
	}{
		"healthy":   {},
		"link down": {simulate.InPort, simulate.Down, []int{1}, "PortFault LinkDown 1 mlx5_0"},
		"dead":      {simulate.InPort, simulate.Dead, []int{1}, "PortFault 1 mlx5_0"},
		"small MTU": {simulate.InPort, simulate.SmallMTU, []int{1}, "PortFault LargePacketsDropped 1 mlx5_0"},
		"lossy":     {simulate.InPort, simulate.Lossy, []int{1}, "PortFault PacketLoss 1 mlx5_0"},
		"limited":   {simulate.InPort, simulate.SlowSender, []int{1}, "PortSlow BelowPeers 1 mlx5_0"},
		"pair cut":  {simulate.InPath, simulate.Dead, []int{1, 2}, "PathFault 1 2"},
	} {
		for _, chosen := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, chosen %t", name, chosen), func(t *testing.T) {
				for seed := range uint64(50) {
					f := simulate.New(simulate.Config{Nodes: 3, Rails: 1, Software: true}, seed)
					f.Break(c.place, c.defect, 0.97, f.Select(func(node, _, _ int) bool { return slices.Contains(c.nodes, node) })...)
					if chosen {
						f.Choose(1)
					}
					d := f.Test()
					wantFindings(t, d, c.want)
					rounds := d.Results[len(d.Results)-1].Retest
					if c.want != "" && !d.Findings[0].Confirmed || c.place == simulate.InPort && c.defect != simulate.SlowSender && rounds > 4 {
						t.Fatalf("seed %d: after %d retests: %+v", seed, rounds, d.Findings)
					}
				}
			})
		}
	}
}

func TestOneBadTrialBlamesNothing(t *testing.T) {
	f := quiet(8, 1)
	pair := f.Plan(plan.Options{Peers: 3})[0][0]
	f.Break(simulate.InPath, simulate.Dead, 1, pair.A.PortRef, pair.B.PortRef)
	results := planned(f)
	f.Faults = nil
	d := f.Retest(results)
	wantFindings(t, d, "Inconclusive 0 7")
	wantNoNodeFailed(t, d, none)
}

// burnIn repeats a plan, as if each kept run stood for a hundred.
func burnIn(f *simulate.Fabric, passes int) (results []v1alpha1.Result) {
	for range passes {
		results = append(results, planned(f)...)
	}
	return edit(results, func(r *v1alpha1.Result) {
		r.Repeats, r.MedianBitsPerSecond, r.BitsPerSecond = 99, r.BitsPerSecond, r.BitsPerSecond/4*3
	})
}

func TestABurnInCountsItsPassesAndItsSlowestRuns(t *testing.T) {
	f := quiet(8, 2)
	wantFindings(t, diagnose.Diagnose(burnIn(f, 20)), "")

	for want, spoil := range map[string]func(*v1alpha1.Result){
		"PortFault 3 mlx5_1":           func(r *v1alpha1.Result) { r.Outcome, r.Cause = v1alpha1.OutcomeFailed, cause.Timeout },
		"PortSlow BelowPeers 3 mlx5_1": func(r *v1alpha1.Result) { r.BitsPerSecond /= 10 },
	} {
		runs := 0
		d := diagnose.Diagnose(editPort(burnIn(f, 20), f.Port(3, 1), func(r *v1alpha1.Result, _ *v1alpha1.PortFacts, _ v1alpha1.Role) {
			if runs++; r.Test == "bandwidth" && runs%7 == 0 {
				spoil(r)
			}
		}))
		if wantFindings(t, d, want); !d.Findings[0].Intermittent {
			t.Errorf("%s is not intermittent", want)
		}
	}
}

func TestRandomFabricsKeepTheRules(t *testing.T) {
	for seed := range uint64(60) {
		f := simulate.Random(seed, float64(seed%3)/20)
		if len(f.Ports) > 200 {
			continue
		}
		f.BreakAtRandom()
		results := planned(f)
		var d *diagnose.Diagnosis
		for want := int32(1); ; want++ {
			d = diagnose.Diagnose(results)
			wantCountsToAgree(t, d)
			round, number := d.Retest(f.Ports)
			if len(round) == 0 {
				break
			}
			used := map[plan.Port]bool{}
			for _, pair := range round {
				if used[pair.A] || used[pair.B] || pair.A.Rail != pair.B.Rail || pair.A == pair.B || number != want || number > diagnose.MaxRetests {
					t.Fatalf("seed %d: retest %d has number %d and pair %v", seed, want, number, pair)
				}
				used[pair.A], used[pair.B] = true, true
			}
			results = append(results, f.RunRound(round, number)...)
		}
		again := slices.Clone(d.Results)
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(again), func(i, j int) { again[i], again[j] = again[j], again[i] })
		if diff := cmp.Diff(d.Findings, diagnose.Diagnose(again).Findings); diff != "" {
			t.Errorf("seed %d: diagnosing the shuffled results changed the findings:\n%s", seed, strings.TrimSpace(diff))
		}
	}
}

func BenchmarkDiagnose(b *testing.B) {
	for _, nodes := range []int{100, 1000, 2776} {
		for _, loss := range []float64{0.001, 0.1, 1} {
			f := simulate.New(simulate.Config{Nodes: nodes, Rails: 8, LeafSize: 16, Labelled: true, Noise: 0.02, Loss: loss}, 1)
			results := planned(f)
			b.Run(fmt.Sprintf("results=%d/loss=%g", len(results), loss), func(b *testing.B) {
				for b.Loop() {
					diagnose.Diagnose(results).Retest(f.Ports)
				}
			})
		}
	}
}
