package testrun

import (
	"context"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
	"github.com/kubedapl/kubedapl/runner/runnertest"
)

var (
	oneTest      = []v1alpha1.Test{{Name: "read", Args: "-T P RR 4096"}}
	lineRateTest = []v1alpha1.Test{{Name: "write", Args: "-T P -p 200 --endpoints 4 --warmup 200ms --duration 1s RW 131072"}}
)

func TestVerdicts(t *testing.T) {
	w := newFixture(t)
	t.Run("healthy fabric", w.testHealthyFabric)
	t.Run("real runners on soft in a restricted namespace", w.testSoftIsRestricted)
	t.Run("only the server sees the fault", w.testServerVerdictCounts)
	t.Run("runners that never start", w.testStuckRunners)
	t.Run("slow", w.testSlow)
	t.Run("runners refused", w.testRefusedRunners)
	t.Run("a runner crashes once", w.testRunnerCrashesOnce)
	t.Run("a runner keeps crashing", w.testRunnerKeepsCrashing)
	t.Run("a runner keeps being deleted", w.testRunnerKeepsBeingDeleted)
	t.Run("a device plugin is silent", w.testStaleNode)
	t.Run("nothing to run", w.testNothingToRun)
}

func (w *fixture) testHealthyFabric(t *testing.T) {
	w.start(t, &fakenode.Kubelets{})
	test := w.apply(t, "default", "healthy", v1alpha1.DaplTestSpec{})
	w.finish(t, test, v1alpha1.PhasePassed, v1alpha1.Counts{Passed: 4 * 3 * 2 * 3}) // nodes, peers, rails, tests
	if s := test.Status; s.Pool != "roce" || s.Bandwidth != "90 Gb/s" || s.Latency != "2 us" || len(s.Tests) != 3 ||
		!meta.IsStatusConditionTrue(s.Conditions, "Complete") || !meta.IsStatusConditionTrue(s.Conditions, "Passed") ||
		!meta.IsStatusConditionFalse(s.Conditions, "Failed") {
		t.Errorf("status is %+v", s)
	}
}

func (w *fixture) testSoftIsRestricted(t *testing.T) {
	w.start(t, &fakenode.Kubelets{Dapltest: func(string) []string { return os.Args[:1] }})
	test := w.apply(t, "restricted", "soft", v1alpha1.DaplTestSpec{Pool: "soft", NodeSelector: onNodes("n1", "n2", "n3")})
	w.await(t, test, func(s *v1alpha1.DaplTestStatus) bool { return s.Phase.Finished() })
	slow := test.Status.Slow // which depends on what else this machine is doing
	for _, got := range w.finish(t, test, test.Status.Phase, v1alpha1.Counts{Passed: 3*2*3 - slow, Slow: slow}) {
		if got.Loopback || got.Transport != "soft" || got.BitsPerSecond <= 0 || got.LatencyNanoseconds.P50 <= 0 {
			t.Errorf("result is %+v", got)
		}
	}
	t.Log(test.Status.Bandwidth, test.Status.Latency)
}

func (w *fixture) testServerVerdictCounts(t *testing.T) {
	w.start(t, behaving(func(context.Context, runnertest.Run) runnertest.Outcome {
		return runnertest.Outcome{Measurement: runnertest.Pass().Measurement, ServerErr: &runnerapi.Failure{Stage: "transfer", Cause: "DataMismatch", Message: "byte 7"}}
	}))
	test := w.apply(t, "default", "corrupt", softAmong("n1"))
	if got := w.finish(t, test, v1alpha1.PhaseFailed, v1alpha1.Counts{Failed: 1})[0]; got.Message != "server on n1: byte 7" || got.BitsPerSecond != 0 {
		t.Errorf("result is %+v", got)
	}
}

func (w *fixture) testSlow(t *testing.T) {
	w.start(t, &fakenode.Kubelets{})
	test := w.apply(t, "default", "slow", v1alpha1.DaplTestSpec{NodeSelector: onNodes("n1", "n2"), Tests: []v1alpha1.Test{
		{Name: "modest", Args: "-T P RW", Expect: v1alpha1.Expect{MinLinkPercent: 90}},
		{Name: "greedy", Args: "-T P RW", Expect: v1alpha1.Expect{MinLinkPercent: 91}},
	}})
	w.finish(t, test, v1alpha1.PhaseFailed, v1alpha1.Counts{Passed: 4, Slow: 4})
}

func wantNotTested(t *testing.T, test *v1alpha1.DaplTest, want string) {
	t.Helper()
	var got []string
	for _, skipped := range test.Status.NotTested {
		got = append(got, skipped.Node+" "+string(skipped.Reason))
	}
	if strings.Join(got, ", ") != want {
		t.Fatalf("notTested is %+v, want %s", test.Status.NotTested, want)
	}
}

func (w *fixture) testStuckRunners(t *testing.T) {
	w.start(t, &fakenode.Kubelets{Stuck: map[string]corev1.PodStatus{
		"n3": {Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "Insufficient cpu"}}},
		"n4": {ContainerStatuses: []corev1.ContainerStatus{
			{Name: "runner", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}},
		}},
	}})
	test := w.apply(t, "default", "stuck", v1alpha1.DaplTestSpec{Tests: oneTest})
	w.finish(t, test, v1alpha1.PhaseIncomplete, v1alpha1.Counts{Passed: 4, NotRun: 20})
	wantNotTested(t, test, "n3 Unschedulable, n4 ImagePull")
	wantFindings(t, test, "No runner was available on n3 and n4")
	w.wantLastTests(t, test, "n1 Passed, n2 Passed, n3 Incomplete, n4 Incomplete")
	w.awaitEvents(t, "stuck", "Incomplete NotTested NotTested Setup Started")
}

