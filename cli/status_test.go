package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func TestStatusAndHistory(t *testing.T) {
	const nodes = 40
	w := newFixture(t)
	w.dapl(t, "status").want(exitError, "UNKNOWN: no node shows a fabric port")
	fakenode.AddNodes(t, w, "n", nodes, fakenode.Ports(v1alpha1.TransportIB, 2))
	w.dapl(t, "status").want(exitError, "UNKNOWN: no fault is known", "ib 80 0 0 80 off", "n1 mlx5_0:1 and 79 more: neither a full test nor the monitor")

	edit := func(count int, change func(*v1alpha1.RDMANodeStatus)) {
		var list v1alpha1.RDMANodeList
		must(t, w.List(t.Context(), &list))
		for _, node := range list.Items[:count] {
			change(&node.Status)
			must(t, w.Status().Update(t.Context(), &node))
		}
	}
	edit(nodes, func(s *v1alpha1.RDMANodeStatus) {
		s.Monitor = []v1alpha1.MonitoredPort{{Slot: s.Ports[0].Slot, State: v1alpha1.MonitorHealthy}, {Slot: s.Ports[1].Slot, State: v1alpha1.MonitorHealthy}}
	})
	pool := &v1alpha1.RDMAPool{ObjectMeta: metav1.ObjectMeta{Name: "ib"}}
	must(t, w.Create(t.Context(), pool))
	beat := func(age time.Duration, faults ...v1alpha1.Fault) {
		pool.Status = v1alpha1.RDMAPoolStatus{HeartbeatTime: metav1.NewTime(time.Now().Add(-age)), Probes: 100000, Lost: 3, RoundTripNanoseconds: 7500, Faults: faults}
		must(t, w.Status().Update(t.Context(), pool))
	}
	beat(time.Hour)
	w.dapl(t, "status").want(exitError, "UNKNOWN", "stopped", "the monitor has stopped")
	beat(0)
	w.dapl(t, "status").want(exitWell, "HEALTHY: 80 ports on 40 nodes answer", "ib 80 80 0 0 on 0.003% 7.5 us")

	watch := w.dapl(t, "status", "--watch")
	shows := func(text string) {
		testenv.Eventually(t, func() error {
			if !strings.Contains(watch.out.String(), text) {
				return fmt.Errorf("it shows %s%s", watch.out.String(), watch.errOut.String())
			}
			return nil
		})
	}
	shows("HEALTHY: 80")
	since := metav1.NewTime(time.Now().Add(-time.Hour))
	fault := v1alpha1.Fault{Since: since, Finding: v1alpha1.Finding{Kind: v1alpha1.FindingPortFault, Summary: "Silent\x1b[2J", Advice: "Check."}}
	edit(30, func(s *v1alpha1.RDMANodeStatus) {
		s.Monitor[1].State, s.Monitor[1].Fault, s.Ports[1].Drops = v1alpha1.MonitorFaulty, &fault, []metav1.Time{metav1.Now()}
		s.History = []v1alpha1.PortHistory{{
			Slot: s.Ports[1].Slot, Faults: []v1alpha1.PastFault{{Start: since, Summary: "Silent"}},
			Bandwidth: []v1alpha1.Bandwidth{{Time: metav1.NewTime(since.Add(-time.Hour)), BitsPerSecond: 400e9}, {Time: since, BitsPerSecond: 100e9}},
		}}
	})
	shows("UNHEALTHY: 30 of 80 ports on 40 nodes have a fault.")
	beat(0, v1alpha1.Fault{Since: since, Finding: v1alpha1.Finding{Kind: v1alpha1.FindingRailFault, Summary: "Rail 1 fails"}})
	out := w.dapl(t, "status").want(exitTrouble, "UNHEALTHY: Pool ib: Rail 1 fails.", "n1 mlx5_1:1 (still offered, since", "and 24 more")
	if strings.Count(out, "\n") > 24 || strings.Contains(out, "\x1b") {
		t.Errorf("this is not one plain screen:\n%s", out)
	}
	if all := w.dapl(t, "status", "--all").want(exitTrouble, "UNHEALTHY:"); strings.Count(all, "(still offered") != 30 {
		t.Errorf("want all 30 faults:\n%s", all)
	}

	w.dapl(t, "history", "n1").want(exitWell, "n1 has 1 flap, 1 fault and 2 measurements on record for 2 ports.",
		"Fault Silent (the monitor; still open)", "100 Gb/s, 25% of its best", "Flap The link went down")
	w.dapl(t, "history", "n1", "mlx5_0").want(exitWell, "n1 has 0 flaps, 0 faults and 0 measurements on record for 1 port.")
	w.dapl(t, "history", "absent").want(exitError, "error: read the ports of node absent")
}
