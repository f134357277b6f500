package testrun

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
	"github.com/kubedapl/kubedapl/controllers/internal/owned"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner/runnertest"
)

func TestLifeCycle(t *testing.T) {
	w := newFixture(t)
	t.Run("a new operator carries on", w.testLeaderChange)
	t.Run("a lost plan ends the test", w.testLostPlan)
	t.Run("a test that release 0.1.0 left running ends, and keeps its results", w.testEarlierRelease)
	t.Run("a plan that is refused ends the test", w.testRefusedPlan)
	t.Run("tests that share a node queue", w.testQueue)
	t.Run("an administrator's test stops a tenant's, which keeps its results", w.testPreemption)
	t.Run("a canceled test keeps its results, and judges no node", w.testCancel)
	t.Run("deadline and TTL", w.testDeadlineAndTTL)
}

// hangingWhile returns a fabric whose runs hang, until they are cancelled, while held says so. It counts those hanging.
func hangingWhile(held func(runnertest.Run) bool) (*fakenode.Kubelets, *atomic.Int32) {
	hanging := new(atomic.Int32)
	return behaving(func(ctx context.Context, run runnertest.Run) runnertest.Outcome {
		if held(run) {
			hanging.Add(1)
			defer hanging.Add(-1)
			<-ctx.Done()
		}
		return runnertest.Pass()
	}), hanging
}

func awaitCount(t *testing.T, hanging *atomic.Int32, want int32) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := hanging.Load(); got != want {
			return fmt.Errorf("%d runs are hanging, want %d", got, want)
		}
		return nil
	})
}

func (w *fixture) testLeaderChange(t *testing.T) {
	var firstRoundRuns atomic.Int32
	fabric, hanging := hangingWhile(func(run runnertest.Run) bool {
		if run.Job.Round.Number == 1 {
			firstRoundRuns.Add(1)
		}
		return run.Job.Round.Attempt == 2
	})
	stop := w.start(t, fabric)
	tests := make([]v1alpha1.Test, journal.ResultsPerReport/4) // so that each round's four pairs take two reports
	for i := range tests {
		tests[i] = v1alpha1.Test{Name: fmt.Sprint("t", i), Args: "-T P RW"}
	}
	test := w.apply(t, "default", "hand-over", v1alpha1.DaplTestSpec{Tests: tests})
	awaitCount(t, hanging, 4)
	stop()
	awaitCount(t, hanging, 0)

	// As if the operator had died between a round's two reports, and a node had since changed.
	must(t, w.Delete(t.Context(), &v1alpha1.DaplTestReport{ObjectMeta: owned.Meta(test, "1-2")}))
	changed := &v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{Name: "n4"}}
	must(t, w.Status().Patch(t.Context(), changed, client.RawPatch(types.MergePatchType, []byte(`{"status": {"ports": []}}`))))
	w.startOperator(t)
	w.finish(t, test, v1alpha1.PhasePassed, v1alpha1.Counts{Passed: 4 * 3 * 2 * journal.ResultsPerReport / 4})
	if got := firstRoundRuns.Load(); got != 3*journal.ResultsPerReport {
		t.Errorf("round 1 made %d runs, want those of its two reports and of the lost one again", got)
	}
}

func (w *fixture) testLostPlan(t *testing.T) {
	fabric, hanging := hangingWhile(func(runnertest.Run) bool { return true })
	stop := w.start(t, fabric)
	test := w.apply(t, "default", "lost", softAmong("n1"))
	awaitCount(t, hanging, 1)
	stop()
	must(t, w.Delete(t.Context(), &v1alpha1.DaplTestReport{ObjectMeta: owned.Meta(test, "plan")}))
	w.startOperator(t)
	w.await(t, test, func(s *v1alpha1.DaplTestStatus) bool { return s.Phase.Finished() })
	if s := test.Status; s.Phase != v1alpha1.PhaseIncomplete || s.NotRun != 1 || !strings.Contains(s.Summary, "has been deleted") {
		t.Errorf("status is %+v", s)
	}
}

