package rdmanode

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/reconciling"
)

// annotationKept marks an RDMANode that its Node does not own for now, and says why.
const annotationKept = v1alpha1.Group + "/kept-for"

func setupQuarantine(mgr manager.Manager) error {
	concerned := predicate.NewPredicateFuncs(func(object client.Object) bool {
		node, ok := object.(*v1alpha1.RDMANode)
		return ok && (outlastsNode(node) || metav1.HasAnnotation(node.ObjectMeta, annotationKept))
	})
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.RDMANode{}, builder.WithPredicates(concerned)).
		WithOptions(reconciling.Options(1, reconcileTimeout)).
		Complete(&quarantineReconciler{mgr.GetClient(), mgr.GetAPIReader()})
}

// outlastsNode is false for the monitor's entries, which nothing would end once the Node has gone.
func outlastsNode(node *v1alpha1.RDMANode) bool {
	return slices.ContainsFunc(node.Spec.Quarantine, func(entry v1alpha1.QuarantinedPort) bool { return !entry.Monitor })
}

// Retired reports whether node is kept only for its quarantine, in case its Node joins again.
func Retired(ctx context.Context, cache client.Reader, node *v1alpha1.RDMANode) bool {
	return metav1.HasAnnotation(node.ObjectMeta, annotationKept) &&
		apierrors.IsNotFound(cache.Get(ctx, client.ObjectKey{Name: node.Name}, &corev1.Node{}, client.UnsafeDisableDeepCopy))
}

// quarantineReconciler makes a quarantine outlast the renaming of devices, and the deletion of the Node.
type quarantineReconciler struct {
	client client.Client
	// live reads Nodes, since the cache may lack one that has just joined again.
	live client.Reader
}

func (r *quarantineReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var seen v1alpha1.RDMANode
	err := r.client.Get(ctx, request.NamespacedName, &seen)
	if err == nil {
		err = r.update(ctx, &seen)
	}
	// After a conflict, the watch brings the newer object.
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, fmt.Errorf("keep the quarantine of node %s: %w", request.Name, err)
}

func (r *quarantineReconciler) update(ctx context.Context, seen *v1alpha1.RDMANode) error {
	want := seen.DeepCopy()
	switch {
	case outlastsNode(seen):
		want.Spec.Quarantine = withSlots(seen)
		want.OwnerReferences = slices.DeleteFunc(want.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Node" })
		metav1.SetMetaDataAnnotation(&want.ObjectMeta, annotationKept, "quarantine")
	case metav1.HasAnnotation(seen.ObjectMeta, annotationKept):
		var node corev1.Node
		err := r.live.Get(ctx, client.ObjectKey{Name: seen.Name}, &node)
		if apierrors.IsNotFound(err) {
			return r.client.Delete(ctx, seen, client.Preconditions{ResourceVersion: &seen.ResourceVersion})
		}
		if err != nil {
			return fmt.Errorf("read the Node: %w", err)
		}
		want.OwnerReferences = append(want.OwnerReferences, metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID})
		delete(want.Annotations, annotationKept)
	}
	if equality.Semantic.DeepEqual(seen, want) {
		return nil
	}
	return r.client.Patch(ctx, want, client.MergeFromWithOptions(seen, client.MergeFromWithOptimisticLock{}))
}

// withSlots returns the node's quarantine with its port's present slot in each entry that names one.
func withSlots(node *v1alpha1.RDMANode) []v1alpha1.QuarantinedPort {
	entries := slices.Clone(node.Spec.Quarantine)
	if node.Status.HeartbeatTime == nil {
		return entries // a status that release 0.1.0 stored has other slots for software devices
	}
	for i, entry := range entries {
		at := slices.IndexFunc(node.Status.Ports, entry.Names)
		if at < 0 || entry.Slot == node.Status.Ports[at].Slot {
			continue
		}
		// The list's keys must stay unique.
		entry.Slot = node.Status.Ports[at].Slot
		if !slices.ContainsFunc(entries, func(other v1alpha1.QuarantinedPort) bool { return other.Ref("") == entry.Ref("") }) {
			entries[i] = entry
		}
	}
	return entries
}
