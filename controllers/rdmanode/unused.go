package rdmanode

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/survey"
)

// unusedReconciler tells each node which of its slots are unused. That follows from all nodes, so there is one request.
type unusedReconciler struct{ client client.Client }

func setupUnused(mgr manager.Manager) error {
	whole := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{{}} })
	return builder.ControllerManagedBy(mgr).
		Named("unused-slots").
		Watches(&v1alpha1.RDMANode{}, whole, builder.WithPredicates(predicate.Funcs{UpdateFunc: changesUse})).
		WithOptions(controller.Options{ReconciliationTimeout: reconcileTimeout}).
		Complete(unusedReconciler{mgr.GetClient()})
}

// changesUse passes over heartbeats, grants and changes of health.
func changesUse(e event.UpdateEvent) bool {
	before, isNode := e.ObjectOld.(*v1alpha1.RDMANode)
	after, _ := e.ObjectNew.(*v1alpha1.RDMANode)
	return isNode && (!slices.Equal(before.Spec.UnusedSlots, after.Spec.UnusedSlots) ||
		!slices.EqualFunc(before.Status.Ports, after.Status.Ports, survey.SameUse))
}

func (r unusedReconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	var nodes v1alpha1.RDMANodeList
	if err := r.client.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, fmt.Errorf("list RDMANodes: %w", err)
	}
	unused := survey.Of(nodes.Items).Unused()
	var errs []error
	for i := range nodes.Items {
		seen := &nodes.Items[i]
		var slots []string
		for _, port := range seen.Status.Ports {
			if unused.Has(port, seen.Status.Ports) {
				slots = append(slots, port.Slot)
			}
		}
		if slices.Equal(slots, seen.Spec.UnusedSlots) {
			continue
		}
		want := seen.DeepCopy()
		want.Spec.UnusedSlots = slots
		if err := client.IgnoreNotFound(r.client.Patch(ctx, want, client.MergeFrom(seen))); err != nil {
			errs = append(errs, fmt.Errorf("write the unused slots of node %s: %w", seen.Name, err))
		}
	}
	return reconcile.Result{}, errors.Join(errs...)
}
