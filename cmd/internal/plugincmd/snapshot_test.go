package plugincmd

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/internal/bundle"
	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

type files = sysfstest.Files

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustRun(t *testing.T, args ...string) string {
	t.Helper()
	out, err := run(args...)
	must(t, err)
	return out
}

// bundleOf writes a bundle with these settings, and a snapshot of each node's root. A node with no root is missing.
func bundleOf(t *testing.T, settings string, roots map[string]string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "bundle.zip")
	w, err := bundle.Create(file)
	must(t, err)
	defer w.Discard()
	must(t, w.AddText(bundle.SettingsPart, []byte(settings)))
	var manifest bundle.Manifest
	for node, root := range roots {
		manifest.Nodes = append(manifest.Nodes, bundle.Node{Name: node})
		if root == "" {
			manifest.Missing = append(manifest.Missing, bundle.Missing{Part: bundle.SnapshotPart(node), Why: "the node is off"})
			continue
		}
		must(t, w.AddSnapshot(node, []byte(mustRun(t, "snapshot", "--root", root))))
	}
	_, err = w.Finish(manifest)
	must(t, err)
	return file
}

// roundTrip checks that a bundle shows what the tree does, and that this has each of the marks.
func roundTrip(t *testing.T, root, settings string, marks ...string) {
	t.Helper()
	live := mustRun(t, "discover", "-o", "json", "--root", root, "--config", valuesFile(t, settings))
	if diff := cmp.Diff(live, mustRun(t, "discover", "-o", "json", "--root", bundleOf(t, settings, map[string]string{"a": root}))); diff != "" {
		t.Errorf("discover (-live +bundle):\n%s", diff)
	}
	for _, mark := range marks {
		if !strings.Contains(strings.Join(strings.Fields(live), " "), mark) {
			t.Errorf("the tree does not bring out %q:\n%s", mark, live)
		}
	}
}

const pciRoot = "sys/devices/pci0000:00"

func link(t *testing.T, tree *sysfstest.Tree, name, target string) {
	t.Helper()
	name = filepath.Join(tree.Root, name)
	relative, err := filepath.Rel(filepath.Dir(name), filepath.Join(tree.Root, target))
	must(t, err)
	must(t, os.MkdirAll(filepath.Dir(name), 0o750))
	must(t, os.Symlink(relative, name))
}

func setPCIe(tree *sysfstest.Tree, function, width string) {
	for name, line := range (files{"current_link_speed": "32.0 GT/s PCIe", "max_link_speed": "32.0 GT/s PCIe", "current_link_width": width, "max_link_width": "16"}) {
		tree.Write(path.Join(pciRoot, function, name), line)
	}
}

func addGPU(t *testing.T, tree *sysfstest.Tree, function string) {
	tree.Write(path.Join(pciRoot, function, "class"), "0x030200")
	tree.Write(path.Join(pciRoot, function, "vendor"), "0x10de")
	link(t, tree, "sys/bus/pci/devices/"+path.Base(function), path.Join(pciRoot, function))
}