func (w *fixture) testEarlierRelease(t *testing.T) {
	create := func(file string, object client.Object, owner *v1alpha1.DaplTest) {
		text, err := os.ReadFile(testenv.Path("api", "v1alpha1", "testdata", "0.1.0", file))
		must(t, err)
		must(t, yaml.UnmarshalStrict(text, object))
		if owner != nil {
			meta := owned.Meta(owner, strings.TrimSuffix(strings.TrimPrefix(file, "dapltestreport-"), ".yaml"))
			object.SetName(meta.Name)
			object.SetLabels(meta.Labels)
			object.SetOwnerReferences(meta.OwnerReferences)
		}
		must(t, w.Create(t.Context(), object))
	}
	test, round := &v1alpha1.DaplTest{}, &v1alpha1.DaplTestReport{}
	create("dapltest.yaml", test, nil)
	create("dapltestreport-plan.yaml", &v1alpha1.DaplTestReport{}, test)
	create("dapltestreport-1-1.yaml", round, test)
	done := int32(len(round.Results))
	test.Status = v1alpha1.DaplTestStatus{Phase: v1alpha1.PhaseRunning, StartTime: new(metav1.Now()), Planned: 12, Counts: v1alpha1.Counts{Passed: done}}
	must(t, w.Status().Update(t.Context(), test))
	runner := &corev1.Pod{ObjectMeta: owned.Meta(test, "runner"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "runner", Image: "old"}}}}
	must(t, w.Create(t.Context(), runner))

	w.startOperator(t)
	w.await(t, test, func(s *v1alpha1.DaplTestStatus) bool { return s.Phase.Finished() })
	if s := test.Status; s.Phase != v1alpha1.PhaseIncomplete || s.Passed != done || s.NotRun != 12-done || !strings.Contains(s.Summary, "another version") {
		t.Errorf("status is %+v", s)
	}
	w.awaitGone(t, runner)
	must(t, w.Get(t.Context(), client.ObjectKeyFromObject(round), round))
}

func (w *fixture) testRefusedPlan(t *testing.T) {
	must(t, w.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "no-reports"}}))
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: "no-reports", Name: "quota"}}
	quota.Spec.Hard = corev1.ResourceList{"count/dapltestreports.kubedapl.io": resource.Quantity{}}
	must(t, w.Create(t.Context(), quota))
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: quota.Spec.Hard} // no quota controller runs here
	must(t, w.Status().Update(t.Context(), quota))
	w.start(t, &fakenode.Kubelets{})
	refused, behind := w.apply(t, "no-reports", "a", softAmong("n1")), w.apply(t, "restricted", "b", softAmong("n1"))
	w.finish(t, refused, v1alpha1.PhaseIncomplete, v1alpha1.Counts{})
	if !strings.Contains(refused.Status.Summary, "exceeded quota") {
		t.Errorf("the summary is %q", refused.Status.Summary)
	}
	w.finish(t, behind, v1alpha1.PhasePassed, v1alpha1.Counts{Passed: 1})
}

func (w *fixture) awaitGone(t *testing.T, object client.Object) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if err := w.Get(t.Context(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
			return fmt.Errorf("%s is still there: %w", object.GetName(), err)
		}
		return nil
	})
}

func (w *fixture) testQueue(t *testing.T) {
	fabric, hanging := hangingWhile(func(run runnertest.Run) bool { return run.Client == "n1" })
	w.start(t, fabric)
	apply := func(name string, nodes ...string) *v1alpha1.DaplTest {
		return w.apply(t, "default", name, softAmong(nodes...))
	}
	first := apply("queue-1", "n1", "n2")
	awaitCount(t, hanging, 1)
	second, third, apart := apply("queue-2", "n2", "n3"), apply("queue-3", "n3"), apply("queue-4", "n4")
	w.finish(t, apart, v1alpha1.PhasePassed, v1alpha1.Counts{Passed: 1})
	for test, ahead := range map[*v1alpha1.DaplTest]string{second: "default/queue-1", third: "default/queue-2"} {
		w.await(t, test, func(s *v1alpha1.DaplTestStatus) bool { return s.Phase != "" })
		if s := test.Status; s.Phase != v1alpha1.PhaseQueued || !strings.Contains(s.Summary, ahead) {
			t.Errorf("%s should wait for %s: %+v", test.Name, ahead, s)
		}
	}

	must(t, w.Delete(t.Context(), first))
	awaitCount(t, hanging, 0)
	w.finish(t, second, v1alpha1.PhasePassed, v1alpha1.Counts{Passed: 2})
	w.finish(t, third, v1alpha1.PhasePassed, v1alpha1.Counts{Passed: 1})
	if third.Status.StartTime.Before(second.Status.CompletionTime) {
		t.Errorf("the third started at %v, before the second ended at %v", third.Status.StartTime, second.Status.CompletionTime)
	}
}

