package testrun

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

const defaultPeers = 3

// cluster is a snapshot of the nodes, sorted by name, and of what their RDMANodes show.
type cluster struct {
	nodes       []corev1.Node
	rdma        map[string]*v1alpha1.RDMANodeStatus
	defaultPool string
	// lastJoined is when the newest RDMANode was created.
	lastJoined time.Time
	// realigned overrides the rails of ports, within one draft.
	realigned map[v1alpha1.PortRef]int32
}

// draft returns the plan that a test would have if it started now.
func (c cluster) draft(spec *v1alpha1.DaplTestSpec, now time.Time) (p *testPlan, err error) {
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
	if len(spec.Pairs) > 0 {
		c.listPairs(p, spec)
	} else if err := c.selectPorts(p, spec); err != nil {
		return nil, err
	}
	p.HostNetwork = needsHostNetwork(spec, p.Ports)
	return p, nil
}

// selectPorts adds the nodes that the selectors choose to p.
func (c cluster) selectPorts(p *testPlan, spec *v1alpha1.DaplTestSpec) error {
	subjects, err := metav1.LabelSelectorAsSelector(cmp.Or(spec.NodeSelector, &metav1.LabelSelector{}))
	if err != nil {
		return fmt.Errorf("nodeSelector: %w", err)
	}
	partners, err := metav1.LabelSelectorAsSelector(cmp.Or(spec.PeerSelector, spec.NodeSelector, &metav1.LabelSelector{}))
	if err != nil {
		return fmt.Errorf("peerSelector: %w", err)
	}
	for i := range c.nodes {
		node := &c.nodes[i]
		subject, partner := subjects.Matches(labels.Set(node.Labels)), partners.Matches(labels.Set(node.Labels))
		if !subject && !partner {
			continue
		}
		ports, absence := c.offer(node, p.Pool, spec)
		switch {
		case subject && absence.Reason != "":
			p.leaveOut(absence, !subjects.Empty())
		case subject && partner:
			p.enlist(ports, plan.SubjectAndPartner)
		case subject:
			p.enlist(ports, plan.SubjectOnly)
		case c.healthy(node.Name, p.Pool): // a partner that is known to be sick would fail a sound subject's test
			p.enlist(ports, plan.PartnerOnly)
		}
	}
	p.requirePartners()
	return nil
}

func (p *testPlan) enlist(ports []plan.Port, role plan.Role) {
	for _, port := range ports {
		port.Role = role
		p.Ports = append(p.Ports, port)
	}
}

// leaveOut notes a node that cannot take part, which the user may have asked for by name or label.
func (p *testPlan) leaveOut(absence v1alpha1.NotTested, askedFor bool) {
	if absence.Reason == v1alpha1.NotTestedNodeNotReady || askedFor && absence.Reason != v1alpha1.NotTestedBusy {
		p.Missed = append(p.Missed, absence)
	} else {
		p.Excused = append(p.Excused, absence)
	}
}

// requirePartners empties a plan that has no subject, or could only pass in loopback what was not asked for.
func (p *testPlan) requirePartners() {
	has := func(holds func(plan.Port) bool) bool { return slices.ContainsFunc(p.Ports, holds) }
	var why string
	switch {
	case !has(func(port plan.Port) bool { return port.Role != plan.PartnerOnly }):
	case !has(func(port plan.Port) bool { return port.Role != plan.SubjectOnly }):
		why = "peerSelector matches no node that is available and whose ports are all healthy"
	case p.Cross && !has(func(port plan.Port) bool { return port.Rail != p.Ports[0].Rail }):
		why = "the nodes have only one rail; use rails Same"
	default:
		return
	}
	p.Ports = slices.DeleteFunc(p.Ports, func(port plan.Port) bool { return port.Role == plan.PartnerOnly })
	for _, node := range p.nodes() {
		p.leaveOut(absent(node, v1alpha1.NotTestedNoPartner, why), true)
	}
	p.Ports = nil
}

// offer returns node's ports in pool, or else why it cannot take part.
func (c cluster) offer(node *corev1.Node, pool string, spec *v1alpha1.DaplTestSpec) ([]plan.Port, v1alpha1.NotTested) {
	ports := c.portsOf(node, pool)
	if reason, message := obstacle(node, len(ports), spec.Runner.Tolerations); reason != "" {
		return nil, v1alpha1.NotTested{Node: node.Name, Reason: reason, Message: message}
	}
	for i := range ports {
		ports[i].Group = node.Labels[spec.TopologyKey]
		if spec.BusyNodes != v1alpha1.BusyNodesSkip {
			continue
		}
		if pod := holder(c.status(node.Name), ports[i].PortRef); pod != "" {
			return nil, absent(node.Name, v1alpha1.NotTestedBusy, "pod "+pod+" holds a port; to test the node anyway, use busyNodes Test")
		}
	}
	return ports, v1alpha1.NotTested{}
}

func (c cluster) status(node string) *v1alpha1.RDMANodeStatus {
	if status := c.rdma[node]; status != nil {
		return status
	}
	return &v1alpha1.RDMANodeStatus{}
}

func (c cluster) healthy(node, pool string) bool {
	return !slices.ContainsFunc(c.status(node).Ports, func(port v1alpha1.Port) bool { return port.Pool == pool && !port.Healthy })
}

// holder names a pod, other than a runner, that holds port. It is empty if there is none.
func holder(status *v1alpha1.RDMANodeStatus, port v1alpha1.PortRef) string {
	for _, grant := range status.Grants {
		if grant.Resource != v1alpha1.ResourceProbe && slices.Contains(grant.Ports, port) {
			return grant.Namespace + "/" + grant.Pod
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
		return []plan.Port{{PortRef: ref, Transport: v1alpha1.TransportSoft}}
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

// obstacle says why node cannot take part, or returns an empty reason.
func obstacle(node *corev1.Node, ports int, tolerations []corev1.Toleration) (v1alpha1.NotTestedReason, string) {
	bars := func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !slices.ContainsFunc(tolerations,
			func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, true) })
	}
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	switch tainted := slices.IndexFunc(node.Spec.Taints, bars); {
	case ports == 0:
		return v1alpha1.NotTestedNoPorts, "the node has no port in the pool; see kubectl get rdmanode " + node.Name + " -o yaml"
	case node.Spec.Unschedulable && bars(cordon):
		return v1alpha1.NotTestedCordoned, "the node is cordoned; to test it, add " + cordon.ToString() + " to runner.tolerations"
	case !ready:
		return v1alpha1.NotTestedNodeNotReady, "the node is not Ready; see kubectl describe node " + node.Name
	case tainted >= 0:
		return v1alpha1.NotTestedTainted, "to test the node, add its taint " + node.Spec.Taints[tainted].ToString() + " to runner.tolerations"
	}
	return "", ""
}

// needsHostNetwork settles network Auto. RoCE, iWARP and stock cma need an address on the port itself.
func needsHostNetwork(spec *v1alpha1.DaplTestSpec, ports []plan.Port) bool {
	if spec.Network != v1alpha1.NetworkAuto {
		return spec.Network == v1alpha1.NetworkHost
	}
	onEthernet := func(port plan.Port) bool {
		return port.Transport == v1alpha1.TransportRoCE || port.Transport == v1alpha1.TransportIWARP
	}
	return len(spec.Runner.Interfaces) == 0 && (spec.Provider == v1alpha1.ProviderCMA || slices.ContainsFunc(ports, onEthernet))
}
