package portwatch

import (
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/node/inventory"
	"github.com/kubedapl/kubedapl/node/sysfs"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// The plan was made when the two devices had each other's names.
func TestAPortIsFoundByItsSlot(t *testing.T) {
	tree := sysfstest.New(t,
		sysfstest.Device{Name: "mlx5_0", Parent: "0000:3b:00.0", Ports: []sysfstest.Files{sysfstest.IB()}},
		sysfstest.Device{Name: "mlx5_1", Parent: "0000:18:00.0", Ports: []sysfstest.Files{sysfstest.IB()}},
	)
	for name, tc := range map[string]struct{ slot, params, want string }{
		"renamed":          {"0000:18:00.0-p1", "mlx5_0 1 cm=socket sl=3", "mlx5_1: mlx5_1 1 cm=socket sl=3"},
		"by its interface": {"0000:18:00.0-p1", "net1 0 cm=rdma", "mlx5_1: net1 0 cm=rdma"},
		"not renamed":      {"0000:3b:00.0-p1", "mlx5_0 1", "mlx5_0: mlx5_0 1"},
		"with no slot":     {"", "mlx5_0 1", "mlx5_0: mlx5_0 1"},
		"gone":             {"0000:5e:00.0-p1", "mlx5_0 1", "no device is in slot 0000:5e:00.0-p1"},
	} {
		found, err := New(sysfs.Dir(tree.Root)).Locate(runnerapi.Adapter{Device: "mlx5_0", Port: 1, Slot: tc.slot, IAParams: tc.params})
		got := found.Device + ": " + found.IAParams
		if err != nil {
			got, _, _ = strings.Cut(err.Error(), ",")
		}
		if got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestEverySlotThatADevicePluginGivesIsFound(t *testing.T) {
	ib, ethernet, guid := []sysfstest.Files{sysfstest.IB()}, []sysfstest.Files{sysfstest.Ethernet("eth1")}, sysfstest.Files{"node_guid": "5054:00ff:fe12:3456"}
	tree := sysfstest.New(t,
		sysfstest.Device{Name: "mlx4_0", Parent: "0000:18:00.0", Ports: []sysfstest.Files{sysfstest.IB(), sysfstest.IB()}},
		sysfstest.Device{Name: "mlx5_0", Parent: "0000:3b:00.0", Ports: ib},
		sysfstest.Device{Name: "mlx5_1", Parent: "0000:3b:00.0/mlx5_core.sf.2", Ports: ib},
		sysfstest.Device{Name: "rxe0", Files: guid, Ports: ethernet},
		sysfstest.Device{Name: "rxe1", Files: guid, Ports: ethernet},
		sysfstest.Device{Name: "siw0", NodeType: "4: RNIC", Files: guid, Ports: ethernet},
	)
	scanned, err := (&inventory.Scanner{Root: tree.Root}).Scan(time.Now())
	if err != nil || len(scanned.All()) != 7 {
		t.Fatalf("the scan gave %d ports and %v", len(scanned.All()), err)
	}
	for _, port := range scanned.All() {
		want := runnerapi.Adapter{Device: port.Status.Device, Port: port.Status.Port, Slot: port.Status.Slot}
		if got, err := New(sysfs.Dir(tree.Root)).Locate(want); err != nil || got.Device != want.Device || want.Slot == "" {
			t.Errorf("slot %q of %s: got %s, %v", want.Slot, want.Device, got.Device, err)
		}
	}
}