func TestABundleShowsAGPUNodeAsItIs(t *testing.T) {
	tree := sysfstest.New(t)
	for i := 1; i <= 4; i++ {
		rootPort := fmt.Sprintf("0000:00:0%d.0", i)
		upstream := fmt.Sprintf("%s/0000:%d0:00.0", rootPort, i)
		downstream := fmt.Sprintf("%s/0000:%d1:00.0", upstream, i)
		adapter := fmt.Sprintf("%s/0000:%d2:00.0", downstream, i)
		port := sysfstest.IB()
		if i == 2 {
			port = port.With(files{"state": "1: DOWN", "phys_state": "2: Polling", "counters/link_downed": "1"})
		}
		tree.Add(sysfstest.Device{Name: fmt.Sprint("mlx5_", i), Parent: adapter, Driver: "mlx5_core", Ports: []files{port}, Files: files{
			"board_id": "MT_0000000838", "fw_ver": "28.41.1000", "node_guid": fmt.Sprint("0002:c903:0012:000", i), "device/numa_node": "1",
			"device/vendor": "0x15b3", "device/device": "0x1021", "device/vpd": "SN 1234",
			fmt.Sprintf("device/net/ib%d/mtu", i): "4092", fmt.Sprintf("device/net/ib%d/type", i): "32",
			"device/net/child/parent": "ib1",
		}})
		for _, function := range []string{rootPort, upstream, downstream, adapter} {
			setPCIe(tree, function, "16")
		}
		if i == 3 {
			setPCIe(tree, upstream, "4")
		}
		if i < 4 {
			addGPU(t, tree, fmt.Sprintf("%s/0000:%[2]d1:01.0/0000:%[2]d3:00.0", upstream, i))
		}
	}
	tree.Add(sysfstest.Device{Name: "mlx5_9", Parent: "0000:05:00.0", Ports: []files{sysfstest.IB()}})
	tree.Write(pciRoot+"/0000:05:00.1/vpd", "SN 5678 SMDL=SW_MNG")
	tree.Write("sys/module/ib_core/parameters/netns_mode", "N")
	tree.Write("proc/net/route", "ib1\t0001000A\t00000000\t0001\t0\t0\t0\t00FFFFFF\t0\t0\t0")
	tree.Write("proc/net/fib_trie", "  |-- 10.0.1.0\n /24 link UNICAST\n  |-- 10.0.1.7\n /32 link BROADCAST\n /32 host LOCAL")
	tree.Write("proc/net/if_inet6", "20010db8000000000000000000000003 05 40 00 80 ib3")
	tree.Write("var/lib/kubedapl/ports.json", `{"ports": {"0000:77:00.0-p1": {"transport": "ib", "device": "mlx5_7", "port": 1, "pool": "ib", "beenUp": true}}}`)
	roundTrip(t, tree.Root, "{}", "PCIeDowngraded", "no GPU shares", "NVSwitch", "Polling", "mlx5_7", "10.0.1.7", "2001:db8::3", `"mtu": 4092`, "exclusiveNamespaces")

	tree.Write("sys/module/nvidia/taint", "POE")
	roundTrip(t, tree.Root, `{"sharedDevPlugin": {"config": "{\"configList\": [{\"resourceName\": \"hca\", \"rdmaHcaMax\": 9, \"selectors\": `+
		`{\"vendors\": [\"15b3\"], \"deviceIDs\": [\"1021\"], \"drivers\": [\"mlx5_core\"]}}]}"}}`, "proprietary", `"count": 9`)
	tree.Write("sys/module/nvidia_peermem/refcnt", "0")
	roundTrip(t, tree.Root, "{}")
}

func TestABundleShowsEthernetPortsAsTheyAre(t *testing.T) {
	const gid = "0000:0000:0000:0000:0000:ffff:0a00:000"
	unused := files{"gids/0": "0000:0000:0000:0000:0000:0000:0000:0000"}
	tree := sysfstest.New(t,
		sysfstest.Device{Name: "mlx5_bond_0", Parent: "0000:3b:00.0", Files: files{"board_id": "front"}, Ports: []files{sysfstest.Ethernet("bond0").With(files{
			"gids/2": gid + "1", "gid_attrs/ndevs/2": "bond0.7", "gids/20": gid + "2", "gid_attrs/ndevs/20": "in-a-pod", "gids/40": gid + "3",
		})}},
		sysfstest.Device{Name: "mlx5_2", Parent: "0000:5e:00.0", Files: files{"device/vendor": "0x15b3", "device/device": "0x101d", "device/net/eth2/mtu": "9000"}, Ports: []files{
			sysfstest.Ethernet("eth2"), sysfstest.Ethernet("").With(unused), sysfstest.Ethernet("").With(unused),
		}},
		sysfstest.Device{Name: "mlx5_3", Parent: "0000:5e:00.2", Files: files{"node_guid": "0000:0000:0000:0000"}, Ports: []files{sysfstest.Ethernet("eth2v0")}},
		sysfstest.Device{Name: "mlx5_4", Parent: "0000:5e:00.0/mlx5_core.sf.2", Files: files{"device/sfnum": "88"}, Ports: []files{sysfstest.Ethernet("sf0")}},
		sysfstest.Device{Name: "irdma0", Parent: "0000:86:00.0", NodeType: "4: RNIC", Ports: []files{{"state": "1: DOWN", "link_layer": "Ethernet"}}, Files: files{
			"device/net/a/phys_port_name": "pf0vf1", "device/net/b/dev_port": "1", "device/net/c/dev_id": "0x1", "device/net/eth5/carrier_up_count": "2",
		}},
		sysfstest.Device{Name: "rxe0", Files: files{"parent": "eth9", "node_guid": "5054:00ff:fe00:0001"}, Ports: []files{sysfstest.Ethernet("")}},
		sysfstest.Device{Name: "efa_0", Parent: "0000:a0:00.0", NodeType: "7: unspecified", Ports: []files{sysfstest.IB()}},
	)
	link(t, tree, pciRoot+"/0000:5e:00.2/physfn", pciRoot+"/0000:5e:00.0")
	setPCIe(tree, "0000:5e:00.0", "8")
	for netdev, mtu := range map[string]string{"bond0": "1500", "bond0.7": "1500", "br0": "1500", "eth9": "1400"} {
		tree.Write("sys/devices/virtual/net/"+netdev+"/mtu", mtu)
		link(t, tree, "sys/class/net/"+netdev, "sys/devices/virtual/net/"+netdev)
	}
	link(t, tree, "sys/devices/virtual/net/br0/lower_bond0", "sys/devices/virtual/net/bond0")
	tree.Write("proc/net/route", "br0\t00000000\t0100000A\t0003\t0\t0\t0\t00000000\t0\t0\t0")
	roundTrip(t, tree.Root, "{}", `"10.0.0.1", "10.0.0.3"`, "roceaux", "representors", "SR-IOV", `"netdev": "eth5"`, `"mtu": 1400`, "EFA")
	roundTrip(t, tree.Root, "pools: [{name: virtual, selector: {devices: [mlx5_3, mlx5_4]}}]", "sf88", "ZeroGUID")
	roundTrip(t, sysfstest.New(t).Root, "{}", `"ports": []`)
}

