package testrun

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// endingTimeout is how long RDMANodes that cannot be written may hold up a verdict.
const endingTimeout = time.Minute

// ending is the work between a test's last round and its verdict.
type ending struct {
	began      time.Time
	quarantine quarantineResult
	settled    bool
}

// conclude updates the RDMANodes and then gives the verdict, so that whoever waits for the verdict
// finds them up to date. An operator that takes over in between repeats the updates, to the same effect.
func (r *reconciler) conclude(ctx context.Context, test *v1alpha1.DaplTest, run *run, now time.Time) (reconcile.Result, error) {
	if run.ending == nil {
		run.ending = &ending{began: now}
	}
	end := run.ending
	if !end.settled {
		err := errors.Join(r.updateQuarantine(ctx, test, run.record, &end.quarantine), r.recordVerdicts(ctx, test, run.record, end.began))
		if err != nil && now.Before(end.began.Add(endingTimeout)) {
			return reconcile.Result{}, err
		}
		if end.settled = true; err != nil {
			r.event(test, nil, corev1.EventTypeWarning, eventNodesNotUpdated, err.Error())
		}
	}
	err := r.writeStatus(ctx, test, verdict(test, run.record, end.quarantine, end.began))
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: pollInterval}, nil
	}
	return reconcile.Result{}, err
}
