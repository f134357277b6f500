package testrun

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
	"github.com/kubedapl/kubedapl/controllers/internal/owned"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner/runnertest"
)

func TestLifeCycle(t *testing.T) {
	w := newWorld(t)
	t.Run("a new operator carries on", w.testLeaderChange)
	t.Run("a lost plan ends the test", w.testLostPlan)
	t.Run("tests that share a node queue", w.testQueue)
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

func (w *world) testLeaderChange(t *testing.T) {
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

func (w *world) testLostPlan(t *testing.T) {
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

func (w *world) testQueue(t *testing.T) {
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

func (w *world) testDeadlineAndTTL(t *testing.T) {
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
	testenv.Eventually(t, func() error {
		if err := w.Get(t.Context(), client.ObjectKeyFromObject(test), test); !apierrors.IsNotFound(err) {
			return fmt.Errorf("the test outlives its TTL: %w", err)
		}
		return nil
	})
}
