package cli

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/survey"
)

// addNodes adds nodes a and b with two RoCE ports each, of which b's second is down, and c with none.
func (w *fixture) addNodes(t *testing.T) {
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
		node.Status.HeartbeatTime = new(metav1.Now())
		node.Status.Skipped = []v1alpha1.SkippedDevice{{Device: "mlx5_9", Reason: "a virtual function"}}
		must(t, w.Status().Update(t.Context(), node))
	}
}

func (w *fixture) node(t *testing.T, name string) *v1alpha1.RDMANode {
	t.Helper()
	node := &v1alpha1.RDMANode{}
	must(t, w.Get(t.Context(), client.ObjectKey{Name: name}, node))
	return node
}

func (w *fixture) testPorts(t *testing.T) {
	w.dapl(t, "ports").want(exitTrouble, "NOT READY: 1 of 4 ports on 2 nodes cannot be used.",
		"TROUBLE b mlx5_1:1 roce 1 DOWN - - 0 the link is down a mlx5_0:1 roce 0 ACTIVE 100 Gb/s", "Skipped mlx5_9 on c")
	w.dapl(t, "ports", "a").want(exitWell, "READY: 2 ports on 1 node")
	w.dapl(t, "ports", "--pool", "soft").want(exitWell, "READY: 3 ports on 3 nodes")
	w.dapl(t, "ports", "c").want(exitTrouble, "NOT READY: there is no RDMA adapter on 1 node")
	w.dapl(t, "ports", "--pool", "ib").want(exitTrouble, "NOT READY: pool ib has no port")
	w.dapl(t, "ports", "z").want(exitError, "error: read the ports of node z")
}

func (w *fixture) testQuarantine(t *testing.T) {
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
	w.dapl(t, "quarantine", "a", "--reason", "new board").want(exitWell, "Quarantined a mlx5_0:1.", "Quarantined a mlx5_1:1.")
	w.dapl(t, "release", "a").want(exitWell, "Released a mlx5_0:1. Released a mlx5_1:1.")
	w.dapl(t, "release", "a", "mlx5_0:1").want(exitWell, "Nothing to release")
	check()
}

// addFleet adds nodes f0 to f3 for one test, each with three InfiniBand ports of which the last has never been up.
func (w *fixture) addFleet(t *testing.T, change func(node int, status *v1alpha1.RDMANodeStatus)) {
	for i := range 4 {
		node := &v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("f", i)}}
		must(t, w.Create(t.Context(), node))
		t.Cleanup(func() { must(t, w.Delete(context.WithoutCancel(t.Context()), node)) })
		node.Status.HeartbeatTime = new(metav1.Now())
		for rail := range int32(3) {
			node.Status.Ports = append(node.Status.Ports, v1alpha1.Port{
				Device: fmt.Sprint("mlx5_", rail), Port: 1, Slot: fmt.Sprintf("0000:%d0:00.0-p1", rail), Transport: v1alpha1.TransportIB, Pool: "ib", Rail: rail,
				State: "ACTIVE", Healthy: rail < 2, NeverUp: rail == 2, Model: "MT_838", MTU: 4092, Firmware: "28.41",
			})
		}
		change(i, &node.Status)
		must(t, w.Status().Update(t.Context(), node))
	}
}

