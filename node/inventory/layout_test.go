package inventory

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
)

func layoutOf(t *testing.T, text string) Layout {
	t.Helper()
	var layout Layout
	if err := yaml.UnmarshalStrict([]byte(text), &layout); err != nil {
		t.Fatal(err)
	}
	return layout
}

func TestLayout(t *testing.T) {
	mellanox := files{"device/vendor": "0x15b3", "device/device": "0x101b", "board_id": "MT_0000000223"}
	tree := sysfstest.New(t,
		adapter{Name: "mlx4_0", Parent: slotA, Driver: "mlx4_core", Files: mellanox.With(files{"device/device": "0x1007", "board_id": "MT_1090120019"}), Ports: []files{ib(), ethernet("eth2")}},
		adapter{Name: "mlx5_0", Parent: slotB, Driver: "mlx5_core", Files: mellanox, Ports: []files{ib()}},
		adapter{Name: "mlx5_1", Parent: "0000:af:00.2", Driver: "mlx5_core", Files: mellanox.With(files{"device/physfn": ""}), Ports: []files{ethernet("vf0")}},
		adapter{Name: "siw0", NodeType: rnic, Ports: []files{ethernet("eth3")}},
	)
	// Each case gives the pool and rail of mlx4_0:1, mlx4_0:2, mlx5_0, the VF and siw0, then what matched nothing.
	for text, want := range map[string]string{
		`{}`: "ib0 roce0 ib1 - iwarp0",
		`pools: [{name: a, selector: {deviceIDs: ["0x101B"], transports: [ib]}}]`:                  "ib0 roce0 a0 - iwarp0",
		`pools: [{name: a, selector: {vendors: [15b3]}}]`:                                          "a0 a1 a2 a3 iwarp0",
		`pools: [{name: a, selector: {drivers: [mlx4_core], ports: [2]}}]`:                         "ib0 a0 ib1 - iwarp0",
		`pools: [{name: a, selector: {netdevs: ["*"]}}]`:                                           "ib0 a0 ib1 a1 a2",
		`pools: [{name: a, selector: {devices: ["mlx5_[0]"]}}, {name: rest}]`:                      "rest0 rest1 a0 - rest2",
		`pools: [{name: roce, params: tos=106}, {name: soft}]`:                                     "ib0 roce0 ib1 - iwarp0",
		`pools: [{name: roce, selector: {drivers: [mlx5_core]}}]`:                                  "ib0 roce0 ib1 roce1 iwarp0",
		`pools: [{name: a}, {name: hidden, selector: {devices: [siw0]}}]`:                          "a0 a1 a2 - a3 pool hidden (its ports are skipped or in another pool)",
		`{excludePorts: [{devices: [mlx4_*], ports: [1]}, {devices: [typo]}], pools: [{name: a}]}`: "- a0 a1 - a2 excludePorts[1] (no port matches its devices)",

		`pools: [{name: a, selector: {slots: ["0000:AF:00.0", "0000:3b:00.0-p2"]}}]`: "ib0 a0 a1 - iwarp0",
		`pools: [{name: a, selector: {slots: ["0000:af:*"]}}]`:                       "ib0 roce0 a0 a1 iwarp0",
		`excludePorts: [{boardIDs: [MT_1090120019]}]`:                                "- - ib0 - iwarp0",
		`excludePorts: [{ports: [1], slots: ["3b:00.0"], boardIDs: [MT_1]}]`:         "ib0 roce0 ib1 - iwarp0 excludePorts[0] (no port matches its slots or its boardIDs)",
		`excludePorts: [{ports: [2], drivers: [mlx5_core]}]`:                         "ib0 roce0 ib1 - iwarp0 excludePorts[0] (no port matches all of its lists)",
	} {
		layout := layoutOf(t, text)
		inv, err := (&Scanner{Root: tree.Root, Layout: layout}).Scan(time.Now())
		if err != nil || layout.Validate() != nil {
			t.Fatal(err, layout.Validate())
		}
		got := []string{"-", "-", "-", "-", "-"}
		place := map[string]int{"mlx4_0:1": 0, "mlx4_0:2": 1, "mlx5_0:1": 2, "mlx5_1:1": 3, "siw0:1": 4}
		for _, port := range inv.Statuses() {
			got[place[fmt.Sprint(port.Device, ":", port.Port)]] = fmt.Sprint(port.Pool, port.Rail)
		}
		if diff := cmp.Diff(want, strings.Join(append(got, inv.Unmatched...), " ")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
		if len(inv.Ports)+len(inv.Skipped) != len(place) {
			t.Errorf("%s: a port is neither in a pool nor skipped: %v", text, inv.Skipped)
		}
	}
}

func TestBadLayouts(t *testing.T) {
	for text, want := range map[string]string{
		`excludePorts: [{devices: []}]`:                      "would exclude every port",
		`excludePorts: [{devices: ["mlx5_[0"]}]`:             "not a name or a pattern",
		`excludePorts: [{boardIDs: [""]}]`:                   "board ID is empty",
		`excludePorts: [{ports: [0]}]`:                       "count from 1",
		`excludePorts: [{vendors: [mellanox]}]`:              "four hexadecimal digits",
		`excludePorts: [{transports: [infiniband]}]`:         "ib, roce, iwarp",
		`pools: [{name: probe}]`:                             `not "probe"`,
		`pools: [{name: a-all}]`:                             "lower-case letter",
		`pools: [{name: a}, {name: a}]`:                      `pools[1] "a": an earlier pool`,
		`pools: [{name: a, shares: 0}]`:                      "shares is 0",
		`pools: [{name: a, shares: 1, minPorts: 2}]`:         "exclusive pool does not have",
		`pools: [{name: soft, selector: {netdevs: [eth0]}}]`: "holds no adapter",
	} {
		if err := layoutOf(t, text).Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestExclusiveNamespaceMode(t *testing.T) {
	tree := sysfstest.New(t)
	for mode, want := range map[string]bool{"Y": false, "N": true} {
		tree.Write("sys/module/ib_core/parameters/netns_mode", mode)
		if got := scan(t, tree.Root).ExclusiveNamespaces; got != want {
			t.Errorf("netns_mode %s: exclusive is %t", mode, got)
		}
	}
}

// BenchmarkScan is the work that an idle plugin does each second.
func BenchmarkScan(b *testing.B) {
	tree := sysfstest.New(b)
	for i := range 8 {
		tree.Add(adapter{Name: fmt.Sprint("mlx5_", i), Parent: fmt.Sprintf("0000:%d0:00.0", i), Ports: []files{ib()}})
	}
	scanner := Scanner{Root: tree.Root}
	for b.Loop() {
		if _, err := scanner.Scan(time.Now()); err != nil {
			b.Fatal(err)
		}
	}
}
