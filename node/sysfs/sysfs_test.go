package sysfs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
)

type files = sysfstest.Files

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestWhatIsBehindADevice(t *testing.T) {
	ids, ports := files{"device/vendor": "0x8086", "device/device": "0x1592"}, []files{sysfstest.Ethernet("eth1")}
	root := Dir(sysfstest.New(t,
		sysfstest.Device{Name: "rxe_like", Parent: "0000:01:00.0", Files: ids.With(files{"board_id": "MT_0000000838"}), Ports: ports},
		sysfstest.Device{Name: "irdma0", Parent: "0000:02:00.0", Files: ids, Ports: ports},
		sysfstest.Device{Name: "mlx5_like", Ports: ports},
		sysfstest.Device{Name: "old_rxe", Parent: "0000:03:00.0", Files: ids.With(files{"parent": "eth1"}), Ports: ports},
	).Root)
	for name, want := range map[string]struct {
		software        bool
		model, hostPath string
	}{
		"rxe_like":  {false, "MT_0000000838", "/sys/devices/pci0000:00/0000:01:00.0"},
		"irdma0":    {false, "8086:1592", "/sys/devices/pci0000:00/0000:02:00.0"},
		"mlx5_like": {true, "", "/sys/devices/virtual/infiniband/mlx5_like"},
		"old_rxe":   {true, "", "/sys/devices/pci0000:00/0000:03:00.0"},
		"unplugged": {},
	} {
		if d := DeviceAt(root, name); d.Software() != want.software || d.Model() != want.model || d.Port(1).HostPath() != want.hostPath {
			t.Errorf("%s: software %t, model %q, path %q", name, d.Software(), d.Model(), d.Port(1).HostPath())
		}
	}
}

func TestCountersComeFromTheHostsMountOnThePodNetwork(t *testing.T) {
	adapter := sysfstest.Device{Name: "mlx5_0", Parent: "0000:01:00.0", Ports: []files{sysfstest.Ethernet("eth0")}}
	pod := sysfstest.New(t, adapter)
	adapter.Files = files{"device/net/eth0/statistics/rx_crc_errors": "4", "device/net/eth0/statistics/rx_dropped": "9"}
	adapter.Ports[0] = adapter.Ports[0].With(files{
		"counters/symbol_error": "5", "counters/link_downed": "255", "counters/port_rcv_errors": "N/A (no PMA)",
		"hw_counters/packet_seq_err": "3", "hw_counters/req_cqe_flush_error": "16", "hw_counters/out_of_buffer": "1",
	})
	host := sysfstest.New(t, adapter)
	pod.Write("sys/class/net/eth0/statistics/rx_crc_errors", "77") // another interface of that name

	path := DeviceAt(Dir(host.Root), "mlx5_0").Port(1).HostPath()
	mountPoint := filepath.Join(pod.Root, HostMount, path)
	must(t, os.MkdirAll(filepath.Dir(mountPoint), 0o750))
	must(t, os.Symlink(filepath.Join(host.Root, path), mountPoint))
	same(t, "errors", map[string]uint64{"symbol_error": 5, "packet_seq_err": 3, "rx_crc_errors": 4},
		DeviceAt(Dir(pod.Root), "mlx5_0").FromHost().Port(1).Errors())
}

func TestTrafficOfEachDriver(t *testing.T) {
	const port, netdev = "sys/class/infiniband/dev/ports/1/", "sys/class/net/eth1/statistics/"
	for name, c := range map[string]struct {
		after files
		want  Bytes
	}{
		"mlx5 with more Ethernet than RDMA one way": {files{
			port + "counters/port_xmit_data": "100", port + "counters/port_rcv_data": "10", netdev + "tx_bytes": "7", netdev + "rx_bytes": "70",
		}, Bytes{400, 70}},
		"stuck at 32 bits": {files{port + "counters/port_xmit_data": "4294967295", port + "counters/port_rcv_data": "1"}, Bytes{}},
		"bnxt_re":          {files{port + "hw_counters/tx_bytes": "1", port + "hw_counters/rx_bytes": "2"}, Bytes{1, 2}},
		"irdma": {files{
			port + "hw_counters/ip4OutOctets": "1", port + "hw_counters/ip4InOctets": "2", port + "hw_counters/ip6OutOctets": "10", port + "hw_counters/ip6InOctets": "20",
		}, Bytes{11, 22}},
		"siw": {files{netdev + "tx_bytes": "5", netdev + "rx_bytes": "6"}, Bytes{5, 6}},
	} {
		tree := sysfstest.New(t, sysfstest.Device{Name: "dev", Ports: []files{sysfstest.Ethernet("eth1")}})
		p := DeviceAt(Dir(tree.Root), "dev").Port(1)
		for path := range c.after {
			tree.Write(path, "0")
		}
		before := p.Traffic()
		for path, value := range c.after {
			tree.Write(path, value)
		}
		same(t, name, c.want, p.Traffic().Since(before))
		same(t, name+", reset", Bytes{}, before.Since(p.Traffic()))
	}
}

