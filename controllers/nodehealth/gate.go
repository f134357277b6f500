package nodehealth

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/portverdict"
)

// pluginTimeout is how long a new node is kept for a device plugin that may never run there. If
// one comes later and shows ports, the node is tainted again.
const pluginTimeout = 10 * time.Minute

// A gate is where a Node stands with the taint for new nodes. A node that is marked is not
// tainted again, so it stays in use after a later failure, and if a person has removed the taint.
type gate struct{ tainted, marked bool }

func gateOf(node *corev1.Node) gate {
	return gate{hasTaint(node, v1alpha1.TaintUntested), metav1.HasAnnotation(node.ObjectMeta, v1alpha1.AnnotationGated)}
}

// next also says why, if the taint comes or goes. A node is tainted before its ports are known, or pods would get there first.
func (g gate) next(node *corev1.Node, rdma *v1alpha1.RDMANode, verdicts []portverdict.Verdict, since, now time.Time) (gate, string) {
	reported := len(rdma.Status.Ports) > 0
	awaited := !reported && now.Sub(node.CreationTimestamp.Time) < pluginTimeout
	isNew := !g.marked && !node.CreationTimestamp.Time.Before(since)
	switch {
	case since.IsZero():
		return gate{marked: g.marked}, "The gate for new nodes is off."
	case !g.tainted && !isNew:
		return g, ""
	case len(verdicts) == 0 && !awaited:
		return gate{}, "The node shows no fabric port to test."
	case len(verdicts) > 0 && len(untestedPools(node, rdma, verdicts)) == 0:
		return gate{marked: true}, "The node has passed a test in each of its pools."
	}
	return gate{tainted: true, marked: true}, "The node is new, and keeps the taint " + v1alpha1.TaintUntested + " until it has passed a test."
}

// untestedPools returns those in which the node has not passed a full test since it joined.
func untestedPools(node *corev1.Node, rdma *v1alpha1.RDMANode, verdicts []portverdict.Verdict) []string {
	var pools []string
	for _, verdict := range verdicts {
		last, _ := rdma.Status.Verdict(verdict.Port.Pool)
		passed := last.PassedInFull() && !last.Time.Before(&node.CreationTimestamp)
		if !passed && !slices.Contains(pools, verdict.Port.Pool) {
			pools = append(pools, verdict.Port.Pool)
		}
	}
	return pools
}
