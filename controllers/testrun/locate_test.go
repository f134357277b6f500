package testrun

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
	"github.com/kubedapl/kubedapl/runner/runnertest"
)

func TestFaultLocation(t *testing.T) {
	w := newFixture(t)
	t.Run("silent port", w.testSilentPort)
	t.Run("cut path", w.testCutPath)
	t.Run("slow port", w.testSlowPort)
	t.Run("slow runs show at once", w.testSlowRunsShowAtOnce)
	t.Run("busy port", w.testBusyPort)
	t.Run("a new operator carries on with the retests", w.testLeaderChangeInRetests)
	t.Run("burn-in", w.testBurnIn)
	t.Run("quarantine and release", w.testQuarantine)
	t.Run("devices renamed during a test", w.testRenamed)
}

// failing returns a fabric on which the chosen runs time out at stage.
func failing(stage cause.Stage, chosen func(runnertest.Run) bool) *fakenode.Kubelets {
	return behaving(func(_ context.Context, run runnertest.Run) runnertest.Outcome {
		if chosen(run) {
			return runnertest.Fail(stage, cause.Timeout)
		}
		return runnertest.Pass()
	})
}

func wantFindings(t *testing.T, test *v1alpha1.DaplTest, want ...string) {
	t.Helper()
	var got []string
	for _, finding := range test.Status.Findings {
		got = append(got, finding.Summary)
	}
	if !slices.Equal(got, want) || len(want) > 0 && !strings.HasPrefix(test.Status.Summary, want[0]+": ") {
		t.Fatalf("findings are %q and the summary %q, want %q", got, test.Status.Summary, want)
	}
}

func (w *fixture) rdmaNodes(t *testing.T) []v1alpha1.RDMANode {
	t.Helper()
	var nodes v1alpha1.RDMANodeList
	must(t, w.List(t.Context(), &nodes))
	return nodes.Items
}

func (w *fixture) wantLastTests(t *testing.T, test *v1alpha1.DaplTest, want string) {
	t.Helper()
	var got []string
	for _, node := range w.rdmaNodes(t) {
		if last, ok := node.Status.Verdict(test.Status.Pool); ok && last.Name == test.Name && last.Time.Equal(test.Status.CompletionTime) {
			got = append(got, node.Name+" "+string(last.Phase))
		}
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("lastTest is %q, want %s", got, want)
	}
}

// awaitEvents waits for the sorted reasons of an object's events.
func (w *fixture) awaitEvents(t *testing.T, name, want string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var events eventsv1.EventList
		if err := w.List(t.Context(), &events); err != nil {
			return err
		}
		var got []string
		for _, event := range events.Items {
			if event.Regarding.Name == name {
				got = append(got, event.Reason)
			}
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			return fmt.Errorf("the events of %s are %q, want %s", name, got, want)
		}
		return nil
	})
}

func (w *fixture) patchNode(t *testing.T, name, status string) {
	t.Helper()
	node := &v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{Name: name}}
	must(t, w.Status().Patch(t.Context(), node, client.RawPatch(types.MergePatchType, []byte(`{"status": `+status+`}`))))
}

