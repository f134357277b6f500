package portverdict

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func TestTheConditionOfANode(t *testing.T) {
	type change = func(*v1alpha1.RDMANodeStatus)
	monitored := func(second v1alpha1.MonitoredPort) change {
		second.Slot = "b"
		return func(s *v1alpha1.RDMANodeStatus) {
			s.Monitor = []v1alpha1.MonitoredPort{{Slot: "a", State: v1alpha1.MonitorHealthy}, second}
		}
	}
	tested := func(last v1alpha1.LastTest) change {
		last.Pool, last.Summary = "ib", "Slow."
		return func(s *v1alpha1.RDMANodeStatus) { s.Pools = []v1alpha1.LastTest{last} }
	}
	withheld := func(reason string) change {
		return func(s *v1alpha1.RDMANodeStatus) { s.Ports[1].Healthy, s.Ports[1].Reason = false, reason }
	}
	healthy, passed := monitored(v1alpha1.MonitoredPort{State: v1alpha1.MonitorHealthy}), tested(v1alpha1.LastTest{Phase: v1alpha1.PhasePassed})
	faulty := monitored(v1alpha1.MonitoredPort{Fault: &v1alpha1.Fault{Finding: v1alpha1.Finding{Summary: "Silent", Advice: "Check."}}})
	const none = "Unknown NoEvidence mlx5_0:1: neither a full test nor the monitor has shown that it works (also mlx5_1:1)"
	for _, c := range []struct {
		name    string
		changes []change
		want    string
	}{
		{"links that are up", nil, none},
		{"a partial pass", []change{tested(v1alpha1.LastTest{Phase: v1alpha1.PhasePassed, Partial: true})}, none},
		{"a pass", []change{passed}, "True TestPassed 2 ports shown to work"},
		{"the monitor", []change{healthy}, "True Monitored 2 ports shown to work"},
		{"a pass, and a link down", []change{passed, withheld("down")}, "False PortUnhealthy mlx5_1:1: down"},
		{"a pass, and a fault since", []change{passed, faulty, withheld("down")}, "False MonitorFault mlx5_1:1: Silent. Check."},
		{
			"a pass, and a monitor that cannot tell",
			[]change{passed, monitored(v1alpha1.MonitoredPort{State: v1alpha1.MonitorUnknown, Message: "why"})}, "Unknown NoEvidence mlx5_1:1: why",
		},
		{"probes, and a slow port", []change{healthy, tested(v1alpha1.LastTest{Phase: v1alpha1.PhaseFailed, Slots: []string{"b"}})}, "False TestFailed mlx5_1:1: Slow."},
		{"a failure that names no port", []change{tested(v1alpha1.LastTest{Phase: v1alpha1.PhaseFailed})}, "False TestFailed Slow."},
		{"no heartbeat", []change{healthy, func(s *v1alpha1.RDMANodeStatus) { s.HeartbeatTime = nil }},
			"Unknown Stale mlx5_0:1: its device plugin sends no heartbeat (also mlx5_1:1)"},
	} {
		node := &v1alpha1.RDMANode{Spec: v1alpha1.RDMANodeSpec{UnusedSlots: []string{"d"}}, Status: v1alpha1.RDMANodeStatus{
			HeartbeatTime: new(metav1.Now()),
			Ports: []v1alpha1.Port{
				{Device: "mlx5_0", Port: 1, Slot: "a", Transport: "ib", Pool: "ib", Healthy: true},
				{Device: "mlx5_1", Port: 1, Slot: "b", Transport: "ib", Pool: "ib", Healthy: true},
				{Slot: "c", Transport: "ib", Pool: "ibaux"}, {Slot: "d", Transport: "ib", Pool: "ib", NeverUp: true}, {Transport: "soft", Pool: "soft"},
			},
		}}
		for _, change := range c.changes {
			change(&node.Status)
		}
		condition := Condition(Of(node, time.Now()))
		if got := string(condition.Status) + " " + condition.Reason + " " + condition.Message; got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
