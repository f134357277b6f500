package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/survey"
)

// Settings are the operator's, and hold for every test.
type Settings struct {
	// DefaultPool is the pool of tests that name none, or empty for the one that pods get.
	DefaultPool string
	// Tolerations are those that every runner has.
	Tolerations []corev1.Toleration
}

// Cluster is the nodes at one moment, and what their RDMANodes show.
type Cluster struct {
	settings Settings
	now      time.Time
	// nodes is sorted by name.
	nodes  []corev1.Node
	rdma   map[string]*v1alpha1.RDMANodeStatus
	survey survey.Nodes
	unused survey.Unused

	// LastJoined is when the newest RDMANode was created.
	LastJoined time.Time
	// UnderTest holds, by pool, the nodes of running tests. A test with one of them as a partner would have to wait.
	UnderTest map[string]sets.Set[string]
}

// Observe reads the cluster from a cache, without copying it.
func Observe(ctx context.Context, cache client.Reader, settings Settings, now time.Time) (*Cluster, error) {
	var nodes corev1.NodeList
	var rdmaNodes v1alpha1.RDMANodeList
	err := errors.Join(cache.List(ctx, &nodes, client.UnsafeDisableDeepCopy), cache.List(ctx, &rdmaNodes, client.UnsafeDisableDeepCopy))
	if err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	return NewCluster(nodes.Items, rdmaNodes.Items, settings, now), nil
}