func (w *fixture) testSilentPort(t *testing.T) {
	fabric := failing("connect", func(run runnertest.Run) bool { return run.Uses("n2", "mlx5_1") && run.Job.Round.Number <= 3 })
	inRetests := failing("transfer", func(run runnertest.Run) bool { return run.Uses("n2", "mlx5_1") }).Behave
	inPlan := fabric.Behave
	fabric.Behave = func(ctx context.Context, run runnertest.Run) runnertest.Outcome {
		if run.Job.Round.Number > 3 { // where a failure to connect would only make this test wait longer
			return inRetests(ctx, run)
		}
		return inPlan(ctx, run)
	}
	w.start(t, reporting(fabric, map[string]runnerapi.PortReport{"n2 mlx5_1": {Errors: map[string]int64{"symbol_error": 7}}}))
	counted := testutil.ToFloat64(testFindings.WithLabelValues("roce", "PortFault"))
	test := w.apply(t, "default", "silent", v1alpha1.DaplTestSpec{NodeSelector: onNodes("n1", "n2", "n3")})
	w.finish(t, test, v1alpha1.PhaseFailed, v1alpha1.Counts{Passed: 24, Failed: 4, NotRun: 8})

	wantFindings(t, test, "Port n2 mlx5_1:1 fails with every partner")
	if s := test.Status; !s.Findings[0].Confirmed || !strings.Contains(s.Findings[0].Evidence, "symbol_error +") ||
		s.Retests == 0 || len(s.Failures) != 4 || !meta.IsStatusConditionTrue(s.Conditions, "Failed") {
		t.Errorf("status is %+v", s)
	}
	w.wantLastTests(t, test, "n1 Passed, n2 Failed, n3 Passed")
	w.awaitEvents(t, test.Name, "Failed PortFault Started")
	testenv.Eventually(t, func() error {
		return testutil.GatherAndCompare(metrics.Registry, strings.NewReader(`
# HELP kubedapl_node_last_test_passed 1 if the node passed its last DaplTest, and 0 if its verdict is Failed or Incomplete.
# TYPE kubedapl_node_last_test_passed gauge
kubedapl_node_last_test_passed{node="n1",pool="roce"} 1
kubedapl_node_last_test_passed{node="n2",pool="roce"} 0
kubedapl_node_last_test_passed{node="n3",pool="roce"} 1
`), "kubedapl_node_last_test_passed")
	})
	if got := testutil.ToFloat64(testFindings.WithLabelValues("roce", "PortFault")) - counted; got != 1 {
		t.Errorf("the finding was counted %v times", got)
	}
}

func (w *fixture) testCutPath(t *testing.T) {
	w.start(t, failing("transfer", func(run runnertest.Run) bool { return run.Uses("n1", "mlx5_0") && run.Uses("n3", "mlx5_0") }))
	test := w.apply(t, "default", "cut", v1alpha1.DaplTestSpec{NodeSelector: onNodes("n1", "n2", "n3"), Tests: oneTest})
	w.finish(t, test, v1alpha1.PhaseFailed, v1alpha1.Counts{Passed: 10, Failed: 2})
	wantFindings(t, test, "The path between n1 mlx5_0:1 and n3 mlx5_0:1 fails")
}

func slowOnN4() *fakenode.Kubelets {
	return behaving(func(_ context.Context, run runnertest.Run) runnertest.Outcome {
		if run.Uses("n4", "mlx5_0") {
			return runnertest.Outcome{Measurement: runnerapi.Measurement{BitsPerSecond: 20e9}}
		}
		return runnertest.Pass()
	})
}

func (w *fixture) testSlowPort(t *testing.T) {
	w.editPorts(t, "n4", func(ports []v1alpha1.Port) {
		ports[0].Warnings = []v1alpha1.PortWarning{{Reason: v1alpha1.WarningPCIeDowngraded, Message: "Gen3 x4 instead of Gen5 x16"}}
	})
	w.start(t, slowOnN4())
	test := w.apply(t, "default", "slow", v1alpha1.DaplTestSpec{Tests: oneTest})
	w.finish(t, test, v1alpha1.PhaseFailed, v1alpha1.Counts{Passed: 18, Slow: 6})
	wantFindings(t, test, "Port n4 mlx5_0:1 is slow")
	if got := test.Status.Findings[0].Evidence; !strings.HasSuffix(got, "Port n4 mlx5_0:1 has the warning PCIeDowngraded: Gen3 x4 instead of Gen5 x16.") {
		t.Errorf("the evidence is %q", got)
	}
}

func (w *fixture) testSlowRunsShowAtOnce(t *testing.T) {
	fabric, _ := hangingWhile(func(run runnertest.Run) bool { return run.Job.Round.Number == 2 })
	hold, slow := fabric.Behave, slowOnN4().Behave
	fabric.Behave = func(ctx context.Context, run runnertest.Run) runnertest.Outcome {
		hold(ctx, run)
		return slow(ctx, run)
	}
	w.start(t, fabric)
	fillsLink := []v1alpha1.Test{{Name: "write", Args: "-T P --duration 1s --warmup 500ms --endpoints 4 RW 1048576"}}
	test := w.apply(t, "default", "slow-so-far", v1alpha1.DaplTestSpec{Tests: fillsLink})
	w.await(t, test, func(s *v1alpha1.DaplTestStatus) bool { return s.Passed > 0 })
	if s := test.Status; s.Phase != v1alpha1.PhaseRunning || s.Counts != (v1alpha1.Counts{Passed: 6, Slow: 2}) || len(s.Failures) != 2 {
		t.Errorf("after one round, the status is %+v", s)
	}
}

