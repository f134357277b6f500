package testrun

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func TestQuarantineKeepsToItsLimitHoweverOftenItIsApplied(t *testing.T) {
	for ports, want := range map[int]int{9: 0, 10: 1, 29: 2, 100: 3} {
		w := quarantinePolicy{test: "kubedapl/nightly", pool: "ib", percent: 10}
		nodes := make([]v1alpha1.RDMANode, ports)
		for i := range nodes {
			nodes[i].Name = fmt.Sprint("n", i)
			nodes[i].Status.Ports = append(portsIn(v1alpha1.TransportIB, 1), v1alpha1.Port{Device: "soft", Port: 1, Pool: "soft"})
			if i < 3 {
				w.faults = append(w.faults, v1alpha1.Finding{Node: nodes[i].Name, Device: "mlx5_0", Port: 1})
			}
		}
		first, second, entries := w.amend(nodes), w.amend(nodes), 0
		for i := range nodes {
			entries += len(nodes[i].Spec.Quarantine)
		}
		if entries != want || len(first.quarantined) != want || len(first.withheld) != 3-want || !reflect.DeepEqual(first, second) {
			t.Errorf("%d ports: %d entries after %+v and %+v, want %d", ports, entries, first, second, want)
		}
	}
}
