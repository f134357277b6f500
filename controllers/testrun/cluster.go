package testrun

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/portconfig"
)

const defaultPeers = 3

// cluster is a snapshot of the nodes, sorted by name, and of what their RDMANodes show.
type cluster struct {
	nodes       []corev1.Node
	rdma        map[string]*v1alpha1.RDMANodeStatus
	defaultPool string
	// tolerations are those that every test's runners have.
	tolerations []corev1.Toleration
	// lastJoined is when the newest RDMANode was created.
	lastJoined time.Time
	// realigned overrides the rails of ports, within one plan.
	realigned map[v1alpha1.PortRef]int32
}

// buildPlan returns the plan that a test would have if it started now.
func (c cluster) buildPlan(spec *v1alpha1.DaplTestSpec, now time.Time) (p *testPlan, err error) {
	p = &testPlan{
		Version: planVersion, Start: now, Pool: cmp.Or(spec.Pool, c.defaultPool),
		Peers: plan.AllPeers, Cross: spec.Rails == v1alpha1.RailsCross,
	}
	if p.Tests, err = testsOf(spec); err != nil {
		return nil, err
	}
	if p.Pool == "" {
		p.Pool = c.firstPool()
	}
	c.realigned = c.realignedRails(p.Pool)
	if peers := cmp.Or(spec.Peers, new(intstr.FromInt32(defaultPeers))); peers.Type == intstr.Int {
		p.Peers = peers.IntValue()
	}
	if spec.Duration != nil {
		p.Duration = spec.Duration.Duration
	}
	switch {
	case len(spec.Pairs) > 0:
		c.listPairs(p, spec)
	case len(spec.NodeNames) > 0:
		err = c.selectNamed(p, spec)
	default:
		err = c.selectByLabel(p, spec)
	}
	if err != nil {
		return nil, err
	}
	p.HostNetwork = needsHostNetwork(spec, p.Ports)
	return p, nil
}

// find returns the node of that name, or else why it cannot take part.
func (c cluster) find(name string) (*corev1.Node, v1alpha1.NotTested) {
	i, found := slices.BinarySearchFunc(c.nodes, name, func(node corev1.Node, name string) int { return cmp.Compare(node.Name, name) })
	if !found {
		return nil, skippedNode(name, v1alpha1.NotTestedNotFound, "there is no such node; kubectl get nodes lists them")
	}
	return &c.nodes[i], v1alpha1.NotTested{}
}

// availablePorts returns node's ports in pool, or else why it cannot take part.
func (c cluster) availablePorts(node *corev1.Node, pool string, spec *v1alpha1.DaplTestSpec) ([]plan.Port, v1alpha1.NotTested) {
	ports := c.portsOf(node, pool)
	if len(ports) == 0 && !c.hadPorts(node, pool) {
		return nil, skippedNode(node.Name, v1alpha1.NotTestedNoPorts, "the node has no port in the pool; see kubectl get rdmanode "+node.Name+" -o yaml")
	}
	if reason, message := obstacle(node, tolerationsOn(node, pool, spec, c.tolerations)); reason != "" {
		return nil, skippedNode(node.Name, reason, message)
	}
	if len(ports) == 0 {
		return nil, skippedNode(node.Name, v1alpha1.NotTestedNoPorts, "the node had ports in the pool and now shows none; "+
			"see kubectl dapl ports "+node.Name+" or, if that is intended, leave it out with nodeSelector")
	}
	if pod := c.holder(ports); pod != "" && spec.BusyNodes == v1alpha1.BusyNodesSkip {
		return nil, skippedNode(node.Name, v1alpha1.NotTestedBusy, "pod "+pod+" holds a port; to test the node anyway, use busyNodes Test")
	}
	for i := range ports {
		ports[i].Group = node.Labels[spec.TopologyKey]
	}
	return ports, v1alpha1.NotTested{}
}

// hadPorts reports whether node has ever had a port in pool. When a device plugin withdraws a resource,
// the kubelet leaves it in the Node's capacity as zero.
func (c cluster) hadPorts(node *corev1.Node, pool string) bool {
	if _, tested := c.status(node.Name).Verdict(pool); tested {
		return true
	}
	for resource := range node.Status.Capacity {
		if pool != "" && v1alpha1.ResourcePool(resource) == pool {
			return true
		}
	}
	return false
}

