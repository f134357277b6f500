// Package testrun reconciles DaplTests. It joins the parts in controllers/internal, and writes each test's status.
package testrun

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/admission"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
	"github.com/kubedapl/kubedapl/controllers/internal/nodeverdict"
	"github.com/kubedapl/kubedapl/controllers/internal/runnerpod"
	"github.com/kubedapl/kubedapl/controllers/quarantine"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// pollInterval is how often a test that waits for its runners, or for a write to be allowed, is looked at again.
const pollInterval = runnerpod.RetryInterval

type reconciler struct {
	client         client.Client
	events         events.EventRecorder
	clock          clock.WithDelayedExecution
	namespace      string
	blockedTimeout time.Duration

	queue      *admission.Queue
	journals   journal.Store
	pods       *runnerpod.Manager
	dialer     *runnerapi.Dialer
	quarantine *quarantine.Updater
	verdicts   nodeverdict.Recorder

	// leading ends with this operator's leadership. Rounds outlast a reconcile, but not it.
	leading context.Context

	// mu guards the map. An entry needs no lock, since one test is never reconciled twice at once.
	mu    sync.Mutex
	tests map[types.NamespacedName]*activeTest
}

// Reconcile takes a test one step further.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	test := &v1alpha1.DaplTest{}
	err := r.client.Get(ctx, req.NamespacedName, test)
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, fmt.Errorf("get test: %w", err)
	}
	if deleted := err != nil || test.DeletionTimestamp != nil; deleted || test.Status.Phase.Finished() {
		r.forget(req.NamespacedName)
		r.queue.Release(req.NamespacedName)
		if deleted {
			return reconcile.Result{}, nil // the garbage collector removes its runners and reports
		}
		// Its TTL may have been edited, or an earlier release may have ended it.
		if err := r.writeStatus(ctx, test, test.Status); err != nil && !errors.Is(err, errStale) {
			return reconcile.Result{}, err
		}
		return r.cleanUp(ctx, test)
	}

	recheck, err := r.reconcileActive(ctx, test)
	if errors.Is(err, journal.ErrBroken) {
		err = r.writeStatus(ctx, test, interrupted(test, err, r.clock.Now()))
	}
	switch {
	case errors.Is(err, errStale):
		return reconcile.Result{RequeueAfter: pollInterval}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: recheck}, nil
}

// reconcileActive works on a test that has not finished. It returns when to look again if nothing happens, or zero.
func (r *reconciler) reconcileActive(ctx context.Context, test *v1alpha1.DaplTest) (recheck time.Duration, err error) {
	active, err := r.load(ctx, test)
	_, canceled := test.Annotations[v1alpha1.AnnotationCancel]
	switch {
	case err != nil:
		return 0, err
	case active.journal == nil && canceled:
		return 0, r.writeStatus(ctx, test, finished(test.Status, v1alpha1.PhaseIncomplete, reasonCanceled, "Canceled before it began", r.clock.Now()))
	case active.journal == nil:
		return r.admit(ctx, test, active)
	case active.ending != nil:
		return 0, r.conclude(ctx, test, active)
	case canceled:
		return 0, r.stop(ctx, test, active, interruption{reasonCanceled, "canceled"})
	}
	if by, preempted := r.queue.PreemptedBy(test); preempted {
		return 0, r.stop(ctx, test, active, interruption{reasonPreempted, "stopped for the administrator's test " + by.String() + "; create it again"})
	}
	return r.advance(ctx, test, active)
}

// errStale marks a status that was not written because the test has changed or gone. That is routine.
var errStale = errors.New("the cached test is out of date")

func (r *reconciler) writeStatus(ctx context.Context, test *v1alpha1.DaplTest, status v1alpha1.DaplTestStatus) error {
	if status = observed(status, test.Generation, r.clock.Now()); equality.Semantic.DeepEqual(test.Status, status) {
		return nil
	}
	before := test.Status
	test.Status = *status.DeepCopy() // the reply is decoded into it
	switch err := r.client.Status().Update(ctx, test); {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return errStale
	case err != nil:
		return fmt.Errorf("write status: %w", err)
	}
	if before.Phase.Finished() {
		return nil
	}
	r.announce(ctx, test, &before)
	if status.Phase.Finished() {
		countTest(&status)
	}
	return nil
}

// cleanUp removes a finished test's runners and, after its TTL, the test.
func (r *reconciler) cleanUp(ctx context.Context, test *v1alpha1.DaplTest) (reconcile.Result, error) {
	if err := r.pods.Remove(ctx, test); err != nil {
		return reconcile.Result{}, err
	}
	ttl, ended := test.Spec.TTLSecondsAfterFinished, test.Status.CompletionTime
	if ttl == nil || ended == nil {
		return reconcile.Result{}, nil
	}
	if left := ended.Add(time.Duration(*ttl) * time.Second).Sub(r.clock.Now()); left > 0 {
		return reconcile.Result{RequeueAfter: left}, nil
	}
	// The precondition spares a test whose TTL has just been raised.
	err := r.client.Delete(ctx, test, client.Preconditions{UID: &test.UID, ResourceVersion: &test.ResourceVersion})
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, fmt.Errorf("delete test after its TTL: %w", err)
	}
	return reconcile.Result{}, nil
}