// The fixtures of other projects are not ours to ship, and are read if they lie beside the checkout.
func TestABundleShowsThirdPartyTreesAsTheyAre(t *testing.T) {
	for archive, mark := range map[string]string{"gpud-h100.tar.gz": "mlx5_bond_0", "procfs-infiniband.tar.gz": "hfi1_0"} {
		t.Run(archive, func(t *testing.T) {
			file, root := testenv.Path("..", "shared", "sysfs", archive), t.TempDir()
			if _, err := os.Stat(file); err != nil {
				t.Skipf("optional fixture: %v", err)
			}
			must(t, exec.CommandContext(t.Context(), "tar", "-xf", file, "-C", root).Run())
			roundTrip(t, root, "{}", mark)
		})
	}
	t.Run("lspci", func(t *testing.T) {
		tree := sysfstest.New(t)
		for i, function := range sysfstest.GPUServer(t) {
			setPCIe(tree, function.Path, "16")
			if strings.Contains(function.Title, "3D controller: NVIDIA") {
				addGPU(t, tree, function.Path)
			} else if strings.Contains(function.Title, "ConnectX") {
				tree.Add(sysfstest.Device{Name: fmt.Sprint("mlx5_", i), Parent: function.Path, Ports: []files{sysfstest.IB()}})
			}
		}
		roundTrip(t, tree.Root, "{}", `"uplink"`)
	})
}

func TestDiscoverInAnArchive(t *testing.T) {
	node := func(device string) string {
		return sysfstest.New(t, sysfstest.Device{Name: device, Parent: "0000:3b:00.0", Ports: []files{sysfstest.IB()}}).Root
	}
	several := bundleOf(t, "pools: [{name: theirs, selector: {transports: [ib]}}]", map[string]string{"a": node("mlx5_0"), "b": node("mlx\x1b[2J"), "off": ""})
	snapshot := valuesFile(t, mustRun(t, "snapshot", "--root", node("mlx5_5")))
	scratch := t.TempDir()
	for want, args := range map[string][]string{
		"theirs":                               {several, "--node", "a"},
		"mine":                                 {several, "--node", "a", "--config", valuesFile(t, "pools: [{name: mine, selector: {transports: [ib]}}]")},
		"mlx [2J":                              {several, "--node", "b"},
		"mlx5_5":                               {snapshot},
		"--node: it holds 3 nodes; choose one": {several},
		"it holds no node z":                   {several, "--node", "z"},
		"the node is off":                      {several, "--node", "off"},
		"neither a bundle nor a snapshot":      {valuesFile(t, "pools: []")},
		"leave it out":                         {scratch, "--node", "a"},
	} {
		t.Setenv("TMPDIR", scratch)
		if out, _ := run(append([]string{"discover", "--root"}, args...)...); !strings.Contains(out, want) {
			t.Errorf("%q printed %q, want %q", args, out, want)
		}
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
