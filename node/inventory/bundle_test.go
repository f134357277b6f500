package inventory

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
)

func TestSupportBundleWithRealDirectories(t *testing.T) {
	tree := sysfstest.New(t)
	for device, port := range map[string]files{"mlx5_10": ib(), "mlx5_2": ib(), "mlx5_bond_0": ethernet("")} {
		for _, name := range []string{"state", "rate", "link_layer"} {
			tree.Write(filepath.Join("sys/class/infiniband", device, "ports/1", name), port[name])
		}
	}
	want := []string{`mlx5_2:1 ib/0 400 "" - mlx5_2-p1`, `mlx5_10:1 ib/1 400 "" - mlx5_10-p1`, `mlx5_bond_0:1 roce/0 100 "" - mlx5_bond_0-p1`}
	if diff := cmp.Diff(want, lines(scan(t, tree.Root))); diff != "" {
		t.Errorf("inventory (-want +got):\n%s", diff)
	}
}

// The fixtures of leptonai/gpud and prometheus/procfs are not ours to ship, and are read if they lie beside the checkout.
func TestThirdPartyTrees(t *testing.T) {
	for archive, want := range map[string]map[string]int64{
		"gpud-h100.tar.gz":         {"ib": 8 * 400e9, "roce": 200e9},
		"procfs-infiniband.tar.gz": {"ib": 100e9 + 2*40e9 + 25e9},
	} {
		t.Run(archive, func(t *testing.T) {
			path := filepath.Join("..", "..", "..", "shared", "sysfs", archive)
			if _, err := os.Stat(path); err != nil {
				t.Skipf("optional fixture: %v", err)
			}
			root := t.TempDir()
			if out, err := exec.CommandContext(t.Context(), "tar", "-xf", path, "-C", root).CombinedOutput(); err != nil {
				t.Fatalf("unpack: %v: %s", err, out)
			}
			inv := scan(t, root)
			got := map[string]int64{}
			for _, port := range inv.Statuses() {
				got[port.Pool] += port.BitsPerSecond
				if port.State != "ACTIVE" || port.Healthy {
					t.Errorf("%+v: want ACTIVE, and unhealthy for lack of a device node", port)
				}
			}
			if diff := cmp.Diff(want, got); diff != "" || len(inv.Skipped) > 0 {
				t.Errorf("skipped %v; total rate of each pool (-want +got):\n%s", inv.Skipped, diff)
			}
		})
	}
}
