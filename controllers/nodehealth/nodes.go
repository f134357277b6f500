package nodehealth

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/owned"
	"github.com/kubedapl/kubedapl/controllers/internal/reconciling"
	"github.com/kubedapl/kubedapl/internal/portverdict"
)

// nodeReconciler keeps each Node's condition and taints in step with its RDMANode.
type nodeReconciler struct {
	Options

	client  client.Client
	events  events.EventRecorder
	holders *holderEvents
}

func setupNodes(mgr manager.Manager, opts Options, recorder events.EventRecorder) error {
	return builder.ControllerManagedBy(mgr).
		Named("node-health").
		For(&corev1.Node{}).
		Watches(&v1alpha1.RDMANode{}, &handler.EnqueueRequestForObject{}).
		WithOptions(reconciling.Options(owned.ParallelWrites, reconcileTimeout)).
		Complete(&nodeReconciler{opts, mgr.GetClient(), recorder, &holderEvents{events: recorder, told: map[string]map[holding]bool{}}})
}

func (r *nodeReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var node corev1.Node
	var rdma v1alpha1.RDMANode // empty until the node's plugin has reported
	if err := r.client.Get(ctx, request.NamespacedName, &node, client.UnsafeDisableDeepCopy); err != nil {
		r.holders.forget(request.Name)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := r.client.Get(ctx, request.NamespacedName, &rdma, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	now := time.Now()
	verdicts := portverdict.Of(&rdma, now)
	r.holders.tell(&node, rdma.Status.Grants, verdicts)
	tainted, err := r.writeTaints(ctx, &node, &rdma, verdicts, now)
	if err == nil && !tainted { // else the watch brings the Node as it now is
		err = r.writeCondition(ctx, &node, verdicts)
	}
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return reconcile.Result{}, fmt.Errorf("update Node %s: %w", node.Name, err)
	}
	// Nothing else says when a heartbeat has stopped, or a plugin has failed to come.
	var next time.Time
	if heartbeat := rdma.Status.HeartbeatTime; heartbeat != nil {
		next = heartbeat.Add(v1alpha1.StaleAfter)
	} else if hasTaint(&node, v1alpha1.TaintUntested) {
		next = node.CreationTimestamp.Add(pluginTimeout)
	}
	if next.After(now) {
		return reconcile.Result{RequeueAfter: next.Sub(now) + time.Second}, nil
	}
	return reconcile.Result{}, nil
}
