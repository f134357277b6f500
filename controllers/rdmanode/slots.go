package rdmanode

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/reconciling"
	"github.com/kubedapl/kubedapl/internal/survey"
)

// slotsReconciler tells each node which of its slots are unused, and which ports it lacks. That follows from all nodes, so there is one request.
type slotsReconciler struct{ client client.Client }

func setupSlots(mgr manager.Manager) error {
	whole := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{{}} })
	return builder.ControllerManagedBy(mgr).
		Named("slots").
		Watches(&v1alpha1.RDMANode{}, whole, builder.WithPredicates(predicate.Funcs{UpdateFunc: changesUse})).
		WithOptions(reconciling.Options(1, reconcileTimeout)).
		Complete(slotsReconciler{mgr.GetClient()})
}

// changesUse passes over heartbeats, grants and changes of health.
func changesUse(e event.UpdateEvent) bool {
	before, isNode := e.ObjectOld.(*v1alpha1.RDMANode)
	after, _ := e.ObjectNew.(*v1alpha1.RDMANode)
	return isNode && (!sameSlots(&before.Spec, &after.Spec) || !slices.EqualFunc(before.Status.Ports, after.Status.Ports, survey.SameUse))
}

func sameSlots(a, b *v1alpha1.RDMANodeSpec) bool {
	return slices.Equal(a.UnusedSlots, b.UnusedSlots) && slices.Equal(a.ExpectedPorts, b.ExpectedPorts)
}

func (r slotsReconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	var nodes v1alpha1.RDMANodeList
	if err := r.client.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, fmt.Errorf("list RDMANodes: %w", err)
	}
	cluster := survey.Of(nodes.Items)
	unused, usual := cluster.Unused(), cluster.Usual()
	var errs []error
	for i := range nodes.Items {
		seen := &nodes.Items[i]
		spec := v1alpha1.RDMANodeSpec{ExpectedPorts: usual.Lacking(seen.Status.Ports)}
		for _, port := range seen.Status.Ports {
			if unused.Has(port, seen.Status.Ports) {
				spec.UnusedSlots = append(spec.UnusedSlots, port.Slot)
			}
		}
		if sameSlots(&spec, &seen.Spec) {
			continue
		}
		want := seen.DeepCopy()
		want.Spec.UnusedSlots, want.Spec.ExpectedPorts = spec.UnusedSlots, spec.ExpectedPorts
		if err := client.IgnoreNotFound(r.client.Patch(ctx, want, client.MergeFrom(seen))); err != nil {
			errs = append(errs, fmt.Errorf("write the unused and expected slots of node %s: %w", seen.Name, err))
		}
	}
	return reconcile.Result{}, errors.Join(errs...)
}