// Whoever holds the port, it is its traffic that makes it busy.
func (w *fixture) testBusyPort(t *testing.T) {
	w.start(t, reporting(slowOnN4(), map[string]runnerapi.PortReport{"n4 mlx5_0": {Busy: true}}))
	w.finish(t, w.apply(t, "default", "busy", v1alpha1.DaplTestSpec{Tests: oneTest}), v1alpha1.PhasePassed, v1alpha1.Counts{Passed: 24})
	demanding := []v1alpha1.Test{{Name: "read", Args: "-T P RR 4096", Expect: v1alpha1.Expect{MinLinkPercent: 80}}}
	test := w.apply(t, "default", "unchecked", v1alpha1.DaplTestSpec{Tests: demanding})
	w.finish(t, test, v1alpha1.PhaseIncomplete, v1alpha1.Counts{Passed: 24})
	if !strings.HasPrefix(test.Status.Summary, "The expectations of 6 runs could not be checked") {
		t.Errorf("the summary is %q", test.Status.Summary)
	}
}

func (w *fixture) testLeaderChangeInRetests(t *testing.T) {
	var firstRetestRuns atomic.Int32
	fabric, hanging := hangingWhile(func(run runnertest.Run) bool { return run.Job.Round.Attempt == 5 && run.Uses("n1", "mlx5_0") })
	hold, fail := fabric.Behave, failing("transfer", func(run runnertest.Run) bool { return run.Uses("n1", "mlx5_0") }).Behave
	fabric.Behave = func(ctx context.Context, run runnertest.Run) runnertest.Outcome {
		if run.Job.Round.Number == 4 && run.Uses("n1", "mlx5_0") {
			firstRetestRuns.Add(1)
		}
		hold(ctx, run)
		return fail(ctx, run)
	}
	stop := w.start(t, fabric)
	test := w.apply(t, "default", "retests", v1alpha1.DaplTestSpec{Tests: oneTest})
	awaitCount(t, hanging, 1)
	stop()
	w.startOperator(t)
	w.finish(t, test, v1alpha1.PhaseFailed, v1alpha1.Counts{Passed: 18, Failed: 6})
	wantFindings(t, test, "Port n1 mlx5_0:1 fails with every partner")
	if got := firstRetestRuns.Load(); got != 2 || test.Status.Retests != 4 {
		t.Errorf("the stored retest made %d runs and the retests %d results, want 2 and 4", got, test.Status.Retests)
	}
}

func (w *fixture) testBurnIn(t *testing.T) {
	w.start(t, &fakenode.Kubelets{})
	test := w.apply(t, "default", "burn-in", v1alpha1.DaplTestSpec{
		Pool: "soft", NodeSelector: onNodes("n1", "n2"), Tests: oneTest, Duration: &metav1.Duration{Duration: time.Hour},
	})
	// Each of an hour's rounds lasts 3.6 s.
	w.await(t, test, func(s *v1alpha1.DaplTestStatus) bool { return s.Passed >= 4 })
	if s := test.Status; s.Phase != v1alpha1.PhaseRunning || s.Planned <= s.Passed || !strings.Contains(s.Summary, "burn-in") {
		t.Errorf("status is %+v", s)
	}
	testenv.Eventually(t, func() error {
		var reports v1alpha1.DaplTestReportList
		must(t, w.List(t.Context(), &reports, client.MatchingLabels{v1alpha1.LabelTest: test.Name}))
		if !slices.ContainsFunc(reports.Items, func(r v1alpha1.DaplTestReport) bool { return len(r.Results) > 0 && r.Results[0].Repeats > 0 }) {
			return fmt.Errorf("none of %d rounds has filled its time", len(reports.Items))
		}
		return nil
	})
	must(t, w.Delete(t.Context(), test))
}

func (w *fixture) wantQuarantine(t *testing.T, want string) {
	t.Helper()
	var got []string
	for _, node := range w.rdmaNodes(t) {
		for _, entry := range node.Spec.Quarantine {
			got = append(got, fmt.Sprintf("%s %s by %q", node.Name, entry.Device, entry.Test))
		}
	}
	if strings.Join(got, ", ") != want {
		t.Fatalf("the quarantine is %s, want %s", got, want)
	}
}

