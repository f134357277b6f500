package inventory

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
)

type (
	adapter = sysfstest.Device
	files   = sysfstest.Files
)

const (
	rnic    = "4: RNIC"
	slotA   = "0000:3b:00.0"
	slotB   = "0000:af:00.0"
	zeroGID = "0000:0000:0000:0000:0000:0000:0000:0000"
)

var ib, ethernet = sysfstest.IB, sysfstest.Ethernet

func scan(t *testing.T, root string) Inventory {
	t.Helper()
	return scanWith(t, &Scanner{Root: root})
}

// lines shows each port as "device:port pool/rail Gb/s netdev numa key", then what was skipped.
func lines(inv Inventory) []string {
	var out []string
	for _, port := range inv.Ports {
		s, numa := port.Status, "-"
		if s.NUMANode != nil {
			numa = fmt.Sprint(*s.NUMANode)
		}
		out = append(out, fmt.Sprintf("%s:%d %s/%d %g %q %s %s", s.Device, s.Port, s.Pool, s.Rail, float64(s.BitsPerSecond)/1e9, s.Netdev, numa, port.Key))
	}
	for _, skipped := range inv.Skipped {
		gist, _, _ := strings.Cut(skipped.Reason, ",")
		gist, _, _ = strings.Cut(gist, ";")
		out = append(out, skipped.Device+" skipped: "+gist)
	}
	return out
}

func TestAdapterFamilies(t *testing.T) {
	representor := files{"state": "4: ACTIVE", "link_layer": "Ethernet", "gids/0": zeroGID}
	for name, tc := range map[string]struct {
		devices []adapter
		want    []string
	}{
		"no adapter": {},
		"rails follow PCI order, not names, and count a dead port": {
			[]adapter{
				{Name: "mlx5_0", Parent: "10000:01:00.0", Ports: []files{ib()}, Files: files{"device/numa_node": "-1"}},
				{Name: "mlx5_1", Parent: slotB, Ports: []files{ib()}, Files: files{"device/numa_node": "1"}},
				{Name: "mlx5_2", Parent: slotA, Ports: []files{ib().With(files{"state": "1: DOWN"})}, Files: files{"device/numa_node": "0"}},
			},
			[]string{`mlx5_2:1 ib/0 0 "" 0 0000:3b:00.0-p1`, `mlx5_1:1 ib/1 400 "" 1 0000:af:00.0-p1`, `mlx5_0:1 ib/2 400 "" - 10000:01:00.0-p1`},
		},
		"mlx4 with mixed link layers and an IPoIB partition": {
			[]adapter{{Name: "mlx4_0", Parent: slotA, Ports: []files{ethernet("eth2"), ib()}, Files: files{
				"device/net/eth2/dev_port": "0", "device/net/ib0/dev_port": "1",
				"device/net/child.8001/dev_port": "1", "device/net/child.8001/parent": "ib0",
			}}},
			[]string{`mlx4_0:1 roce/0 100 "eth2" - 0000:3b:00.0-p1`, `mlx4_0:2 ib/0 400 "ib0" - 0000:3b:00.0-p2`},
		},
		"a bond is named rather than its member": {
			[]adapter{{Name: "mlx5_bond_0", Parent: slotA, Ports: []files{ethernet("bond0")}, Files: files{"device/net/eth0/dev_port": "0"}}},
			[]string{`mlx5_bond_0:1 roce/0 100 "bond0" - 0000:3b:00.0-p1`},
		},
		"a VF is skipped and a subfunction is not": {
			[]adapter{
				{Name: "mlx5_3", Parent: slotA + "/mlx5_core.sf.4", Ports: []files{ethernet("sf0")}, Files: files{"device/sfnum": "88"}},
				{Name: "mlx5_0", Parent: slotA, Ports: []files{ethernet("p0")}, Files: files{"device/numa_node": "1"}},
				{Name: "mlx5_2", Parent: "0000:3b:00.2", Ports: []files{ethernet("vf0")}, Files: files{"device/physfn": ""}},
			},
			[]string{`mlx5_0:1 roce/0 100 "p0" 1 0000:3b:00.0-p1`, `mlx5_3:1 roce/1 100 "sf0" 1 0000:3b:00.0-sf88-p1`, "mlx5_2 skipped: an SR-IOV virtual function"},
		},
		"switchdev": {
			[]adapter{{Name: "mlx5_0", Parent: slotA, Ports: append([]files{ethernet("")}, slices.Repeat([]files{representor}, 200)...), Files: files{
				"device/net/eth0/phys_port_name": "pf0vf0", "device/net/uplink/phys_port_name": "p0",
			}}},
			[]string{`mlx5_0:1 roce/0 100 "uplink" - 0000:3b:00.0-p1`, "mlx5_0 skipped: 200 ports from 2 to 201: no GID"},
		},
		"a RoCE port that is down and has no GID keeps its rail": {
			[]adapter{{Name: "bnxt_re0", Parent: slotA, Ports: []files{representor.With(files{"state": "1: DOWN"})}}},
			[]string{`bnxt_re0:1 roce/0 0 "" - 0000:3b:00.0-p1`},
		},
		"irdma in both modes, under misleading names": {
			[]adapter{
				{Name: "rocep59s0", Parent: slotA, NodeType: rnic, Ports: []files{ethernet("ens1")}},
				{Name: "iwp175s0", Parent: slotB, Ports: []files{ethernet("ens2")}},
			},
			[]string{`rocep59s0:1 iwarp/0 100 "ens1" - 0000:3b:00.0-p1`, `iwp175s0:1 roce/0 100 "ens2" - 0000:af:00.0-p1`},
		},
		"cxgb4 on an old kernel": {
			[]adapter{{Name: "cxgb4_0", Parent: slotA, NodeType: rnic, Ports: []files{ethernet(""), ethernet("")}, Files: files{
				"device/net/b/dev_id": "0x0", "device/net/a/dev_id": "0x1",
			}}},
			[]string{`cxgb4_0:1 iwarp/0 100 "b" - 0000:3b:00.0-p1`, `cxgb4_0:2 iwarp/1 100 "a" - 0000:3b:00.0-p2`},
		},
		"Omni-Path beside EFA": {
			[]adapter{
				{Name: "efa_0", Parent: slotA, NodeType: "7: unspecified", Ports: []files{ib().With(files{"link_layer": "Unknown"})}},
				{Name: "hfi1_0", Parent: slotB, Ports: []files{ib().With(files{"rate": "2.5 Gb/sec (1X)"})}},
			},
			[]string{`hfi1_0:1 ib/0 2.5 "" - 0000:af:00.0-p1`, `efa_0 skipped: node type "unspecified" is not InfiniBand`},
		},
		"software devices come last, also with zero or equal GUIDs": {
			[]adapter{
				{Name: "rxe10", Ports: []files{ethernet("eth1.7")}, Files: files{"node_guid": "5054:00ff:fe00:0001"}},
				{Name: "rxe2", Ports: []files{ethernet("")}, Files: files{"node_guid": "5054:00ff:fe00:0001", "parent": "eth1"}},
				{Name: "siw0", NodeType: rnic, Ports: []files{ethernet("eth2")}, Files: files{"node_guid": "0000:0000:0000:0000"}},
				{Name: "z0", Parent: slotA, Ports: []files{ethernet("eth0")}},
			},
			[]string{
				`z0:1 roce/0 100 "eth0" - 0000:3b:00.0-p1`, `rxe2:1 roce/1 100 "eth1" - 505400fffe000001-p1`,
				`rxe10:1 roce/2 100 "eth1.7" - 505400fffe000001-p1-rxe10`, `siw0:1 iwarp/0 100 "eth2" - siw0-p1`,
			},
		},
		"unreadable files hide no other port": {
			[]adapter{
				{Name: "empty", Parent: slotA},
				{Name: "mlx4_0", Parent: slotB, Ports: []files{{"link_layer/is-a-folder": ""}, {"link_layer": "InfiniBand", "state": "4: ACTIVE", "rate/is-a-folder": ""}}},
			},
			[]string{
				`mlx4_0:2 ib/0 0 "" - 0000:af:00.0-p2`, "empty skipped: no port can be read in sysfs",
				`mlx4_0 skipped: port 1: link layer "" is neither InfiniBand nor Ethernet`,
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, lines(scan(t, sysfstest.New(t, tc.devices...).Root))); diff != "" {
				t.Errorf("inventory (-want +got):\n%s", diff)
			}
		})
	}
}