func (w *fixture) testRefusedRunners(t *testing.T) {
	w.start(t, &fakenode.Kubelets{})
	test := w.apply(t, "restricted", "host", v1alpha1.DaplTestSpec{NodeSelector: onNodes("n1", "n2"), Tests: oneTest})
	w.finish(t, test, v1alpha1.PhaseIncomplete, v1alpha1.Counts{NotRun: 4})
	wantNotTested(t, test, "n1 RunnerRefused, n2 RunnerRefused")
	if message := test.Status.NotTested[0].Message; !strings.Contains(message, "hostNetwork") || !strings.Contains(message, "runner.interfaces") {
		t.Errorf("the message lacks the cause or the remedy: %s", message)
	}
}

// crashing returns a fabric on which the server's runner crashes in the chosen runs.
func crashing(chosen func(runnertest.Run) bool) *fakenode.Kubelets {
	fabric := &fakenode.Kubelets{}
	fabric.Behave = func(_ context.Context, run runnertest.Run) runnertest.Outcome {
		if !chosen(run) {
			return runnertest.Pass()
		}
		fabric.Kill(run.Server)
		return runnertest.Fail(cause.StageTransfer, cause.PeerLost)
	}
	return fabric
}

func (w *fixture) testRunnerCrashesOnce(t *testing.T) {
	var bystanderRuns atomic.Int32
	var target atomic.Pointer[runnertest.Run]
	w.start(t, crashing(func(run runnertest.Run) bool {
		if run.Job.Round.Attempt == 3 && !run.Uses("n2", run.Job.Adapter.Device) {
			bystanderRuns.Add(1)
		}
		return run.Job.Round.Number == 2 && run.Server == "n2" && target.CompareAndSwap(nil, &run)
	}))
	test := w.apply(t, "default", "crash-once", v1alpha1.DaplTestSpec{Tests: oneTest})
	w.finish(t, test, v1alpha1.PhasePassed, v1alpha1.Counts{Passed: 24})
	wantNotTested(t, test, "")
	w.awaitEvents(t, test.Name, "Passed RunnerReplaced Started")
	if test.Status.Attempts != 4 || bystanderRuns.Load() > 0 {
		t.Errorf("3 rounds took %d attempts, and %d runs without n2 were repeated", test.Status.Attempts, bystanderRuns.Load())
	}
}

func (w *fixture) testRunnerKeepsCrashing(t *testing.T) {
	w.start(t, crashing(func(run runnertest.Run) bool { return run.Server == "n2" }))
	test := w.apply(t, "default", "crash", softAmong("n1", "n2"))
	w.finish(t, test, v1alpha1.PhaseIncomplete, v1alpha1.Counts{NotRun: 2})
	wantNotTested(t, test, "n2 RunnerUnavailable")
	if got := test.Status.NotTested[0].Message; got != "after 3 replacements, the runner ended with status 137 (OOMKilled)" || test.Status.Attempts != 4 {
		t.Errorf("after %d attempts the message is %q", test.Status.Attempts, got)
	}
}

func (w *fixture) testRunnerKeepsBeingDeleted(t *testing.T) {
	w.start(t, crashing(func(run runnertest.Run) bool {
		if run.Server != "n2" {
			return false
		}
		onN2 := client.MatchingFields{"spec.nodeName": "n2"}
		if err := w.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace("default"), onN2); err != nil {
			t.Error(err)
		}
		return true
	}))
	test := w.apply(t, "default", "deleted", softAmong("n1", "n2"))
	w.finish(t, test, v1alpha1.PhaseIncomplete, v1alpha1.Counts{NotRun: 2})
	wantNotTested(t, test, "n2 RunnerUnavailable")
	if got := test.Status.NotTested[0].Message; !strings.Contains(got, "was deleted, and had been replaced 3 times") {
		t.Errorf("the message is %q", got)
	}
}

func (w *fixture) testNothingToRun(t *testing.T) {
	w.start(t, &fakenode.Kubelets{})
	test := w.apply(t, "default", "nothing", v1alpha1.DaplTestSpec{Pool: "ib", NodeSelector: onNodes("n1")})
	w.finish(t, test, v1alpha1.PhaseIncomplete, v1alpha1.Counts{})
	wantNotTested(t, test, "n1 NoPorts")
}

func (w *fixture) testStaleNode(t *testing.T) {
	w.patchNode(t, "n4", `{"heartbeatTime": "2020-01-01T00:00:00Z"}`)
	defer w.patchNode(t, "n4", `{"heartbeatTime": null}`)
	w.start(t, &fakenode.Kubelets{})
	test := w.apply(t, "default", "stale", v1alpha1.DaplTestSpec{Tests: oneTest})
	w.finish(t, test, v1alpha1.PhaseIncomplete, v1alpha1.Counts{Passed: 3 * 2 * 2})
	wantNotTested(t, test, "n4 Stale")
}
