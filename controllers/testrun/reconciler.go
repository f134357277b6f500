// Package testrun carries out DaplTests.
//
// A test's state is its record: a fixed plan, cut into parts, and one DaplTestReport for each part
// that has run. A report's name follows from its part, so the API server accepts each part once. What
// the reconciler holds in memory is a copy of the record, which a new leader reads back to carry on.
// Repeats of the plan and retests are further parts, which follow from the plan and the stored results.
package testrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// pollInterval is how often a test that waits for the queue or for runners is looked at again.
const pollInterval = 2 * time.Second

// Options configures the reconciler.
type Options struct {
	// Identity is the key that runners obey. All replicas must share it.
	Identity runnerapi.Identity
	// DefaultPool is the pool of tests that name none, or empty for the first that the cluster has.
	DefaultPool string
	// Image and PullPolicy are those of runners.
	Image      string
	PullPolicy corev1.PullPolicy
	// Runner holds the settings that every test's runners start from.
	Runner RunnerDefaults
	// Port is the TCP port on which runners take calls.
	Port uint16
	// Patience is how long an obstacle, such as a failing image pull, may last before a test goes on without the node.
	Patience time.Duration
	// Namespace is the operator's own. Only tests there quarantine and release ports, as a tenant could forge results.
	Namespace string
	// QuarantinePercent is the share of a pool's ports beyond which tests quarantine no more.
	QuarantinePercent int
}

type reconciler struct {
	client client.Client
	// live reads reports, which are never cached, and whatever must not be stale.
	live   client.Reader
	events events.EventRecorder
	opts   Options

	// leading ends with this operator's leadership. Rounds outlast a reconcile, but not it.
	leading context.Context
	wake    func(reconcile.Request)
	// runs needs no lock, because there is one worker. So two tests cannot leave the queue at once.
	runs map[types.NamespacedName]*run
}

// Setup adds the reconciler to mgr, whose cache must hold the pods labelled v1alpha1.RoleRunner.
func Setup(ctx context.Context, mgr manager.Manager, opts Options) error {
	if err := mgr.GetFieldIndexer().IndexField(ctx, &corev1.Pod{}, testIndex, testOf); err != nil {
		return fmt.Errorf("index runner pods: %w", err)
	}
	if err := mgr.Add(nodeMetrics{mgr.GetClient()}); err != nil {
		return fmt.Errorf("add the metrics of nodes: %w", err)
	}
	r := &reconciler{
		client: mgr.GetClient(), live: mgr.GetAPIReader(), events: mgr.GetEventRecorder(v1alpha1.Group + "/dapltest"),
		opts: opts, runs: map[types.NamespacedName]*run{},
	}
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.DaplTest{}).
		Owns(&corev1.Pod{}).
		WatchesRawSource(source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			r.leading, r.wake = ctx, queue.Add
			return nil
		})).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: 1,
			ReconciliationTimeout:   2 * time.Minute,
			// The usual back-off grows to 16 minutes, which would overshoot deadlines.
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 10*time.Second),
		}).
		Complete(r)
}

// Reconcile takes a test one step further.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	test := &v1alpha1.DaplTest{}
	switch err := r.client.Get(ctx, req.NamespacedName, test); {
	case apierrors.IsNotFound(err) || test.DeletionTimestamp != nil:
		r.forget(req.NamespacedName) // the garbage collector removes its runners and reports
		return reconcile.Result{}, nil
	case err != nil:
		return reconcile.Result{}, fmt.Errorf("get test: %w", err)
	case test.Status.Phase.Finished():
		r.forget(req.NamespacedName)
		return r.tidy(ctx, test)
	}

	run, err := r.recall(ctx, test)
	switch {
	case errors.Is(err, errBrokenRecord):
		return reconcile.Result{}, r.writeStatus(ctx, test, interrupted(test, err, time.Now()))
	case err != nil:
		return reconcile.Result{}, err
	case run.record == nil:
		return r.admit(ctx, test, run)
	}
	return r.advance(ctx, test, run)
}

