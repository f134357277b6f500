package quarantine

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func TestQuarantineKeepsToItsLimitHoweverOftenItIsApplied(t *testing.T) {
	for ports, want := range map[int]int{3: 1, 9: 1, 10: 1, 29: 2, 100: 3} {
		evidence := Evidence{Test: "kubedapl/nightly", Pool: "ib"}
		nodes := make([]v1alpha1.RDMANode, ports)
		for i := range nodes {
			nodes[i].Name = fmt.Sprint("n", i)
			nodes[i].Status.Ports = []v1alpha1.Port{{Device: "mlx5_0", Port: 1, Pool: "ib"}, {Device: "soft", Port: 1, Pool: "soft"}}
			if i < 3 {
				evidence.Faults = append(evidence.Faults, v1alpha1.Finding{Node: nodes[i].Name, Device: "mlx5_0", Port: 1})
			}
		}
		first, second, entries := evidence.amend(nodes, 10), evidence.amend(nodes, 10), 0
		for i := range nodes {
			entries += len(nodes[i].Spec.Quarantine)
		}
		if entries != want || len(first.Quarantined) != want || first.withheld != 3-want || !reflect.DeepEqual(first, second) {
			t.Errorf("%d ports: %d entries after %+v and %+v, want %d", ports, entries, first, second, want)
		}
	}
}

// The test knew slot a as mlx5_0 and slot b as mlx5_1. Since then they have swapped names.
func TestQuarantineGoesBySlot(t *testing.T) {
	type entries = []v1alpha1.QuarantinedPort
	a := v1alpha1.PortRef{Node: "n", Device: "mlx5_0", Port: 1, Slot: "a"}
	clearsA := Evidence{Cleared: map[v1alpha1.PortRef]bool{a: true}}
	onA, onB := v1alpha1.QuarantinedPort{Device: "old", Port: 1, Slot: "a", Test: "t"}, v1alpha1.QuarantinedPort{Device: "mlx5_0", Port: 1, Slot: "b", Test: "t"}
	for name, tc := range map[string]struct {
		evidence     Evidence
		before, want entries
	}{
		"a fault": {
			Evidence{Test: "t", Faults: []v1alpha1.Finding{{Node: "n", Device: a.Device, Port: 1, Slot: a.Slot, Summary: "Bad", Advice: "Fix."}}},
			entries{onB}, entries{onB, {Device: "mlx5_1", Port: 1, Slot: "a", Test: "t", Reason: "Bad. Fix."}},
		},
		"a pass": {clearsA, entries{onA, onB}, entries{onB}},
		"a pass, and entries with no slot as release 0.1.0 made them": {
			clearsA, entries{{Device: "mlx5_0", Port: 1, Test: "t"}, {Device: "mlx5_1", Port: 1, Test: "t"}}, entries{{Device: "mlx5_0", Port: 1, Test: "t"}},
		},
	} {
		nodes := make([]v1alpha1.RDMANode, 1)
		nodes[0].Name, nodes[0].Spec.Quarantine = "n", tc.before
		nodes[0].Status.Ports = []v1alpha1.Port{{Device: "mlx5_1", Port: 1, Slot: "a"}, {Device: "mlx5_0", Port: 1, Slot: "b"}}
		tc.evidence.amend(nodes, 100)
		if diff := cmp.Diff(tc.want, nodes[0].Spec.Quarantine); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