func (c cluster) status(node string) *v1alpha1.RDMANodeStatus {
	if status := c.rdma[node]; status != nil {
		return status
	}
	return &v1alpha1.RDMANodeStatus{}
}

// healthy reports whether nothing is known against node in pool. A partner with a fault would fail a good node's test.
func (c cluster) healthy(node, pool string) bool {
	status := c.status(node)
	last, _ := status.Verdict(pool)
	return last.Phase != v1alpha1.PhaseFailed &&
		!slices.ContainsFunc(status.Ports, func(port v1alpha1.Port) bool { return port.Pool == pool && !port.Healthy })
}

// holder names a pod, other than a runner, that holds one of ports. It is empty if there is none.
func (c cluster) holder(ports []plan.Port) string {
	for _, port := range ports {
		for _, grant := range c.status(port.Node).Grants {
			if grant.Resource != v1alpha1.ResourceProbe && slices.Contains(grant.Ports, port.PortRef) {
				return grant.Namespace + "/" + grant.Pod
			}
		}
	}
	return ""
}

func testsOf(spec *v1alpha1.DaplTestSpec) ([]v1alpha1.Test, error) {
	if len(spec.Tests) > 0 {
		return spec.Tests, nil
	}
	suite, err := args.Suite(cmp.Or(spec.Suite, "quick"))
	tests := make([]v1alpha1.Test, len(suite))
	for i, test := range suite {
		tests[i] = v1alpha1.Test{Name: test.Name, Args: test.Args}
		if spec.Provider.Stock() {
			tests[i].Args = cmp.Or(test.StockArgs, test.Args)
		}
	}
	return tests, err
}

func (c cluster) firstPool() string {
	for _, pool := range v1alpha1.DefaultPools() {
		for _, status := range c.rdma {
			if slices.ContainsFunc(status.Ports, func(port v1alpha1.Port) bool { return port.Pool == pool }) {
				return pool
			}
		}
	}
	return ""
}

// portsOf includes unhealthy ports: a dead link must fail the test, not drop out of it.
func (c cluster) portsOf(node *corev1.Node, pool string) []plan.Port {
	if pool == v1alpha1.PoolSoft { // which needs no device plugin
		if cmp.Or(node.Labels[corev1.LabelOSStable], "linux") != "linux" {
			return nil
		}
		ref := v1alpha1.PortRef{Node: node.Name, Device: v1alpha1.SoftDevice, Port: 1}
		soft := plan.Port{PortRef: ref, Transport: v1alpha1.TransportSoft}
		for _, port := range c.status(node.Name).Ports {
			if port.Pool == pool {
				soft.Params = port.Params
			}
		}
		return []plan.Port{soft}
	}
	var ports []plan.Port
	for _, port := range c.status(node.Name).Ports {
		if port.Pool != pool {
			continue
		}
		ref := port.Ref(node.Name)
		if rail, shifted := c.realigned[ref]; shifted {
			port.Rail = rail
		}
		ports = append(ports, plan.Port{
			PortRef: ref, Rail: port.Rail, Transport: port.Transport, Netdev: port.Netdev, Params: port.Params, LinkBitsPerSecond: port.BitsPerSecond,
		})
	}
	return ports
}

// needsHostNetwork settles network Auto. RoCE, iWARP and rdma_cm need an address on the port itself.
func needsHostNetwork(spec *v1alpha1.DaplTestSpec, ports []plan.Port) bool {
	if spec.Network != v1alpha1.NetworkAuto {
		return spec.Network == v1alpha1.NetworkHost
	}
	needsAddress := func(port plan.Port) bool {
		config, _ := portconfig.Resolve(asListed(port), "") // its runs will report an error
		return port.Transport == v1alpha1.TransportRoCE || port.Transport == v1alpha1.TransportIWARP || config.Params.CM == datconf.CMRDMA
	}
	return len(spec.Runner.Interfaces) == 0 && (spec.Provider == v1alpha1.ProviderCMA || slices.ContainsFunc(ports, needsAddress))
}