func (w *fixture) testPreemption(t *testing.T) {
	fabric, hanging := hangingWhile(func(run runnertest.Run) bool { return run.Job.Round.Number == 2 })
	w.start(t, fabric)
	spec := softAmong("n1", "n2", "n3", "n4")
	spec.RecordVerdicts = new(false)
	tenants := w.apply(t, "restricted", "tenant", spec)
	awaitCount(t, hanging, 2)

	w.finish(t, w.apply(t, "default", "administrator", softAmong("n1", "n2")), v1alpha1.PhasePassed, v1alpha1.Counts{Passed: 2})
	w.await(t, tenants, func(s *v1alpha1.DaplTestStatus) bool { return s.Phase.Finished() })
	if s := tenants.Status; s.Phase != v1alpha1.PhaseIncomplete || s.Counts != (v1alpha1.Counts{Passed: 4, NotRun: 8}) ||
		s.Conditions[0].Reason != reasonPreempted || !strings.Contains(s.Summary, "default/administrator") {
		t.Errorf("status is %+v", s)
	}
	awaitCount(t, hanging, 0)
}

func (w *fixture) testCancel(t *testing.T) {
	fabric, hanging := hangingWhile(func(run runnertest.Run) bool { return run.Job.Round.Number == 2 })
	w.start(t, fabric)
	running := w.apply(t, "default", "canceled", softAmong("n1", "n2", "n3", "n4"))
	awaitCount(t, hanging, 2)
	waiting := w.apply(t, "default", "canceled-in-the-queue", softAmong("n1", "n2"))
	cancel := func(test *v1alpha1.DaplTest, want v1alpha1.Counts) {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"annotations": {"kubedapl.io/cancel": ""}}}`))
		must(t, w.Patch(t.Context(), test, patch))
		w.await(t, test, func(s *v1alpha1.DaplTestStatus) bool { return s.Phase.Finished() })
		if s := test.Status; s.Phase != v1alpha1.PhaseIncomplete || s.Counts != want || s.Conditions[0].Reason != reasonCanceled {
			t.Errorf("status is %+v", s)
		}
	}
	var before, after v1alpha1.RDMANode
	must(t, w.Get(t.Context(), client.ObjectKey{Name: "n1"}, &before))
	cancel(waiting, v1alpha1.Counts{})
	cancel(running, v1alpha1.Counts{Passed: 4, NotRun: 8})
	awaitCount(t, hanging, 0)
	if must(t, w.Get(t.Context(), client.ObjectKey{Name: "n1"}, &after)); after.ResourceVersion != before.ResourceVersion {
		t.Errorf("the node's status became %+v", after.Status)
	}
}

func (w *fixture) testDeadlineAndTTL(t *testing.T) {
	fabric, hanging := hangingWhile(func(runnertest.Run) bool { return true })
	clock := clocktesting.NewFakeClock(time.Now())
	w.opts.Clock = clock
	w.start(t, fabric)
	w.opts.Clock = nil
	test := w.apply(t, "default", "deadline", v1alpha1.DaplTestSpec{Pool: "soft", Tests: oneTest})
	awaitCount(t, hanging, 2)
	clock.Step(time.Hour)
	w.finish(t, test, v1alpha1.PhaseIncomplete, v1alpha1.Counts{NotRun: 12})
	if reason := test.Status.Conditions[0].Reason; reason != string(cause.DeadlineExceeded) {
		t.Errorf("the reason is %s", reason)
	}

	clock.Step(time.Hour)
	test.Spec.TTLSecondsAfterFinished = new(int32(3600))
	must(t, w.Update(t.Context(), test))
	w.awaitGone(t, test)
}
