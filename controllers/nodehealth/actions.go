package nodehealth

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/reconciling"
	"github.com/kubedapl/kubedapl/controllers/quarantine"
	"github.com/kubedapl/kubedapl/internal/portverdict"
)

// actionDelay is longer than a device plugin takes to see a link go down.
const actionDelay = 2 * time.Second

// actionReconciler decides what is out of use. That follows from all nodes, so there is one request.
type actionReconciler struct {
	Options

	events events.EventRecorder
}

func setupActions(mgr manager.Manager, opts Options, recorder events.EventRecorder) error {
	return builder.ControllerManagedBy(mgr).
		Named("fault-actions").
		Watches(&v1alpha1.RDMANode{}, wholeCluster(actionDelay), builder.WithPredicates(predicate.Funcs{UpdateFunc: changesFaults})).
		WithOptions(reconciling.Options(1, reconcileTimeout)).
		Complete(actionReconciler{opts, recorder})
}

// changesFaults passes over heartbeats and grants.
func changesFaults(e event.UpdateEvent) bool {
	before, isNode := e.ObjectOld.(*v1alpha1.RDMANode)
	after, _ := e.ObjectNew.(*v1alpha1.RDMANode)
	now := time.Now()
	return isNode && (before.Generation != after.Generation || len(before.Status.Monitor) != len(after.Status.Monitor) ||
		!slices.EqualFunc(portverdict.Of(before, now), portverdict.Of(after, now), func(a, b portverdict.Verdict) bool {
			return a.Reason == b.Reason && a.Confirmed == b.Confirmed
		}))
}

func (r actionReconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	changes, err := r.Quarantine.Follow(ctx, r.Taint, time.Now())
	for _, change := range changes {
		r.announce(change)
	}
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: actionDelay / 4}, nil
	}
	return reconcile.Result{}, err
}

func (r actionReconciler) announce(change quarantine.Change) {
	say := func(happened bool, kind, reason, note string) {
		if happened {
			r.events.Eventf(change.Node, nil, kind, reason, "Act", "%s", note)
		}
	}
	say(len(change.Quarantined) > 0, corev1.EventTypeWarning, "Quarantined", "The monitor quarantined "+quarantine.Names(change.Quarantined)+".")
	say(len(change.Released) > 0, corev1.EventTypeNormal, "Released", "The monitor released "+quarantine.Names(change.Released)+".")
	say(change.Tainted, corev1.EventTypeWarning, "Tainted", "The node has a confirmed fault, and gets the taint "+v1alpha1.TaintUnhealthy+".")
	say(change.Untainted, corev1.EventTypeNormal, "Untainted", "The node loses the taint "+v1alpha1.TaintUnhealthy+".")
}
