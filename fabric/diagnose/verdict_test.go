package diagnose_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/simulate"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// nodeVerdicts lists each node's phase, with a star for a full pass.
func nodeVerdicts(d *diagnose.Diagnosis) string {
	var words []string
	verdicts := d.NodeVerdicts()
	for _, name := range slices.Sorted(maps.Keys(verdicts)) {
		words = append(words, fmt.Sprint(strings.TrimPrefix(name, "node-000"), " ", verdicts[name].Phase, map[bool]string{true: "*"}[verdicts[name].Full]))
	}
	return strings.Join(words, ", ")
}

func TestOnlyTheFaultyNodesFail(t *testing.T) {
	f := quiet(4, 4)
	f.Break(simulate.InPort, simulate.Dead, 1, f.Port(1, 1))
	f.Break(simulate.InPort, simulate.Missing, 1, f.Port(2, 0))
	d := f.Test()
	wantFindings(t, d, "PortFault 1 mlx5_1; PortMissing 2")
	if got, want := nodeVerdicts(d), "0 Passed*, 1 Failed, 2 Failed, 3 Passed*"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if cleared := d.ClearedPorts(); len(cleared) != 14 || cleared[f.Port(1, 1)] {
		t.Errorf("cleared %v", cleared)
	}
}

func TestASmallerServerDoesNotFail(t *testing.T) {
	f := quiet(4, 8)
	f.Break(simulate.InPort, simulate.Missing, 1, f.Select(func(node, _, rail int) bool { return node == 2 && rail >= 2 })...)
	d := f.Test()
	wantFindings(t, d, "PortMissing 2")
	if got, want := nodeVerdicts(d), "0 Passed*, 1 Passed*, 2 Incomplete, 3 Passed*"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAChosenNodeBorrowsFewPartnersAndShowsWhatItLacks(t *testing.T) {
	f := quiet(100, 4)
	f.Choose(0)
	f.Break(simulate.InPort, simulate.Missing, 1, f.Port(0, 1))
	d := f.Test()
	if wantFindings(t, d, "PortMissing 0"); len(d.Results) > 4*3*6 || !slices.Equal(d.Findings[0].Rails, []int32{1}) {
		t.Errorf("got %d results and %+v", len(d.Results), d.Findings[0])
	}
}

// busy marks the ports of some nodes as carrying a job, for which the test that would fill the link is left out.
func busy(results []v1alpha1.Result, f *simulate.Fabric, nodes ...int) []v1alpha1.Result {
	for _, node := range nodes {
		editPort(results, f.Port(node, 0), func(r *v1alpha1.Result, facts *v1alpha1.PortFacts, _ v1alpha1.Role) {
			if facts.Busy = true; r.Traffic == v1alpha1.TrafficLineRate {
				r.Outcome, r.Cause, r.BitsPerSecond = v1alpha1.OutcomeNotRun, cause.Busy, 0
			}
		})
	}
	return results
}

func TestVerdicts(t *testing.T) {
	four, chosen := quiet(4, 1), quiet(4, 1)
	chosen.Choose(0)
	first := func(change func(*v1alpha1.Result)) []v1alpha1.Result {
		results := planned(four)
		change(&results[0])
		return results
	}
	lone := planned(quiet(1, 1))
	for name, c := range map[string]struct {
		results []v1alpha1.Result
		phase   v1alpha1.Phase
		reason  diagnose.Reason
		nodes   string
	}{
		"nothing": {nil, v1alpha1.PhaseIncomplete, diagnose.NothingRun, ""},
		"healthy": {planned(four), v1alpha1.PhasePassed, diagnose.AllPassed, "0 Passed*, 1 Passed*, 2 Passed*, 3 Passed*"},
		"only light tests": {
			slices.DeleteFunc(planned(four), func(r v1alpha1.Result) bool { return r.Traffic == v1alpha1.TrafficLineRate }),
			v1alpha1.PhasePassed, diagnose.AllPassed, "0 Passed, 1 Passed, 2 Passed, 3 Passed",
		},
		"loopback on hardware": {lone, v1alpha1.PhaseIncomplete, diagnose.OnlyLoopback, ""},
		"loopback on soft": {
			edit(slices.Clone(lone), func(r *v1alpha1.Result) { r.Transport = v1alpha1.TransportSoft }), v1alpha1.PhasePassed, diagnose.AllPassed, "",
		},
		"one busy node":       {busy(planned(four), four, 1), v1alpha1.PhasePassed, diagnose.AllPassed, "0 Passed*, 2 Passed*, 3 Passed*"},
		"mostly busy":         {busy(planned(four), four, 1, 2, 3), v1alpha1.PhaseIncomplete, diagnose.TooBusy, ""},
		"a busy chosen node":  {busy(planned(chosen), chosen, 0), v1alpha1.PhaseIncomplete, diagnose.TooBusy, ""},
		"a busy partner":      {busy(planned(chosen), chosen, 1), v1alpha1.PhasePassed, diagnose.AllPassed, "0 Passed*, 2 Passed*, 3 Passed*"},
		"an unchecked expect": {first(func(r *v1alpha1.Result) { r.Cause = cause.Unchecked }), v1alpha1.PhaseIncomplete, diagnose.ExpectUnchecked, "0 Incomplete, 1 Passed*, 2 Passed*, 3 Incomplete"},
		"one transient failure": {
			first(func(r *v1alpha1.Result) { r.Outcome, r.Cause = v1alpha1.OutcomeFailed, cause.Timeout }),
			v1alpha1.PhaseFailed, diagnose.HasFindings, "0 Incomplete, 1 Passed*, 2 Passed*, 3 Incomplete",
		},
		"the deadline": {
			first(func(r *v1alpha1.Result) { r.Outcome, r.Cause = v1alpha1.OutcomeNotRun, cause.DeadlineExceeded }),
			v1alpha1.PhaseIncomplete, diagnose.RunsMissing, "0 Incomplete, 1 Passed*, 2 Passed*, 3 Incomplete",
		},
		"no runner": {
			editPort(planned(four), four.Port(2, 0), func(r *v1alpha1.Result, _ *v1alpha1.PortFacts, role v1alpha1.Role) {
				r.Outcome, r.Cause, r.RaisedBy, r.BitsPerSecond = v1alpha1.OutcomeNotRun, cause.RunnerUnavailable, role, 0
			}), v1alpha1.PhaseIncomplete, diagnose.HasFindings, "0 Passed*, 1 Passed*, 2 Incomplete, 3 Passed*",
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := diagnose.Diagnose(c.results)
			if phase, reason := d.Verdict(); phase != c.phase || reason != c.reason || nodeVerdicts(d) != c.nodes {
				t.Errorf("got %s for reason %d and nodes %q, want %s, %d and %q", phase, reason, nodeVerdicts(d), c.phase, c.reason, c.nodes)
			}
			if got, want := len(d.ClearedPorts()), strings.Count(c.nodes, "*"); got != want {
				t.Errorf("%d ports are cleared, want %d", got, want)
			}
		})
	}
}

func TestAnIdlePortWithBusyPartnersGetsAnIdleOne(t *testing.T) {
	f := simulate.New(simulate.Config{Nodes: 64, Rails: 2, Busy: 0.7}, 1)
	d := f.Test()
	cleared := d.ClearedPorts()
	for _, port := range f.Ports {
		if !f.IsBusy(port.PortRef) && !cleared[port.PortRef] {
			t.Errorf("idle port %v was not judged", port.PortRef)
		}
	}
	if d.Coverage.Unjudged != len(f.Ports)-len(cleared) {
		t.Errorf("%d ports are counted as not judged, and %d of %d are cleared", d.Coverage.Unjudged, len(cleared), len(f.Ports))
	}
}
