package sim

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
)

// All nodes are newer than the chart, so they have only each other as partners.
func TestGateOfANewCluster(t *testing.T) {
	program, c := Build(t, "dapl-operator"), Start(t, "nodeHealth.gate=true")
	(&fakenode.Kubelets{}).Start(t, c.Config)
	nodes := fakenode.AddNodes(t, c, "n", 4, fakenode.Ports(v1alpha1.TransportRoCE, 2))
	soft := []v1alpha1.Port{{Device: v1alpha1.SoftDevice, Port: 1, Transport: v1alpha1.TransportSoft, Pool: v1alpha1.PoolSoft}}
	fakenode.AddNodes(t, c, "plain", 1, soft)
	must(t, c.Create(t.Context(), new(fakenode.ReadyNode("starting"))))
	merge := func(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }
	must(t, c.Patch(t.Context(), new(fakenode.ReadyNode("n1")), merge(`{"metadata": {"annotations": {"other": "kept"}}}`)))

	operator := c.StartOperator(t, program)
	c.awaitNodes(t, "Unknown NoEvidence untested", nodes...)
	c.awaitNodes(t, "untested", "starting")
	c.awaitNodes(t, "", "plain1")
	for _, name := range nodes { // as their kubelets do once the plugin has registered
		must(t, c.Status().Patch(t.Context(), new(fakenode.ReadyNode(name)), merge(`{"status": {"capacity": {"kubedapl.io/probe": "128"}}}`)))
	}
	c.awaitNodes(t, "True TestPassed", nodes...)

	var node corev1.Node
	var rdma v1alpha1.RDMANode
	must(t, c.Get(t.Context(), client.ObjectKey{Name: "n1"}, &node))
	must(t, c.Get(t.Context(), client.ObjectKey{Name: "n1"}, &rdma))
	if history := rdma.Status.History; node.Annotations["other"] != "kept" || len(history) != 2 || history[0].Bandwidth[0].BitsPerSecond < 80e9 {
		t.Errorf("n1 has the annotations %v and the history %+v", node.Annotations, history)
	}

	operator.Kill()
	c.StartOperator(t, program, "--gate-config-map=")
	c.awaitNodes(t, "", "starting")
}
