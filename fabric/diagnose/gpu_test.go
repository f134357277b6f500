package diagnose_test

import (
	"testing"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/fabric/simulate"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/report"
)

// withGPU tests f to the end of its retests. Each run that should fill the link is followed by one from GPU memory, which change edits.
func withGPU(f *simulate.Fabric, change func(*v1alpha1.Result)) (d *diagnose.Diagnosis, plannedRuns int) {
	extend := func(results []v1alpha1.Result) []v1alpha1.Result {
		for _, r := range results {
			if r.Traffic == v1alpha1.TrafficLineRate {
				r.Test, r.Memory = "gpu", v1alpha1.MemoryGPU
				change(&r)
				results = append(results, r)
			}
		}
		return results
	}
	results := extend(planned(f))
	for plannedRuns = len(results); ; {
		d = diagnose.Diagnose(results)
		round, number := d.Retest(f.Ports)
		if len(round) == 0 {
			return d, plannedRuns
		}
		results = append(results, extend(f.RunRound(round, number))...)
	}
}

func TestGPUMemoryIsNoEvidenceAboutAPort(t *testing.T) {
	const nodes, rails = 8, 4
	target := quiet(nodes, rails).Ports[5].PortRef
	onPort := func(r *v1alpha1.Result) bool { return r.Client == target || r.Server == target }
	onNode := func(r *v1alpha1.Result) bool { return r.Client.Node == target.Node || r.Server.Node == target.Node }
	everywhere := func(*v1alpha1.Result) bool { return true }
	slow := func(r *v1alpha1.Result) { r.BitsPerSecond /= 4 }
	fail := func(stage cause.Stage, why cause.Cause) func(*v1alpha1.Result) {
		return func(r *v1alpha1.Result) {
			r.Outcome, r.Stage, r.Cause, r.BitsPerSecond = v1alpha1.OutcomeFailed, stage, why, 0
		}
	}
	for name, c := range map[string]struct {
		where   func(*v1alpha1.Result) bool
		change  func(*v1alpha1.Result)
		kind    v1alpha1.FindingKind
		ports   int
		summary string
	}{
		"a slow port":    {onPort, slow, v1alpha1.FindingGPUPath, 1, "Port node-0001 mlx5_1:1 is fast from host memory and slow from GPU memory (23% of line rate)"},
		"a failing port": {onPort, fail(cause.StageTransfer, cause.Timeout), v1alpha1.FindingGPUPath, 1, "Port node-0001 mlx5_1:1 works from host memory and fails from GPU memory"},
		"a slow node":    {onNode, slow, v1alpha1.FindingGPUPath, rails, "4 ports on node-0001 are fast from host memory and slow from GPU memory (23% of line rate)"},
		"every node":     {everywhere, slow, v1alpha1.FindingGPUPath, nodes * rails, ""},
		"no peer memory": {onNode, fail(cause.StageOpen, cause.GPUMemory), v1alpha1.FindingSetup, rails, "GPU memory could not be used on node-0001"},
	} {
		t.Run(name, func(t *testing.T) {
			d, _ := withGPU(quiet(nodes, rails), func(r *v1alpha1.Result) {
				if c.where(r) {
					c.change(r)
				}
			})
			if f := d.Findings; len(f) != 1 || f[0].Kind != c.kind || f[0].Cause != cause.GPUMemory || len(f[0].Ports) != c.ports {
				t.Fatalf("found %s: %+v", brief(f), f)
			}
			wantCountsToAgree(t, d)
			if got := report.Findings(d)[0].Summary; c.summary != "" && got != c.summary {
				t.Errorf("got %q, want %q", got, c.summary)
			}
			if phase, _ := d.Verdict(); phase != v1alpha1.PhaseFailed {
				t.Errorf("the test is %s", phase)
			}
			if cleared := len(d.ClearedPorts()); cleared != nodes*rails || d.NodeVerdicts()[target.Node].Phase != v1alpha1.PhasePassed {
				t.Errorf("%d ports are cleared, and the node has %+v", cleared, d.NodeVerdicts()[target.Node])
			}
		})
	}
}

func TestHealthyGPUPathsPass(t *testing.T) {
	d, runs := withGPU(quiet(8, 4), func(*v1alpha1.Result) {})
	if phase, _ := d.Verdict(); phase != v1alpha1.PhasePassed || len(d.Results) != runs {
		t.Errorf("got %s after %d of %d runs: %s", phase, len(d.Results), runs, brief(d.Findings))
	}
}

func gpuRuns(results []v1alpha1.Result) []v1alpha1.Result {
	return edit(results, func(r *v1alpha1.Result) {
		r.Test, r.Traffic, r.Memory = "gpu", v1alpha1.TrafficLineRate, v1alpha1.MemoryGPU
	})
}

func TestABadCableIsNotAlsoAGPUPath(t *testing.T) {
	slow := map[string]int64{"c": 20}
	wantFindings(t, diagnose.Diagnose(append(rated("bandwidth", "abcdef", slow), gpuRuns(rated("", "abcdef", slow))...)), "PortSlow BelowLineRate c")
	wantFindings(t, diagnose.Diagnose(append(bare("abcdef", "c*", "*c"), gpuRuns(bare("abcdef", "c*", "*c"))...)), "PortFault c")
}

func TestGPURunsAloneBlameNothing(t *testing.T) {
	wantFindings(t, diagnose.Diagnose(gpuRuns(rated("", "abcdef", map[string]int64{"c": 20}))), "Inconclusive BelowLineRate c")
}

func TestALinkThatDropsInAGPURunIsThePorts(t *testing.T) {
	var dropped v1alpha1.PortRef
	d, _ := withGPU(quiet(8, 4), func(r *v1alpha1.Result) {
		if dropped == (v1alpha1.PortRef{}) {
			dropped, r.Outcome, r.Cause, r.ClientPort.State = r.Client, v1alpha1.OutcomeFailed, cause.Timeout, "DOWN"
		}
	})
	if f := d.Findings; len(f) != 1 || f[0].Kind != v1alpha1.FindingPortFault || f[0].Ports[0] != dropped || d.ClearedPorts()[dropped] {
		t.Errorf("found %s", brief(f))
	}
}

func TestOneFailureFromGPUMemoryIsInconclusive(t *testing.T) {
	first := true
	d, _ := withGPU(quiet(8, 4), func(r *v1alpha1.Result) {
		if first {
			first, r.Outcome, r.Cause = false, v1alpha1.OutcomeFailed, cause.Timeout
		}
	})
	if f := d.Findings; len(f) != 1 || f[0].Kind != v1alpha1.FindingInconclusive {
		t.Errorf("found %s", brief(f))
	}
}

func TestAGPUTestThatIsNotHeldToTheLinkIsHeldToItsTwin(t *testing.T) {
	for share, want := range map[int64]int{25: 1, 85: 0} {
		results := planned(quiet(8, 4))
		for _, r := range results {
			if r.Traffic == v1alpha1.TrafficLineRate {
				r.Test, r.Traffic = plan.HostTwin("read"), v1alpha1.TrafficLarge
				gpu := r
				gpu.Test, gpu.Memory, gpu.BitsPerSecond = "read", v1alpha1.MemoryGPU, r.BitsPerSecond/100*share
				results = append(results, r, gpu)
			}
		}
		d := diagnose.Diagnose(results)
		if f := d.Findings; len(f) != want || want > 0 && (f[0].Kind != v1alpha1.FindingGPUPath || len(f[0].Ports) != 32) {
			t.Errorf("at %d%% of host memory's rate on every port, found %q", share, brief(f))
		}
	}
}