// Two of the pool's eight ports may be in quarantine, and a person has put one there.
func (w *fixture) testQuarantine(t *testing.T) {
	var repaired atomic.Bool
	w.start(t, failing("transfer", func(run runnertest.Run) bool {
		return !repaired.Load() && (run.Uses("n2", "mlx5_0") || run.Uses("n3", "mlx5_1"))
	}))
	must(t, w.Patch(t.Context(), &v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}, client.RawPatch(types.MergePatchType,
		[]byte(`{"spec": {"quarantine": [{"device": "mlx5_0", "port": 1, "reason": "mine"}]}}`))))
	const byHand, both = `n1 mlx5_0 by ""`, `n1 mlx5_0 by "", n2 mlx5_0 by "kubedapl/strict"`
	run := func(namespace, name string, onFault v1alpha1.OnFault) *v1alpha1.DaplTest {
		test := w.apply(t, namespace, name, v1alpha1.DaplTestSpec{Tests: lineRateTest, OnFault: onFault})
		if repaired.Load() {
			w.finish(t, test, v1alpha1.PhasePassed, v1alpha1.Counts{Passed: 24})
		} else {
			w.finish(t, test, v1alpha1.PhaseFailed, v1alpha1.Counts{Passed: 12, Failed: 12})
		}
		return test
	}

	run("default", "past-the-webhook", v1alpha1.OnFaultQuarantine)
	run("kubedapl", "lenient", v1alpha1.OnFaultReport)
	w.wantQuarantine(t, byHand)

	status := run("kubedapl", "strict", v1alpha1.OnFaultQuarantine).Status
	w.wantQuarantine(t, both)
	if len(status.Quarantined) != 1 || !strings.Contains(status.Summary, "1 port quarantined; 1 port left in use") {
		t.Errorf("status is %+v", status)
	}

	repaired.Store(true)
	run("default", "tenant", v1alpha1.OnFaultReport)
	w.finish(t, w.apply(t, "kubedapl", "light", v1alpha1.DaplTestSpec{Tests: oneTest}), v1alpha1.PhasePassed, v1alpha1.Counts{Passed: 24})
	w.wantQuarantine(t, both)
	if summary := run("kubedapl", "repaired", v1alpha1.OnFaultReport).Status.Summary; !strings.HasSuffix(summary, "; 1 port released.") {
		t.Errorf("the summary is %q", summary)
	}
	w.wantQuarantine(t, byHand)
	w.awaitEvents(t, "n2", "Quarantined Released")
}

func (w *fixture) editPorts(t *testing.T, name string, edit func([]v1alpha1.Port)) {
	t.Helper()
	var node v1alpha1.RDMANode
	must(t, w.Get(t.Context(), client.ObjectKey{Name: name}, &node))
	edit(node.Status.Ports)
	must(t, w.Status().Update(t.Context(), &node))
}

func (w *fixture) testRenamed(t *testing.T) {
	slot := fakenode.Ports(v1alpha1.TransportRoCE, 1)[0].Slot
	renamed := make(chan struct{})
	w.start(t, failing("transfer", func(run runnertest.Run) bool {
		<-renamed
		return (run.Client == "n3" || run.Server == "n3") && run.Job.Adapter.Slot == slot
	}))
	test := w.apply(t, "kubedapl", "renamed", v1alpha1.DaplTestSpec{Tests: oneTest, OnFault: v1alpha1.OnFaultQuarantine})
	w.await(t, test, func(s *v1alpha1.DaplTestStatus) bool { return s.Attempts > 0 })
	w.editPorts(t, "n3", func(ports []v1alpha1.Port) { ports[0].Device, ports[1].Device = ports[1].Device, ports[0].Device })
	close(renamed)
	w.finish(t, test, v1alpha1.PhaseFailed, v1alpha1.Counts{Passed: 18, Failed: 6})
	want := []v1alpha1.PortRef{{Node: "n3", Device: "mlx5_1", Port: 1, Slot: slot}}
	if s := test.Status; s.Findings[0].Slot != slot || !slices.Equal(s.Quarantined, want) {
		t.Errorf("findings are %+v, and quarantined %+v", s.Findings, s.Quarantined)
	}
}