// NewCluster sorts nodes, and keeps both lists.
func NewCluster(nodes []corev1.Node, rdmaNodes []v1alpha1.RDMANode, settings Settings, now time.Time) *Cluster {
	slices.SortFunc(nodes, func(a, b corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	c := &Cluster{settings: settings, now: now, nodes: nodes, rdma: map[string]*v1alpha1.RDMANodeStatus{}, survey: survey.Of(rdmaNodes)}
	c.unused = c.survey.Unused()
	for i := range rdmaNodes {
		node := &rdmaNodes[i]
		c.rdma[node.Name] = &node.Status
		if node.CreationTimestamp.After(c.LastJoined) {
			c.LastJoined = node.CreationTimestamp.Time
		}
	}
	return c
}

// find returns the node of that name, or else why it cannot take part.
func (c *Cluster) find(name string) (*corev1.Node, v1alpha1.NotTested) {
	i, found := slices.BinarySearchFunc(c.nodes, name, func(node corev1.Node, name string) int { return cmp.Compare(node.Name, name) })
	if !found {
		return nil, bounded.NotTested(name, v1alpha1.NotTestedNotFound, "there is no such node; kubectl get nodes lists them")
	}
	return &c.nodes[i], v1alpha1.NotTested{}
}

// availablePorts returns node's ports in pool, or else why it cannot take part.
func (c *Cluster) availablePorts(node *corev1.Node, pool string, spec *v1alpha1.DaplTestSpec) ([]plan.Port, v1alpha1.NotTested) {
	ports := c.portsOf(node, pool)
	if len(ports) == 0 && !c.hadPorts(node, pool) {
		return nil, bounded.NotTested(node.Name, v1alpha1.NotTestedNoPorts, "the node has no port in the pool; see kubectl dapl ports "+node.Name)
	}
	if reason, message := obstacle(node, Tolerations(node, pool, spec, c.settings.Tolerations)); reason != "" {
		return nil, bounded.NotTested(node.Name, reason, message)
	}
	if status := c.status(node.Name); pool != v1alpha1.PoolSoft && status.Stale(c.now) {
		return nil, bounded.NotTested(node.Name, v1alpha1.NotTestedStale,
			status.WhyStale(c.now)+", so its ports are not known; check that plugin's pod and the node's clock")
	}
	if len(ports) == 0 {
		return nil, bounded.NotTested(node.Name, v1alpha1.NotTestedNoPorts, "the node had ports in the pool and now shows none; "+
			"see kubectl dapl ports "+node.Name+" or, if that is intended, leave it out with a node selector")
	}
	if pod := c.holder(ports); pod != "" && spec.BusyNodes == v1alpha1.BusyNodesSkip {
		return nil, bounded.NotTested(node.Name, v1alpha1.NotTestedBusy, "pod "+pod+" holds a port; to test the node anyway, set busyNodes: Test in the test's manifest")
	}
	for i := range ports {
		ports[i].Group = node.Labels[spec.TopologyKey]
	}
	return ports, v1alpha1.NotTested{}
}

// hadPorts reports whether node has ever had a port in pool. When a device plugin withdraws a resource,
// the kubelet leaves it in the Node's capacity as zero.
func (c *Cluster) hadPorts(node *corev1.Node, pool string) bool {
	if _, tested := c.status(node.Name).Verdict(pool); tested || len(c.listed(node.Name, pool)) > 0 {
		return true
	}
	for resource := range node.Status.Capacity {
		if pool != "" && v1alpha1.ResourcePool(resource) == pool {
			return true
		}
	}
	return false
}

func (c *Cluster) status(node string) *v1alpha1.RDMANodeStatus {
	if status := c.rdma[node]; status != nil {
		return status
	}
	return &v1alpha1.RDMANodeStatus{}
}

// healthy reports whether nothing is known against node in pool. A partner with a fault would fail a good node's test.
func (c *Cluster) healthy(node, pool string) bool {
	status := c.status(node)
	last, _ := status.Verdict(pool)
	return last.Phase != v1alpha1.PhaseFailed &&
		!slices.ContainsFunc(c.listed(node, pool), func(port v1alpha1.Port) bool { return !port.Healthy || status.Monitored(port).Fault != nil })
}

// holder names a pod, other than a runner, that holds one of ports. It is empty if there is none.
func (c *Cluster) holder(ports []plan.Port) string {
	for _, port := range ports {
		for _, grant := range c.status(port.Node).Grants {
			if grant.WorkloadHolds(asListed(port)) {
				return grant.Namespace + "/" + grant.Pod
			}
		}
	}
	return ""
}

// listed returns node's ports in pool, without the slots that no similar node uses.
func (c *Cluster) listed(node, pool string) []v1alpha1.Port {
	all := c.status(node).Ports
	return slices.DeleteFunc(slices.Clone(all), func(port v1alpha1.Port) bool { return port.Pool != pool || c.unused.Has(port, all) })
}

// portsOf includes unhealthy ports: a dead link must fail the test, not drop out of it.
// A port whose adapter has gone leaves a gap in the node's rails, which the diagnosis names.
func (c *Cluster) portsOf(node *corev1.Node, pool string) []plan.Port {
	listed := c.listed(node.Name, pool)
	if pool == v1alpha1.PoolSoft { // which needs no device plugin
		if cmp.Or(node.Labels[corev1.LabelOSStable], "linux") != "linux" {
			return nil
		}
		ref := v1alpha1.PortRef{Node: node.Name, Device: v1alpha1.SoftDevice, Port: 1}
		soft := plan.Port{PortRef: ref, Transport: v1alpha1.TransportSoft}
		if len(listed) > 0 {
			soft.Params = listed[0].Params
		}
		return []plan.Port{soft}
	}
	var ports []plan.Port
	for _, port := range slices.DeleteFunc(listed, isMissing) {
		ports = append(ports, plan.Port{
			PortRef: port.Ref(node.Name), Rail: port.Rail, Transport: port.Transport,
			Netdev: port.Netdev, Uplink: port.Uplink, Params: port.Params, LinkBitsPerSecond: port.BitsPerSecond,
		})
	}
	return ports
}

func isMissing(port v1alpha1.Port) bool { return port.State == v1alpha1.PortStateMissing }

// asListed returns what opening a port needs of its entry in the RDMANode.
func asListed(port plan.Port) v1alpha1.Port {
	return v1alpha1.Port{Device: port.Device, Port: port.Port, Slot: port.Slot, Transport: port.Transport, Netdev: port.Netdev, Params: port.Params}
}
