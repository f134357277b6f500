package testrun

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapltest/args"
)

func clusterOf(nodes int, transport v1alpha1.Transport, rails int32) cluster {
	c := cluster{rdma: map[string]*v1alpha1.RDMANodeStatus{}}
	for i := range nodes {
		node := readyNode(fmt.Sprint("n", i))
		c.nodes, c.rdma[node.Name] = append(c.nodes, node), &v1alpha1.RDMANodeStatus{Ports: portsIn(transport, rails)}
	}
	return c
}

// defaulted fills in what the API server would.
func defaulted(spec v1alpha1.DaplTestSpec) *v1alpha1.DaplTest {
	if spec.Network == "" {
		spec.Network = v1alpha1.NetworkAuto
	}
	return &v1alpha1.DaplTest{Spec: spec}
}

func TestOnlyAMissedNodePreventsAPass(t *testing.T) {
	skipped := []v1alpha1.NotTested{{Node: "n9"}}
	for want, p := range map[v1alpha1.Phase]*testPlan{v1alpha1.PhasePassed: {Excused: skipped}, v1alpha1.PhaseIncomplete: {Missed: skipped}} {
		rec := &record{plan: p, planned: 1, done: 1, results: []v1alpha1.Result{{
			Client: v1alpha1.PortRef{Node: "n0"}, Server: v1alpha1.PortRef{Node: "n1"}, Transport: v1alpha1.TransportSoft, Outcome: v1alpha1.OutcomePassed,
		}}}
		if got := verdict(defaulted(v1alpha1.DaplTestSpec{}), rec, quarantineResult{}, time.Now()); got.Phase != want || !strings.Contains(got.Summary, "1 node not tested (n9") {
			t.Errorf("got %s %q, want %s", got.Phase, got.Summary, want)
		}
	}
}

func TestHowRunnersConnect(t *testing.T) {
	multus := v1alpha1.Runner{Interfaces: []string{"net1"}}
	for _, c := range []struct {
		transport v1alpha1.Transport
		spec      v1alpha1.DaplTestSpec
		want      string
	}{
		{"roce", v1alpha1.DaplTestSpec{}, "host=true probe=true mlx5_0 1 cm=rdma"},
		{"iwarp", v1alpha1.DaplTestSpec{}, "host=true probe=true mlx5_0 1 cm=rdma"},
		{"roce", v1alpha1.DaplTestSpec{Runner: multus}, "host=false probe=true net1 0 cm=rdma"},
		{"ib", v1alpha1.DaplTestSpec{}, "host=false probe=true mlx5_0 1 cm=socket"},
		{"ib", v1alpha1.DaplTestSpec{Runner: multus}, "host=false probe=true net1 0 cm=rdma"},
		{"ib", v1alpha1.DaplTestSpec{Provider: "cma"}, "host=true probe=true eth0 0"},
		{"roce", v1alpha1.DaplTestSpec{Pool: "soft"}, "host=false probe=false transport=soft"},
	} {
		test := defaulted(c.spec)
		p, err := clusterOf(1, c.transport, 1).buildPlan(&test.Spec, time.Now())
		must(t, err)
		pod := runnerPod(test, p, new(readyNode("n0")), Options{}).Spec
		_, probe := pod.Containers[0].Resources.Limits[v1alpha1.ResourceProbe]
		adapter, err := (&driver{spec: test.Spec, plan: p}).adapter(p.Ports[0])
		must(t, err)
		got := fmt.Sprintf("host=%t probe=%t %s", pod.HostNetwork, probe, adapter.IAParams)
		if got != c.want {
			t.Errorf("%s %+v: got %s, want %s", c.transport, c.spec, got, c.want)
		}
	}
}

func TestATestWaitsForPluginsThatAreStarting(t *testing.T) {
	c, test := clusterOf(3, v1alpha1.TransportIB, 1), defaulted(v1alpha1.DaplTestSpec{})
	delete(c.rdma, "n2")
	now := time.Now()
	for _, ages := range []struct {
		test, plugins time.Duration
		starts        bool
	}{{0, 0, false}, {time.Hour, 0, true}, {0, time.Hour, true}} {
		test.CreationTimestamp.Time, c.lastJoined = now.Add(-ages.test), now.Add(-ages.plugins)
		if encoded, status := decideAdmission(test, c, nil, now, time.Minute); (encoded != nil) != ages.starts {
			t.Errorf("%+v: got %s %q", ages, status.Phase, status.Summary)
		}
	}
}

func TestLargeClusters(t *testing.T) {
	c := clusterOf(2500, v1alpha1.TransportIB, 8)
	encoded, status := decideAdmission(defaulted(v1alpha1.DaplTestSpec{}), c, nil, time.Now(), 0)
	if rec, err := loadRecord(&v1alpha1.DaplTestReport{Plan: encoded}); err != nil || rec.planned != 180_000 {
		t.Errorf("a plan below the limit: %v, %s", err, status.Summary)
	}
	encoded, status = decideAdmission(defaulted(v1alpha1.DaplTestSpec{Peers: new(intstr.FromString("all"))}), c, nil, time.Now(), 0)
	if encoded != nil || status.Phase != v1alpha1.PhaseIncomplete || !strings.Contains(status.Summary, "lower peers") {
		t.Errorf("a plan above the limit: %+v", status)
	}
}

func TestStockProvidersGetArgumentsThatTheyCanRun(t *testing.T) {
	for _, suite := range args.SuiteNames() {
		tests, err := testsOf(&v1alpha1.DaplTestSpec{Suite: suite, Provider: v1alpha1.ProviderCMA})
		must(t, err)
		for _, test := range tests {
			if command, err := args.ParseTest(test.Args); err != nil || !command.StockCanRun() {
				t.Errorf("suite %s has %q: %v", suite, test.Args, err)
			}
		}
	}
}