func TestPCIeLinksUpToTheRootPort(t *testing.T) {
	const (
		rootPort   = "0000:10:01.0"
		upstream   = rootPort + "/0000:11:00.0"
		downstream = upstream + "/0000:12:00.0"
		function   = downstream + "/0000:13:00.1"
	)
	type link struct{ speed, width, maxSpeed, maxWidth string }
	gen5, gen4 := link{"32.0 GT/s PCIe", "16", "32.0 GT/s PCIe", "16"}, link{"16 GT/s", "16", "16 GT/s", "16"}
	for name, c := range map[string]struct {
		links map[string]link
		want  []PCIeLink
	}{
		"healthy": {
			map[string]link{function: gen5, downstream: gen5, upstream: gen5, rootPort: gen5},
			[]PCIeLink{{Slot: "0000:13:00", BitsPerSecond: 400e9, MaxBitsPerSecond: 400e9}, {Slot: "0000:11:00", BitsPerSecond: 400e9, MaxBitsPerSecond: 400e9}},
		},
		"narrow uplink": {
			map[string]link{function: gen5, downstream: gen5, upstream: {"8.0 GT/s PCIe", "8", "32.0 GT/s PCIe", "16"}, rootPort: gen5},
			[]PCIeLink{{Slot: "0000:13:00", BitsPerSecond: 400e9, MaxBitsPerSecond: 400e9}, {Slot: "0000:11:00", BitsPerSecond: 50e9, MaxBitsPerSecond: 400e9}},
		},
		"older slot": {
			map[string]link{function: {"16.0 GT/s PCIe", "16", "32.0 GT/s PCIe", "16"}, downstream: gen4},
			[]PCIeLink{{Slot: "0000:13:00", BitsPerSecond: 200e9, MaxBitsPerSecond: 200e9}},
		},
		"a hypervisor's bridges": {
			map[string]link{function: gen4, upstream: {"2.5 GT/s PCIe", "1", "2.5 GT/s PCIe", "1"}},
			[]PCIeLink{{Slot: "0000:13:00", BitsPerSecond: 200e9, MaxBitsPerSecond: 200e9}},
		},
		"unknown": {map[string]link{function: {"Unknown", "0", "Unknown", "255"}, upstream: gen5, rootPort: gen5}, nil},
	} {
		tree := sysfstest.New(t, sysfstest.Device{Name: "pf", Parent: function}, sysfstest.Device{Name: "vf", Parent: downstream + "/0000:13:00.2"})
		must(t, os.Symlink("../0000:13:00.1", filepath.Join(tree.Root, "sys/class/infiniband/vf/device/physfn")))
		for dir, l := range c.links {
			for file, value := range (files{"current_link_speed": l.speed, "current_link_width": l.width, "max_link_speed": l.maxSpeed, "max_link_width": l.maxWidth}) {
				tree.Write(filepath.Join("sys/devices/pci0000:00", dir, file), value)
			}
		}
		for _, device := range []string{"pf", "vf"} {
			if diff := cmp.Diff(c.want, DeviceAt(Dir(tree.Root), device).PCIe(), cmpopts.IgnoreTypes(Lanes{})); diff != "" {
				t.Errorf("%s, %s (-want +got):\n%s", name, device, diff)
			}
		}
	}
}

func TestAddressesOfInterfaces(t *testing.T) {
	tree := sysfstest.New(t)
	tree.Write("proc/net/route", `Iface Destination Gateway Flags RefCnt Use Metric Mask
eth0 00000000 010000C0 0003 0 0 0 00000000
eth0 0000000A 00000000 0001 0 0 0 0000FFFF
ib0 0001000A 00000000 0001 0 0 0 00FFFFFF
ib1 0002000A 00000000 0001 0 0 0 00FFFFFF
ib2 0002000A 00000000 0001 0 0 0 00FFFFFF`)
	var trie strings.Builder
	for _, address := range []string{"10.0.0.7", "10.0.1.7", "10.0.2.7", "127.0.0.1", "10.0.1.7"} {
		fmt.Fprintf(&trie, "  +-- 10.0.0.0/8 2 0 2\n     |-- 10.0.1.255\n        /32 link BROADCAST\n     |-- %s\n        /32 host LOCAL\n", address)
	}
	tree.Write("proc/net/fib_trie", "Main:\n"+trie.String())
	tree.Write("proc/net/if_inet6", "fe800000000000000000000000000001 03 40 20 80 ib0\nfd000000000000000000000000000001 04 40 00 80 ib1")
	same(t, "addresses", "map[eth0:[10.0.0.7] ib0:[10.0.1.7] ib1:[fd00::1]]", fmt.Sprint(Addresses(Dir(tree.Root))))
}

func TestAddressesInAGIDTable(t *testing.T) {
	const mapped = "0000:0000:0000:0000:0000:ffff:0a00:00"
	tree := sysfstest.New(t, sysfstest.Device{Name: "dev", Ports: []files{sysfstest.Ethernet("eth1").With(files{
		"gids/2": mapped + "01", "gid_attrs/ndevs/2": "eth1", "gids/3": mapped + "01", "gid_attrs/ndevs/3": "eth1",
		"gids/4": mapped + "02", "gid_attrs/ndevs/4": "in-a-pod", "gids/5": "0000:0000:0000:0000:0000:0000:0000:0000",
		"gids/20": mapped + "03", "gid_attrs/ndevs/20": "eth1.7",
	})}})
	tree.Write("sys/class/net/eth1/mtu", "9000")
	tree.Write("sys/class/net/eth1.7/mtu", "9000")
	same(t, "addresses", "[10.0.0.1 10.0.0.3] true", fmt.Sprint(DeviceAt(Dir(tree.Root), "dev").Port(1).GIDAddresses()))
}
