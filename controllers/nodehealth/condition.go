package nodehealth

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/internal/portverdict"
)

// writeCondition writes only when the condition changes. A node without fabric ports has none.
func (r *nodeReconciler) writeCondition(ctx context.Context, node *corev1.Node, verdicts []portverdict.Verdict) error {
	stored, next := conditionOf(node), corev1.NodeCondition{}
	if len(verdicts) > 0 {
		next = portverdict.Condition(verdicts)
		next.Message = bounded.Message(next.Message)
	}
	if next.Status == stored.Status && next.Reason == stored.Reason && next.Message == stored.Message {
		return nil
	}
	next.LastHeartbeatTime, next.LastTransitionTime = metav1.Now(), stored.LastTransitionTime
	if next.Status != stored.Status {
		next.LastTransitionTime = next.LastHeartbeatTime
	}

	want := node.DeepCopy()
	if want.Status.Conditions = slices.DeleteFunc(want.Status.Conditions, isOurs); len(verdicts) > 0 {
		want.Status.Conditions = append(want.Status.Conditions, next)
	}
	return r.client.Status().Patch(ctx, want, client.StrategicMergeFrom(node, client.MergeFromWithOptimisticLock{}))
}

func isOurs(condition corev1.NodeCondition) bool { return condition.Type == v1alpha1.NodeRDMAHealthy }

func conditionOf(node *corev1.Node) corev1.NodeCondition {
	if i := slices.IndexFunc(node.Status.Conditions, isOurs); i >= 0 {
		return node.Status.Conditions[i]
	}
	return corev1.NodeCondition{}
}
