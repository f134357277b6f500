package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/fabric/meshsim"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// nodeState gives what the operator has written of a node, in a few words.
func (c *Cluster) nodeState(t *testing.T, name string) (string, error) {
	var node corev1.Node
	var rdma v1alpha1.RDMANode
	if err := c.Get(t.Context(), client.ObjectKey{Name: name}, &node); err != nil {
		return "", err
	}
	err := client.IgnoreNotFound(c.Get(t.Context(), client.ObjectKey{Name: name}, &rdma))
	var words []string
	for _, condition := range node.Status.Conditions {
		if condition.Type == v1alpha1.NodeRDMAHealthy {
			words = append(words, string(condition.Status), condition.Reason)
		}
	}
	for _, taint := range node.Spec.Taints {
		if key, ours := strings.CutPrefix(taint.Key, v1alpha1.Group+"/"); ours {
			words = append(words, key)
		}
	}
	for _, entry := range rdma.Spec.Quarantine {
		words = append(words, "-"+entry.Device)
	}
	return strings.Join(words, " "), err
}

func (c *Cluster) awaitNodes(t *testing.T, want string, names ...string) {
	t.Helper()
	for _, name := range names {
		testenv.Eventually(t, func() error {
			got, err := c.nodeState(t, name)
			if err == nil && got != want {
				err = fmt.Errorf("%s is %q, want %q", name, got, want)
			}
			return err
		})
	}
}

func (c *Cluster) awaitEvent(t *testing.T, object, reason, text string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var events corev1.EventList
		err := c.List(t.Context(), &events, client.MatchingFields{"involvedObject.name": object, "reason": reason})
		if err == nil && (len(events.Items) != 1 || !strings.Contains(events.Items[0].Message, text)) {
			err = fmt.Errorf("%s has the events %+v, want one %s with %q", object, events.Items, reason, text)
		}
		return err
	})
}

func (c *Cluster) versions(t *testing.T) (all string) {
	t.Helper()
	var nodes corev1.NodeList
	var rdmaNodes v1alpha1.RDMANodeList
	must(t, errors.Join(c.List(t.Context(), &nodes), c.List(t.Context(), &rdmaNodes)))
	for i := range nodes.Items {
		all += nodes.Items[i].ResourceVersion + "/" + rdmaNodes.Items[i].ResourceVersion + " "
	}
	return all
}

func TestMonitor(t *testing.T) {
	program, c := Build(t, "dapl-operator"), Start(t, "monitor.enabled=true", "nodeHealth.taint=true", "quarantine.maxPercent=25")
	agents := fakenode.StartAgents(t, c, Namespace, meshsim.Config{Nodes: 6, Rails: 2, Transport: v1alpha1.TransportRoCE})
	var held v1alpha1.RDMANode
	must(t, c.Get(t.Context(), client.ObjectKey{Name: "n2"}, &held))
	held.Status.Grants = []v1alpha1.Grant{
		{Namespace: "default", Pod: "holder", Container: "main", Resource: "kubedapl.io/roce", Ports: []v1alpha1.PortRef{held.Status.Ports[1].Ref("n2")}},
	}
	must(t, c.Status().Update(t.Context(), &held))
	operator := c.StartOperator(t, program)
	c.awaitNodes(t, "True Monitored", "n1", "n2", "n3", "n4", "n5", "n6")

	t.Log("while all is well, nothing is written but the pool's heartbeat")
	before := c.Writes(t, OperatorAccount)
	time.Sleep(2 * monitorapi.Round)
	if writes := c.Writes(t, OperatorAccount) - before; writes > 1 {
		t.Errorf("got %d writes", writes)
	}

	t.Log("a port's fault is acted on, and a rail's is not")
	agents.Do(func(fabric *meshsim.Cluster) {
		fabric.Hosts[1].Ports[1].Break(meshsim.Silent, meshsim.Forever)
		for _, host := range fabric.Hosts {
			host.Ports[0].Break(meshsim.Silent, meshsim.Forever)
		}
	})
	const summary = "Port n2 mlx5_1:1 fails with every partner"
	want := func() {
		t.Helper()
		c.awaitNodes(t, "False MonitorFault unhealthy -mlx5_1", "n2")
		c.awaitNodes(t, "Unknown WideFault", "n1", "n3", "n4", "n5", "n6")
		c.awaitEvent(t, "n2", "FaultOpened", summary)
		c.awaitEvent(t, "roce", "FaultOpened", "Rail 0 fails on 6 of 6 nodes")
		c.awaitEvent(t, "holder", "RDMAPortFaulty", "Container main holds mlx5_1:1 of node n2: "+summary)
	}
	want()

	t.Log("a new leader keeps both, and writes no node again")
	versions := c.versions(t)
	operator.Kill()
	operator = c.StartOperator(t, program)
	time.Sleep(5 * monitorapi.Round)
	want()
	if after := c.versions(t); after != versions {
		t.Errorf("the nodes had the versions %s, and now have %s", versions, after)
	}

	t.Log("with the monitor off, all is undone but the history")
	operator.Kill()
	c.StartOperator(t, program, "--monitor=false")
	c.awaitNodes(t, "Unknown NoEvidence", "n1", "n2")
	testenv.Eventually(t, func() error {
		var pools v1alpha1.RDMAPoolList
		if err := c.List(t.Context(), &pools); err != nil || len(pools.Items) == 0 {
			return err
		}
		return fmt.Errorf("there is still %+v", pools.Items)
	})
	must(t, c.Get(t.Context(), client.ObjectKeyFromObject(&held), &held))
	if history := held.Status.History; len(history) != 1 || !slices.ContainsFunc(history[0].Faults, func(f v1alpha1.PastFault) bool { return f.Summary == summary && f.End != nil }) {
		t.Errorf("the history is %+v", history)
	}
}
