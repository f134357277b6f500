package planner

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func onNodes(names ...string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: "name", Operator: metav1.LabelSelectorOpIn, Values: names},
	}}
}

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// clusterOf returns nodes n0, n1 and so on, after the changes to their statuses.
func clusterOf(count int, transport v1alpha1.Transport, rails int32, changes ...func(int, *v1alpha1.RDMANodeStatus)) *Cluster {
	nodes, rdma := make([]corev1.Node, count), make([]v1alpha1.RDMANode, count)
	for i := range nodes {
		nodes[i] = fakenode.ReadyNode(fmt.Sprint("n", i))
		rdma[i].Name, rdma[i].Status = nodes[i].Name, fakenode.Status(fakenode.Ports(transport, rails))
		for _, change := range changes {
			change(i, &rdma[i].Status)
		}
	}
	return NewCluster(nodes, rdma, Settings{}, now)
}

// defaulted fills in what the API server would.
func defaulted(spec v1alpha1.DaplTestSpec) *v1alpha1.DaplTestSpec {
	if spec.Network == "" {
		spec.Network = v1alpha1.NetworkAuto
	}
	return &spec
}

func TestWhichRunnersGetTheHostsNetwork(t *testing.T) {
	type spec = v1alpha1.DaplTestSpec
	multus := v1alpha1.Runner{Interfaces: []string{"net1"}}
	for _, tc := range []struct {
		transport v1alpha1.Transport
		params    string
		spec      spec
		want      bool
	}{
		{"roce", "", spec{}, true},
		{"iwarp", "", spec{}, true},
		{"roce", "", spec{Runner: multus}, false},
		{"roce", "", spec{Pool: "soft"}, false},
		{"ib", "", spec{}, false},
		{"ib", "pkey=0x8001", spec{}, false},
		{"ib", "cm=rdma", spec{}, true},
		{"ib", "", spec{Provider: "cma"}, true},
	} {
		p, err := clusterOf(1, tc.transport, 1, func(_ int, s *v1alpha1.RDMANodeStatus) { s.Ports[0].Params = tc.params }).Plan(defaulted(tc.spec))
		if must(t, err); p.HostNetwork != tc.want {
			t.Errorf("%+v: got %t", tc, p.HostNetwork)
		}
	}
}

func TestASlotThatNoLikeNodeUsesIsLeftOut(t *testing.T) {
	uncabled := func(nodes int) *Cluster {
		return clusterOf(3, v1alpha1.TransportIB, 2, func(i int, s *v1alpha1.RDMANodeStatus) {
			if i < nodes {
				s.Ports[0].NeverUp, s.Ports[0].Healthy = true, false
			}
		})
	}
	named := v1alpha1.DaplTestSpec{NodeNames: []string{"n0"}}
	if got, want := sketch(t, uncabled(3), named), "n0.1-n1.1 n0.1-n2.1"; got != want {
		t.Errorf("with no cable on any node: got %q, want %q", got, want)
	}
	if got, want := sketch(t, uncabled(2), named), "n0.0-n2.0 n0.1-n2.1"; got != want {
		t.Errorf("with a cable on one node: got %q, want %q", got, want)
	}
}

func TestALostAdapterShiftsNoRailAndPreventsAPass(t *testing.T) {
	for lost, want := range map[int]string{
		1: "n0.1-n1.1 n1.0-n1.0 missed:n0:MissingRail",
		2: "n0.1-n1.1 missed:n0:MissingRail missed:n1:MissingRail",
	} {
		c := clusterOf(2, v1alpha1.TransportIB, 2, func(i int, s *v1alpha1.RDMANodeStatus) {
			if i < lost {
				s.Ports[0].State, s.Ports[0].Healthy = v1alpha1.PortStateMissing, false
			}
		})
		if got := sketch(t, c, v1alpha1.DaplTestSpec{}); got != want {
			t.Errorf("lost on %d nodes: got %q, want %q", lost, got, want)
		}
	}
}

func TestAStaleNodeIsNeitherSubjectNorPartner(t *testing.T) {
	c := clusterOf(3, v1alpha1.TransportIB, 1, func(i int, s *v1alpha1.RDMANodeStatus) {
		s.HeartbeatTime = new(metav1.NewTime(now.Add(-time.Duration(i) * v1alpha1.StaleAfter)))
	})
	for want, spec := range map[string]v1alpha1.DaplTestSpec{
		"n0 n1 missed:n2:Stale": {}, "n0 n1": {NodeNames: []string{"n0"}}, "n0 n1 n2": {Pool: "soft"},
	} {
		if got := selection(t, c, spec); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAListedSlotOverrulesItsOldName(t *testing.T) {
	c, spec := clusterOf(2, v1alpha1.TransportIB, 2), listed("n0/mlx5_0 n1/mlx5_0")
	spec.Pairs[0].Client.Slot = c.rdma["n0"].Ports[1].Slot
	if got, want := sketch(t, c, spec), "n0.1-n1.0"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAPlanAboveTheLimitIsRefused(t *testing.T) {
	_, err := clusterOf(500, v1alpha1.TransportIB, 8).Plan(defaulted(v1alpha1.DaplTestSpec{Peers: new(intstr.FromString("all"))}))
	if !errors.Is(err, plan.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestStockProvidersGetArgumentsThatTheyCanRun(t *testing.T) {
	for _, suite := range args.SuiteNames() {
		tests, err := plan.TestsOf(&v1alpha1.DaplTestSpec{Suite: suite, Provider: v1alpha1.ProviderCMA})
		must(t, err)
		for _, test := range tests {
			if command, err := args.ParseTest(test.Args); err != nil || !command.StockCanRun() {
				t.Errorf("suite %s has %q: %v", suite, test.Args, err)
			}
		}
	}
}