func (w *fixture) testFleet(t *testing.T) {
	w.addFleet(t, func(node int, status *v1alpha1.RDMANodeStatus) {
		switch port := &status.Ports[0]; node {
		case 1:
			port.Firmware, port.Addresses, port.PCIe = "28.39", []string{"10.0.0.1"}, v1alpha1.PCIeLink{Generation: 5, Width: 8}
			port.Warnings = []v1alpha1.PortWarning{{Reason: v1alpha1.WarningPCIeDowngraded, Message: "reseat it"}}
		case 2:
			status.HeartbeatTime.Time = time.Now().Add(-48 * time.Hour)
		case 3:
			port.State, port.Healthy, port.Reason = v1alpha1.PortStateMissing, false, "it is missing"
		}
	})
	w.dapl(t, "ports", "f0").want(exitWell, "READY: 2 ports on 1 node, all healthy. NODE", "mlx5_2:1 ib 2 ACTIVE - - 0 unused")
	w.dapl(t, "ports", "f1", "-o", "Wide").want(exitWell, "READY: 2 ports on 1 node, all healthy. See the warnings on 1 healthy port.",
		"0000:00:00.0-p1 10.0.0.1 4092 28.39 Gen5 x8 warning: PCIeDowngraded, OddFirmware",
		"PCIeDowngraded on f1 mlx5_0:1: reseat it. OddFirmware on f1 mlx5_0:1: the firmware is 28.39, and that of most like adapters 28.41")
	w.dapl(t, "ports", "f2").want(exitTrouble, "NOT READY: 3 of 3 ports on 1 node cannot be used. Nothing is known of 3 stale ports", "no heartbeat for 2d")
	w.dapl(t, "ports", "-o", "json").want(exitError, "error: --output takes only wide")

	t.Log("a quarantine is released by the name that its port has now")
	w.dapl(t, "quarantine", "f0", "0000:00:00.0-p1", "--reason", "x").want(exitWell, "Quarantined f0 mlx5_0:1.")
	node := w.node(t, "f0")
	node.Status.Ports[0].Device, node.Status.Ports[1].Device = "mlx5_1", "mlx5_0"
	must(t, w.Status().Update(t.Context(), node))
	w.dapl(t, "release", "f0", "mlx5_0").want(exitWell, "Nothing to release")
	w.dapl(t, "quarantine", "f0", "mlx5_0", "--reason", "y").want(exitWell, "Quarantined f0 mlx5_0:1.")
	w.dapl(t, "ports", "f0").want(exitTrouble, "NOT READY: 2 of 2", "mlx5_1:1 ib 0 ACTIVE - - 0 quarantined: x")
	w.dapl(t, "release", "f0", "mlx5_1").want(exitWell, "Released f0 mlx5_1:1.")

	w.dapl(t, "forget", "f0").want(exitWell, "No port of node f0 is missing.")
	w.dapl(t, "forget", "f3", "mlx5_9").want(exitError, "error: node f3 has no port mlx5_9")
	w.dapl(t, "quarantine", "f3", "mlx5_0", "mlx5_1", "--reason", "x").want(exitWell, "Quarantined")
	w.dapl(t, "forget", "f3").want(exitWell, "Forgot f3 mlx5_0:1, which was rail 0 of pool ib.")
	w.dapl(t, "forget", "f3", "mlx5_0", "mlx5_1").want(exitWell, "Forgot f3", "Forgot the flaps of f3 mlx5_1:1.")
	if spec := w.node(t, "f3").Spec; len(spec.Forget) != 2 || len(spec.Quarantine) != 1 || spec.Quarantine[0].Device != "mlx5_1" {
		t.Errorf("want two requests, and only the port that is present in quarantine: %+v", spec)
	}
}

func TestAPortThatFailedATestIsNotListedAsHealthy(t *testing.T) {
	nodes := []v1alpha1.RDMANode{{Status: v1alpha1.RDMANodeStatus{
		HeartbeatTime: new(metav1.Now()),
		Ports:         []v1alpha1.Port{{Slot: "a", Pool: "ib", Transport: "ib", Healthy: true}, {Slot: "b", Pool: "ib", Transport: "ib", Healthy: true}},
		Pools:         []v1alpha1.LastTest{{Pool: "ib", Phase: v1alpha1.PhaseFailed, Slots: []string{"b"}, Summary: "It fails."}},
	}}}
	rows := portRows(portsOf(nodes, ""), survey.Of(nodes), time.Now())
	if _, ready := portsVerdict(1, rows, ""); ready || rows[0].Slot != "b" || rows[0].note != "It fails." || rows[1].grade != portHealthy {
		t.Errorf("got %+v", rows)
	}
}
