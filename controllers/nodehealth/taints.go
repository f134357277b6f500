package nodehealth

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/portverdict"
)

// writeTaints reports whether it has written the Node.
func (r *nodeReconciler) writeTaints(ctx context.Context, node *corev1.Node, rdma *v1alpha1.RDMANode, verdicts []portverdict.Verdict, now time.Time) (bool, error) {
	before := gateOf(node)
	after, why := before.next(node, rdma, verdicts, r.GateSince, now)
	if after == before && hasTaint(node, v1alpha1.TaintUnhealthy) == rdma.Spec.Tainted {
		return false, nil
	}
	want := node.DeepCopy()
	setTaint(want, v1alpha1.TaintUnhealthy, rdma.Spec.Tainted)
	setTaint(want, v1alpha1.TaintUntested, after.tainted)
	// The cache holds no other annotation, and a patch that emptied the map would remove them all.
	seen := node.DeepCopy()
	for _, each := range []*corev1.Node{seen, want} {
		metav1.SetMetaDataAnnotation(&each.ObjectMeta, "unchanged", "")
	}
	if delete(want.Annotations, v1alpha1.AnnotationGated); after.marked {
		want.Annotations[v1alpha1.AnnotationGated] = "true"
	}
	if err := r.client.Patch(ctx, want, client.MergeFromWithOptions(seen, client.MergeFromWithOptimisticLock{})); err != nil {
		return false, err
	}
	if after.tainted != before.tainted {
		reason := map[bool]string{true: "Gated", false: "Ungated"}[after.tainted]
		r.events.Eventf(want, nil, corev1.EventTypeNormal, reason, "Gate", "%s", why)
	}
	return true, nil
}

// noSchedule matches the taint with key and that effect. One with another effect is a person's.
func noSchedule(key string) func(corev1.Taint) bool {
	return func(taint corev1.Taint) bool { return taint.Key == key && taint.Effect == corev1.TaintEffectNoSchedule }
}

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, noSchedule(key))
}

func setTaint(node *corev1.Node, key string, wanted bool) {
	if !wanted {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, noSchedule(key))
	} else if !hasTaint(node, key) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
}
