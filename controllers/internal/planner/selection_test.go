package planner

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

var gpuTaint = corev1.Taint{Key: "nvidia.com/gpu", Value: "present", Effect: corev1.TaintEffectNoSchedule}

func noSchedule(key string) corev1.Taint {
	return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}
}

// selection gives the nodes in spec's plan, and those that it leaves out.
func selection(t *testing.T, c *Cluster, spec v1alpha1.DaplTestSpec) string {
	t.Helper()
	p, err := c.Plan(defaulted(spec))
	must(t, err)
	words := p.Nodes()
	for _, skipped := range p.Missed {
		words = append(words, "missed:"+skipped.Node+":"+string(skipped.Reason))
	}
	for _, skipped := range p.Excluded {
		words = append(words, "excluded:"+skipped.Node+":"+string(skipped.Reason))
	}
	return strings.Join(words, " ")
}

func TestNodesLeftOut(t *testing.T) {
	type spec = v1alpha1.DaplTestSpec
	type change func(*corev1.Node, *v1alpha1.RDMANodeStatus)
	tainted := func(taints ...corev1.Taint) change {
		return func(n *corev1.Node, _ *v1alpha1.RDMANodeStatus) { n.Spec.Taints = taints }
	}
	cordoned := func(n *corev1.Node, _ *v1alpha1.RDMANodeStatus) {
		n.Spec.Unschedulable, n.Spec.Taints = true, []corev1.Taint{cordon, gpuTaint}
	}
	portless := func(capacity corev1.ResourceName, verdicts ...v1alpha1.LastTest) change {
		return func(n *corev1.Node, s *v1alpha1.RDMANodeStatus) {
			n.Status.Capacity, s.Ports, s.Pools = corev1.ResourceList{capacity: resource.Quantity{}}, nil, verdicts
		}
	}
	all, tolerant := onNodes("n0", "n1", "n2"), v1alpha1.Runner{Tolerations: []corev1.Toleration{{Key: cordon.Key, Operator: "Exists"}}}
	controlPlane := tainted(noSchedule("node-role.kubernetes.io/control-plane"))
	for name, tc := range map[string]struct {
		change change
		spec   spec
		want   string
	}{
		"workload taints":        {tainted(gpuTaint, corev1.Taint{Key: "team", Effect: corev1.TaintEffectNoExecute}), spec{}, "n2"},
		"cordoned":               {cordoned, spec{}, "excluded:n2:Cordoned"},
		"cordoned and selected":  {cordoned, spec{NodeSelector: all}, "missed:n2:Cordoned"},
		"cordoned and tolerated": {cordoned, spec{Runner: tolerant}, "n2"},
		"cordoned and named":     {cordoned, spec{NodeNames: []string{"n2"}}, "n2"},
		"being removed":          {tainted(noSchedule("ToBeDeletedByClusterAutoscaler")), spec{}, "excluded:n2:BeingRemoved"},
		"under pressure":         {tainted(noSchedule(corev1.TaintNodeDiskPressure)), spec{}, "missed:n2:Tainted"},
		"not Ready":              {func(n *corev1.Node, _ *v1alpha1.RDMANodeStatus) { n.Status.Conditions = nil }, spec{}, "missed:n2:NodeNotReady"},
		"control plane":          {controlPlane, spec{}, "n2"},
		"control plane, soft":    {controlPlane, spec{Pool: "soft"}, "excluded:n2:ControlPlane"},
		"never had ports":        {portless("kubedapl.io/roce", v1alpha1.LastTest{Pool: "soft"}), spec{}, ""},
		"never had, selected":    {portless("cpu"), spec{NodeSelector: all}, "missed:n2:NoPorts"},
		"had ports, by capacity": {portless("kubedapl.io/ib-all"), spec{}, "missed:n2:NoPorts"},
		"had ports, by verdict":  {portless("cpu", v1alpha1.LastTest{Pool: "ib"}), spec{}, "missed:n2:NoPorts"},
		"had ports, not chosen":  {portless("kubedapl.io/ib"), spec{NodeSelector: onNodes("n0", "n1")}, ""},
	} {
		c := clusterOf(3, v1alpha1.TransportIB, 1)
		tc.change(&c.nodes[2], c.rdma["n2"])
		if got, want := selection(t, c, tc.spec), strings.TrimSpace("n0 n1 "+tc.want); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestBorrowedPartners(t *testing.T) {
	c := clusterOf(10, v1alpha1.TransportIB, 2)
	c.nodes[1].Spec.Unschedulable = true
	c.rdma["n2"].Ports[0].Healthy = false
	c.rdma["n3"].LastTest = &v1alpha1.LastTest{Pool: "ib", Phase: v1alpha1.PhaseFailed}
	c.rdma["n4"].Grants = []v1alpha1.Grant{{Resource: "kubedapl.io/ib", Ports: []v1alpha1.PortRef{{Node: "n4", Device: "mlx5_1", Port: 1}}}}
	c.rdma["n5"].Ports = c.rdma["n5"].Ports[:1]
	c.rdma["n6"].Pools = []v1alpha1.LastTest{{Pool: "soft", Phase: v1alpha1.PhaseFailed}}
	c.rdma["n9"].Ports = nil
	type spec = v1alpha1.DaplTestSpec
	named := func(names string, s spec) spec { s.NodeNames = strings.Fields(names); return s }
	one, all := new(intstr.FromInt32(1)), new(intstr.FromString("all"))
	tolerant := v1alpha1.Runner{Tolerations: []corev1.Toleration{{Operator: "Exists"}}}
	for name, tc := range map[string]struct {
		spec spec
		want string
	}{
		"healthy and idle":       {named("n0", spec{}), "n0 n6 n7 n8"},
		"every healthy one":      {named("n0", spec{Peers: all, Runner: tolerant}), "n0 n4 n6 n7 n8"},
		"the next by name":       {named("n7", spec{Peers: one}), "n7 n8"},
		"one for each subject":   {named("n3 n1", spec{Peers: one}), "n1 n3 n6 n7"},
		"narrowed":               {named("n0", spec{PeerSelector: onNodes("n3", "n4")}), "n0 n4"},
		"a selector of one node": {spec{NodeSelector: onNodes("n0")}, "n0 n6 n7 n8"},
		"unknown":                {named("n0 nx", spec{Peers: one}), "n0 n6 missed:nx:NotFound"},
		"no ports":               {named("n9", spec{}), "missed:n9:NoPorts"},
		"busy and skipped":       {named("n0 n4", spec{Peers: one, BusyNodes: "Skip"}), "n0 n6 missed:n4:Busy"},
		"busy and listed": {
			spec{BusyNodes: "Skip", Pairs: []v1alpha1.Pair{{Client: v1alpha1.PairEnd{Node: "n0"}, Server: v1alpha1.PairEnd{Node: "n4"}}}},
			"missed:n4:Busy excluded:n0:NoPartner",
		},
		"no partner":            {named("n0", spec{PeerSelector: onNodes("n0", "n1", "n2", "n3")}), "missed:n0:NoPartner"},
		"it lacks a rail":       {named("n5", spec{Peers: one}), "n5 n6 missed:n5:MissingRail"},
		"its partners lack one": {named("n0", spec{PeerSelector: onNodes("n5")}), "n0 n5 missed:n0:NoPartner"},
	} {
		if got := selection(t, c, tc.spec); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
	if got := selection(t, clusterOf(1, v1alpha1.TransportIB, 1), spec{Pool: "soft", NodeSelector: onNodes("n0")}); got != "n0" {
		t.Errorf("a cluster of one node gives %q, want it in loopback", got)
	}
}

func TestPartnersCanFillTheSubjectsLinks(t *testing.T) {
	c := clusterOf(4, v1alpha1.TransportIB, 1)
	for node, rate := range map[string]int64{"n0": 400e9, "n1": 100e9, "n2": 100e9, "n3": 400e9} {
		c.rdma[node].Ports[0].BitsPerSecond = rate
	}
	spec := v1alpha1.DaplTestSpec{NodeNames: []string{"n0"}, Peers: new(intstr.FromInt32(1))}
	if got, want := selection(t, c, spec), "n0 n3"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAPortThatTheMonitorBlamesIsNoPartner(t *testing.T) {
	c := clusterOf(3, v1alpha1.TransportIB, 1)
	c.rdma["n1"].Monitor = []v1alpha1.MonitoredPort{{Slot: c.rdma["n1"].Ports[0].Slot, Fault: &v1alpha1.Fault{}}}
	if got, want := selection(t, c, v1alpha1.DaplTestSpec{NodeNames: []string{"n0"}}), "n0 n2"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