// advance stores the round that has ended, if any, and begins the next.
func (r *reconciler) advance(ctx context.Context, test *v1alpha1.DaplTest, run *run) (reconcile.Result, error) {
	now := time.Now()
	if run.ending != nil {
		return r.conclude(ctx, test, run, now)
	}
	runners, err := r.syncRunners(ctx, test, run, now)
	if err != nil {
		return reconcile.Result{}, err
	}
	rec := run.record
	inTime := now.Before(rec.plan.deadline(test))
	seen := observation{record: rec, runners: runners}
	ended := run.round != nil && run.round.hasEnded()
	if ended && inTime {
		seen.lost, seen.replacing = run.round.lostPairs(runners, now, r.crashNotice(rec))
	}
	if ended && len(seen.lost) == 0 && !seen.replacing {
		seen.storeErr = r.storeRound(ctx, test, run, runners)
	}
	if len(rec.pending) == 0 && inTime {
		rec.extend(now)
	}
	if len(rec.pending) == 0 {
		return r.conclude(ctx, test, run, now)
	}
	seen.busy = run.round != nil && len(seen.lost) == 0
	next := decide(test, seen, now)
	if next.begin && test.Status.Attempts == 0 && inTime {
		if revised := rec.withoutAbsentPartners(runners); revised != nil {
			return r.revisePlan(ctx, test, run, revised)
		}
	}
	// The write fails if the test was read from a stale cache, so no attempt number is used twice.
	if err := r.writeStatus(ctx, test, next.status); err != nil {
		if apierrors.IsConflict(err) {
			return reconcile.Result{RequeueAfter: pollInterval}, nil
		}
		return reconcile.Result{}, err
	}
	if next.begin {
		pairs := seen.lost
		if run.round == nil {
			run.round = newRound(rec.nextRound())
			pairs = slices.Concat(run.round.pairs...)
		}
		r.begin(test, rec.plan, run.round, pairs, runners)
	}
	if seen.storeErr != nil {
		return reconcile.Result{}, seen.storeErr
	}
	return reconcile.Result{RequeueAfter: next.recheck}, nil
}

// revisePlan replaces the plan of a test that has yet to begin a round. The revision is stored only once.
func (r *reconciler) revisePlan(ctx context.Context, test *v1alpha1.DaplTest, run *run, revised *testPlan) (reconcile.Result, error) {
	encoded, err := revised.encode()
	if err == nil {
		err = r.savePlan(ctx, test, run, revisedPlanSuffix, encoded)
	}
	if err != nil {
		return reconcile.Result{}, fmt.Errorf("leave out the partners that have no runner: %w", err)
	}
	return r.advance(ctx, test, run)
}

func (r *reconciler) writeStatus(ctx context.Context, test *v1alpha1.DaplTest, status v1alpha1.DaplTestStatus) error {
	if equality.Semantic.DeepEqual(test.Status, status) {
		return nil
	}
	before := test.Status
	test.Status = *status.DeepCopy() // the reply is decoded into it
	if err := r.client.Status().Update(ctx, test); err != nil {
		return fmt.Errorf("write status: %w", err)
	}
	r.announce(test, &before)
	if status.Phase.Finished() {
		countTest(&status)
	}
	return nil
}

// tidy removes a finished test's runners and, after its TTL, the test.
func (r *reconciler) tidy(ctx context.Context, test *v1alpha1.DaplTest) (reconcile.Result, error) {
	if err := r.removeRunners(ctx, test); err != nil {
		return reconcile.Result{}, err
	}
	ttl, ended := test.Spec.TTLSecondsAfterFinished, test.Status.CompletionTime
	if ttl == nil || ended == nil {
		return reconcile.Result{}, nil
	}
	if left := time.Until(ended.Add(time.Duration(*ttl) * time.Second)); left > 0 {
		return reconcile.Result{RequeueAfter: left}, nil
	}
	// The precondition spares a test whose TTL has just been raised.
	err := r.client.Delete(ctx, test, client.Preconditions{UID: &test.UID, ResourceVersion: &test.ResourceVersion})
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, fmt.Errorf("delete test after its TTL: %w", err)
	}
	return reconcile.Result{}, nil
}
