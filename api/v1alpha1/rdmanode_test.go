package v1alpha1_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func TestAQuarantineGoesBySlot(t *testing.T) {
	port := v1alpha1.Port{Device: "mlx5_1", Port: 1, Slot: "0000:18:00.0-p1"}
	for name, tc := range map[string]struct {
		entry v1alpha1.QuarantinedPort
		want  bool
	}{
		"renamed since":          {v1alpha1.QuarantinedPort{Device: "mlx5_2", Port: 1, Slot: port.Slot}, true},
		"the name's last owner":  {v1alpha1.QuarantinedPort{Device: "mlx5_1", Port: 1, Slot: "0000:40:00.0-p1"}, false},
		"no slot, the same name": {v1alpha1.QuarantinedPort{Device: "mlx5_1", Port: 1}, true},
		"no slot, another port":  {v1alpha1.QuarantinedPort{Device: "mlx5_1", Port: 2}, false},
	} {
		spec := v1alpha1.RDMANodeSpec{Quarantine: []v1alpha1.QuarantinedPort{tc.entry}}
		if _, got := spec.QuarantineOf(port); got != tc.want {
			t.Errorf("%s: in quarantine is %t", name, got)
		}
	}
}

func TestASilentPluginIsStale(t *testing.T) {
	then := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	status := v1alpha1.RDMANodeStatus{HeartbeatTime: &metav1.Time{Time: then}}
	if status.Stale(then.Add(2*v1alpha1.HeartbeatInterval)) || !status.Stale(then.Add(v1alpha1.StaleAfter+time.Second)) {
		t.Error("want one late heartbeat to be allowed, and five to be stale")
	}
	if never := (v1alpha1.RDMANodeStatus{Ports: make([]v1alpha1.Port, 1)}); !never.Stale(then) {
		t.Error("ports that no heartbeat has confirmed are not stale")
	}
}
