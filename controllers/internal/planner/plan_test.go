package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// sketch gives the pairs of spec's plan as "n0.1-n1.1" (node and rail) and the nodes left out.
func sketch(t *testing.T, c *Cluster, spec v1alpha1.DaplTestSpec) string {
	t.Helper()
	p, err := c.Plan(defaulted(spec))
	must(t, err)
	var words []string
	for _, pair := range slices.Concat(p.Rounds...) {
		a, b := fmt.Sprint(pair.A.Node, ".", pair.A.Rail), fmt.Sprint(pair.B.Node, ".", pair.B.Rail)
		words = append(words, min(a, b)+"-"+max(a, b))
	}
	slices.Sort(words)
	for _, skipped := range p.Missed {
		words = append(words, "missed:"+skipped.Node+":"+string(skipped.Reason))
	}
	for _, skipped := range p.Excluded {
		words = append(words, "excluded:"+skipped.Node+":"+string(skipped.Reason))
	}
	return strings.Join(words, " ")
}

// listed takes pairs such as "n0 n1/mlx5_1".
func listed(pairs ...string) (spec v1alpha1.DaplTestSpec) {
	end := func(text string) v1alpha1.PairEnd {
		node, device, _ := strings.Cut(text, "/")
		return v1alpha1.PairEnd{Node: node, Device: device}
	}
	for _, pair := range pairs {
		client, server, _ := strings.Cut(pair, " ")
		spec.Pairs = append(spec.Pairs, v1alpha1.Pair{Client: end(client), Server: end(server)})
	}
	return spec
}

func TestWhichPortsArePaired(t *testing.T) {
	c := clusterOf(6, v1alpha1.TransportIB, 2)
	c.rdma["n3"].Ports = c.rdma["n3"].Ports[1:]
	c.rdma["n4"].Ports[0].Healthy = false
	c.rdma["n5"].Grants = []v1alpha1.Grant{{Resource: "kubedapl.io/ib", Ports: []v1alpha1.PortRef{{Node: "n5", Device: "mlx5_1", Port: 1}}}}
	c.rdma["n0"].Grants = []v1alpha1.Grant{{Resource: v1alpha1.ResourceProbe, Ports: []v1alpha1.PortRef{{Node: "n0", Device: "mlx5_1", Port: 1}}}}
	for i := range c.nodes {
		c.nodes[i].Labels["leaf"] = fmt.Sprint(min(i, 2) / 2)
	}
	one := new(intstr.FromInt32(1))
	for name, tc := range map[string]struct {
		spec v1alpha1.DaplTestSpec
		want string
	}{
		"a missing rail shifts nothing": {v1alpha1.DaplTestSpec{NodeSelector: onNodes("n0", "n3")}, "n0.0-n0.0 n0.1-n3.1"},
		"healthy partners only": {
			v1alpha1.DaplTestSpec{NodeSelector: onNodes("n0"), PeerSelector: onNodes("n1", "n4")}, "n0.0-n1.0 n0.1-n1.1",
		},
		"no partner":          {v1alpha1.DaplTestSpec{NodeSelector: onNodes("n0"), PeerSelector: onNodes("n9")}, "missed:n0:NoPartner"},
		"no subject":          {v1alpha1.DaplTestSpec{NodeSelector: onNodes("n9"), PeerSelector: onNodes("n0")}, ""},
		"cross":               {v1alpha1.DaplTestSpec{NodeSelector: onNodes("n0", "n1"), Rails: "Cross"}, "n0.0-n1.1 n0.1-n1.0"},
		"cross with one rail": {v1alpha1.DaplTestSpec{NodeSelector: onNodes("n3"), PeerSelector: onNodes("n3"), Rails: "Cross"}, "missed:n3:NoPartner"},
		"across leaves": {
			v1alpha1.DaplTestSpec{Pool: "soft", NodeSelector: onNodes("n0", "n1", "n2", "n3"), Peers: one, TopologyKey: "leaf"}, "n0.0-n2.0 n1.0-n3.0",
		},
		"busy": {
			v1alpha1.DaplTestSpec{NodeSelector: onNodes("n0", "n1", "n5"), BusyNodes: "Skip"}, "n0.0-n1.0 n0.1-n1.1 excluded:n5:Busy",
		},
		"listed nodes":          {listed("n0 n1", "n1 n0"), "n0.0-n1.0 n0.1-n1.1"},
		"listed devices":        {listed("n0/mlx5_0 n1/mlx5_1", "n0/mlx5_1 n2"), "n0.0-n1.1 n0.1-n2.1"},
		"listed, lacking":       {listed("n0 n3"), "n0.0-n0.0 n0.1-n3.1"},
		"listed, out of line":   {listed("n0/mlx5_0 n3"), "missed:n0:NoPartner"},
		"listed, but not there": {listed("n0 n9", "n1 n9", "n1/mlx5_7 n0"), "missed:n9:NotFound missed:n1:NotFound excluded:n0:NoPartner"},
	} {
		if got := sketch(t, c, tc.spec); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
