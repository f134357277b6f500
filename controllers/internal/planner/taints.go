package planner

import (
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

var (
	cordon = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

	// removalTaints mark a node that the Cluster Autoscaler, Karpenter or a cloud is about to delete.
	removalTaints = []string{
		"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption", "node.cloudprovider.kubernetes.io/shutdown",
	}
	controlPlaneTaints = []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}
)

// isWorkloadTaint reports whether taint reserves a node for some kind of work, as opposed to telling of its state.
func isWorkloadTaint(taint corev1.Taint) bool {
	domain, _, _ := strings.Cut(taint.Key, "/")
	return domain != "node.kubernetes.io" && domain != "node.cloudprovider.kubernetes.io" && !slices.Contains(removalTaints, taint.Key)
}

// Tolerations returns the tolerations of a runner on node. They name the node's workload taints one by one,
// so a cordon or a later NoExecute taint still applies, and the namespace's admission policies see each of them.
func Tolerations(node *corev1.Node, pool string, spec *v1alpha1.DaplTestSpec, defaults []corev1.Toleration) []corev1.Toleration {
	tolerations := slices.Concat(spec.Runner.Tolerations, defaults)
	tolerate := func(taint corev1.Taint) {
		if keepsOut(taint, tolerations) {
			tolerations = append(tolerations, corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists, Effect: taint.Effect})
		}
	}
	named := slices.Contains(spec.NodeNames, node.Name)
	if named {
		tolerate(cordon)
	}
	for _, taint := range node.Spec.Taints {
		// Every node has pool soft, so having it is no sign that the control plane is part of a fabric.
		spared := pool == v1alpha1.PoolSoft && !named && slices.Contains(controlPlaneTaints, taint.Key)
		if isWorkloadTaint(taint) && !spared {
			tolerate(taint)
		}
	}
	return tolerations
}

func keepsOut(taint corev1.Taint, tolerations []corev1.Toleration) bool {
	return taint.Effect != corev1.TaintEffectPreferNoSchedule &&
		!slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, true) })
}

// obstacle says why a runner with tolerations cannot run on node, or returns an empty reason.
func obstacle(node *corev1.Node, tolerations []corev1.Toleration) (v1alpha1.NotTestedReason, string) {
	barriers := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool { return !keepsOut(taint, tolerations) })
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	removal := slices.IndexFunc(barriers, func(taint corev1.Taint) bool { return slices.Contains(removalTaints, taint.Key) })
	switch {
	case node.DeletionTimestamp != nil:
		return v1alpha1.NotTestedBeingRemoved, "the node is being deleted"
	case removal >= 0:
		return v1alpha1.NotTestedBeingRemoved, "the node is about to be deleted; to test it, add " + barriers[removal].ToString() + " to runner.tolerations"
	case node.Spec.Unschedulable && keepsOut(cordon, tolerations):
		return v1alpha1.NotTestedCordoned, "the node is cordoned; test it with kubectl dapl run --node " + node.Name +
			", or add " + cordon.ToString() + " to runner.tolerations"
	case !ready:
		return v1alpha1.NotTestedNodeNotReady, "the node is not Ready; see kubectl describe node " + node.Name
	case len(barriers) == 0:
		return "", ""
	}
	reason := v1alpha1.NotTestedTainted
	if slices.ContainsFunc(barriers, func(taint corev1.Taint) bool { return slices.Contains(controlPlaneTaints, taint.Key) }) {
		reason = v1alpha1.NotTestedControlPlane
	}
	return reason, "to test the node, add its taint " + barriers[0].ToString() + " to runner.tolerations"
}