func TestHealth(t *testing.T) {
	both := []string{"/dev/infiniband/uverbs0", rdmaCM}
	for name, tc := range map[string]struct {
		nodeType string
		port     files
		remove   string
		reason   string
		nodes    []string
	}{
		"active, and neither umad nor issm is given": {port: ib(), nodes: both},
		"down":                  {port: ib().With(files{"state": "1: DOWN", "phys_state": "2: Polling"}), reason: "DOWN (physical state Polling)", nodes: both},
		"InfiniBand in INIT":    {port: ib().With(files{"state": "2: INIT"}), reason: "subnet manager", nodes: both},
		"Ethernet in INIT":      {port: ethernet("e").With(files{"state": "2: INIT"}), reason: "INIT (physical state LinkUp)", nodes: both},
		"iWARP in INIT":         {nodeType: rnic, port: ethernet("e").With(files{"state": "2: INIT"}), reason: "needs an IPv4 address", nodes: both},
		"no state":              {port: ib(), remove: "sys/class/infiniband/dev0/ports/1/state", reason: "cannot be read", nodes: both},
		"no uverbs node":        {port: ib(), remove: "dev/infiniband/uverbs0", reason: "no uverbs device node"},
		"no uverbs class":       {port: ib(), remove: "sys/class/infiniband_verbs", reason: "ib_uverbs"},
		"verbs without rdma_cm": {port: ib(), remove: "dev/infiniband/rdma_cm", nodes: both[:1]},
		"iWARP without rdma_cm": {nodeType: rnic, port: ethernet("e"), remove: "dev/infiniband/rdma_cm", reason: "rdma_ucm", nodes: both[:1]},
	} {
		t.Run(name, func(t *testing.T) {
			tree := sysfstest.New(t, adapter{Name: "dev0", Parent: slotA, NodeType: tc.nodeType, Ports: []files{tc.port}})
			if tc.remove != "" {
				tree.Remove(tc.remove)
			}
			port := scan(t, tree.Root).Ports[0]
			if port.Status.Healthy != (tc.reason == "") || !strings.Contains(port.Status.Reason, tc.reason) {
				t.Errorf("healthy is %t with reason %q, want reason %q", port.Status.Healthy, port.Status.Reason, tc.reason)
			}
			if !slices.Equal(port.DeviceNodes, tc.nodes) {
				t.Errorf("device nodes are %v, want %v", port.DeviceNodes, tc.nodes)
			}
		})
	}
}

func TestARootWithoutSysfsIsAnError(t *testing.T) {
	if _, err := (&Scanner{Root: t.TempDir()}).Scan(time.Now()); err == nil || !strings.Contains(err.Error(), "holds sys/ and dev/") {
		t.Errorf("got %v, want an error that says what a root is", err)
	}
}
