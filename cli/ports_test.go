package cli

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// addNodes adds nodes a and b with two RoCE ports each, of which b's second is down, and c with none.
func (w *world) addNodes(t *testing.T) {
	for _, name := range []string{"a", "b", "c"} {
		node := &v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{Name: name}}
		must(t, w.Create(t.Context(), node))
		for rail, device := range []string{"mlx5_0", "mlx5_1"} {
			port := v1alpha1.Port{
				Device: device, Port: 1, Transport: v1alpha1.TransportRoCE, Pool: "roce", Rail: int32(rail),
				State: "ACTIVE", Healthy: true, BitsPerSecond: 100e9,
			}
			if name == "b" && rail == 1 {
				port.State, port.Healthy, port.BitsPerSecond, port.Reason = "DOWN", false, 0, "the link is down"
			}
			if name != "c" {
				node.Status.Ports = append(node.Status.Ports, port)
			}
		}
		node.Status.Ports = append(node.Status.Ports,
			v1alpha1.Port{Device: "soft", Port: 1, Transport: v1alpha1.TransportSoft, Pool: "soft", State: "ACTIVE", Healthy: true})
		node.Status.Skipped = []v1alpha1.SkippedDevice{{Device: "mlx5_9", Reason: "a virtual function"}}
		must(t, w.Status().Update(t.Context(), node))
	}
}

func (w *world) node(t *testing.T, name string) *v1alpha1.RDMANode {
	t.Helper()
	node := &v1alpha1.RDMANode{}
	must(t, w.Get(t.Context(), client.ObjectKey{Name: name}, node))
	return node
}

func (w *world) testPorts(t *testing.T) {
	w.dapl(t, "ports").want(exitTrouble, "NOT READY: 1 of 4 ports on 2 nodes cannot be used.",
		"TROUBLE b mlx5_1:1 roce 1 DOWN - - 0 the link is down a mlx5_0:1 roce 0 ACTIVE 100 Gb/s", "Skipped mlx5_9 on c")
	w.dapl(t, "ports", "a").want(exitWell, "READY: 2 ports on 1 node")
	w.dapl(t, "ports", "--pool", "soft").want(exitWell, "READY: 3 ports on 3 nodes")
	w.dapl(t, "ports", "c").want(exitTrouble, "NOT READY: there is no RDMA adapter on 1 node")
	w.dapl(t, "ports", "--pool", "ib").want(exitTrouble, "NOT READY: pool ib has no port")
	w.dapl(t, "ports", "z").want(exitError, "error: read the ports of node z")
}

func (w *world) testQuarantine(t *testing.T) {
	node := w.node(t, "a")
	byTest := v1alpha1.QuarantinedPort{Device: "mlx5_0", Port: 1, Reason: "fails", Test: "kubedapl/nightly"}
	gone := v1alpha1.QuarantinedPort{Device: "mlx5_7", Port: 1, Reason: "removed since"}
	node.Spec.Quarantine = []v1alpha1.QuarantinedPort{byTest, gone}
	must(t, w.Update(t.Context(), node))
	check := func(want ...v1alpha1.QuarantinedPort) {
		t.Helper()
		if diff := cmp.Diff(want, w.node(t, "a").Spec.Quarantine); diff != "" {
			t.Error(diff)
		}
	}

	w.dapl(t, "quarantine", "a", "mlx5_0").want(exitError, "error: say why with --reason")
	w.dapl(t, "quarantine", "a", "mlx5_1", "mlx5_0:2", "--reason", "x").want(exitError, "error: node a has no port mlx5_0:2; it has: mlx5_0:1, mlx5_1:1")
	w.dapl(t, "quarantine", "a", "mlx5_1", "--reason", "x", "--as", "tenant").want(exitError, "error:", "forbidden")
	w.dapl(t, "release", "a", "mlx5_0", "mlx5_8").want(exitError, "error: node a has no port mlx5_8")
	check(byTest, gone)

	w.dapl(t, "quarantine", "a", "mlx5_0:1", "--reason", "new cable due").want(exitWell, "Quarantined a mlx5_0:1.")
	check(gone, v1alpha1.QuarantinedPort{Device: "mlx5_0", Port: 1, Reason: "new cable due"})
	w.dapl(t, "ports", "a").want(exitTrouble, "NOT READY: 1 of 2 ports", "quarantined: new cable due")

	w.dapl(t, "release", "a", "mlx5_0").want(exitWell, "Released a mlx5_0:1.")
	check(gone)
	w.dapl(t, "release", "a").want(exitWell, "Released a mlx5_7:1.")
	w.dapl(t, "release", "a", "mlx5_0:1").want(exitWell, "Nothing to release")
	check()
}
