package verbs

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

func gidOf(text string) [16]byte { return netip.MustParseAddr(text).As16() }

func iface(index int, name, hardware string, addrs ...string) netdev {
	n := netdev{index: index, name: name, up: true}
	n.hardware, _ = net.ParseMAC(hardware)
	for _, a := range addrs {
		n.addrs = append(n.addrs, netip.MustParseAddr(a))
	}
	return n
}

var (
	ibPort = port{
		device: "mlx5_0", number: 1, transport: infiniBand, state: portActive, lid: 26, mtu: mtu4096,
		gids:  []gid{{index: 0, value: gidOf("fe80::2:c903:12:3451")}},
		pkeys: []uint16{0x7fff, 0, 0x0001, 0x8001, 0x8002},
	}
	// The host and two pods share this port. The other pod has our address, too.
	rocePort = port{
		device: "mlx5_1", number: 1, transport: roce, state: portActive, mtu: mtu2048, pkeys: []uint16{0xffff},
		gids: []gid{
			{0, gidOf("fe80::1"), false, 4}, {1, gidOf("fe80::1"), true, 4},
			{2, gidOf("10.1.0.1"), false, 4}, {3, gidOf("10.1.0.1"), true, 4},
			{6, gidOf("10.1.0.9"), true, 7},
			{8, gidOf("fe80::9"), false, 3}, {9, gidOf("fe80::9"), true, 3},
			{10, gidOf("fd00::9"), true, 3},
			{12, gidOf("10.1.0.9"), false, 3}, {13, gidOf("10.1.0.9"), true, 3},
		},
	}
	iwarpPort = port{
		device: "cxgb4_0", number: 2, transport: iWARP, state: portActive,
		gids: []gid{{value: [16]byte{2, 0, 0, 0, 0, 5}}},
	}
	allPorts = []port{ibPort, rocePort, iwarpPort}

	podNetwork = []netdev{iface(1, "lo", "", "127.0.0.1", "::1"), iface(2, "eth0", "02:00:00:00:00:02", "fe80::2", "10.244.0.7")}
	macvlan    = iface(3, "net1", "02:00:00:00:00:09", "fe80::9", "fd00::9", "10.1.0.9")
	ipoib      = iface(5, "ib0", "00:00:10:49:fe:80:00:00:00:00:00:00:00:02:c9:03:00:12:34:51", "10.2.0.1")
	chelsio    = iface(6, "ens1", "02:00:00:00:00:05", "10.3.0.1")
)

func podWith(more ...netdev) []netdev { return slices.Concat(podNetwork, more) }

func TestChoose(t *testing.T) {
	type choice struct {
		Device, Addr        string
		CM                  CM
		GID, StockGID, PKey int
		Global              bool
	}
	for name, c := range map[string]struct {
		cfg     Config
		netdevs []netdev
		want    choice
	}{
		"InfiniBand without IPoIB exchanges over the pod network": {
			Config{Device: "mlx5_0", Port: 1}, podWith(),
			choice{Device: "mlx5_0", Addr: "10.244.0.7", CM: SocketCM},
		},
		"InfiniBand with IPoIB uses rdma_cm": {
			Config{Device: "mlx5_0", Port: 1}, podWith(ipoib),
			choice{Device: "mlx5_0", Addr: "10.2.0.1", CM: RDMACM},
		},
		"a partition is joined as a full member": {
			Config{Netdev: "ib0", CM: SocketCM, PKey: new(uint16(1))}, podWith(ipoib),
			choice{Device: "mlx5_0", Addr: "10.2.0.1", CM: SocketCM, PKey: 3},
		},
		"a limited member is the next best": {
			Config{Device: "mlx5_0", Port: 1, PKey: new(uint16(0xffff))}, podWith(),
			choice{Device: "mlx5_0", Addr: "10.244.0.7", CM: SocketCM, PKey: 0},
		},
		"a traffic class needs a global route header": {
			Config{Device: "mlx5_0", Port: 1, TOS: new(uint8(106))}, podWith(),
			choice{Device: "mlx5_0", Addr: "10.244.0.7", CM: SocketCM, Global: true},
		},
		"RoCE takes the pod's own IPv4 GID, version 2": {
			Config{Device: "mlx5_1", Port: 1, CM: SocketCM}, podWith(macvlan),
			choice{Device: "mlx5_1", Addr: "10.1.0.9", CM: SocketCM, GID: 13, StockGID: 8, Global: true},
		},
		"an address picks its GID": {
			Config{Addr: netip.MustParseAddr("fd00::9"), CM: SocketCM}, podWith(macvlan),
			choice{Device: "mlx5_1", Addr: "fd00::9", CM: SocketCM, GID: 10, StockGID: 8, Global: true},
		},
		"gid= overrules the address, also for stock peers": {
			Config{Netdev: "net1", CM: SocketCM, GID: new(uint8(12))}, podWith(macvlan),
			choice{Device: "mlx5_1", Addr: "10.1.0.9", CM: SocketCM, GID: 12, StockGID: 12, Global: true},
		},
		"RoCE with only a link-local address": {
			Config{Device: "mlx5_1", Port: 1}, podWith(iface(3, "net1", "", "fe80::9")),
			choice{Device: "mlx5_1", Addr: "10.244.0.7", CM: SocketCM, GID: 9, StockGID: 8, Global: true},
		},
		"an iWARP interface finds its port": {
			Config{Netdev: "ens1"}, podWith(macvlan, chelsio),
			choice{Device: "cxgb4_0", Addr: "10.3.0.1", CM: RDMACM},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := choose(c.cfg, allPorts, c.netdevs)
			if err != nil {
				t.Fatal(err)
			}
			got := choice{p.port.device, p.addr.String(), p.cm, p.gid.index, p.stockGID.index, p.pkeyIndex, p.global}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestChooseExplainsRefusals(t *testing.T) {
	everything := podWith(macvlan, ipoib, chelsio)
	for _, c := range []struct {
		cfg     Config
		netdevs []netdev
		cause   error
		text    string
	}{
		{Config{Device: "mlx5_0", Port: 2}, everything, syscall.ENODEV, "mlx5_0 has no port 2"},
		{Config{Device: "mlx5_0", Port: 1, CM: RDMACM}, podWith(), transport.ErrNoAddress, "use cm=socket"},
		{Config{Device: "mlx5_0", Port: 1}, podNetwork[:1], transport.ErrNoAddress, "no IP address on which"},
		{Config{Device: "mlx5_0", Port: 1, PKey: new(uint16(0x8003))}, podWith(), syscall.EINVAL, "0x7fff, 0x0001, 0x8001, 0x8002"},
		{Config{Device: "mlx5_0", Port: 1, PKey: new(uint16(0x8000))}, podWith(), syscall.EINVAL, "not in partition"},
		{Config{Device: "mlx5_1", Port: 1}, podWith(), transport.ErrNoAddress, "hostNetwork"},
		{Config{Device: "cxgb4_0", Port: 2}, podWith(), transport.ErrNoAddress, "hostNetwork"},
		{Config{Netdev: "ens1", CM: SocketCM}, everything, errors.ErrUnsupported, "is iWARP"},
		{Config{Netdev: "net1", GID: new(uint8(13))}, everything, syscall.EINVAL, "add cm=socket"},
		{Config{Netdev: "net1", CM: SocketCM, GID: new(uint8(4))}, everything, transport.ErrNoAddress, "13 is 10.1.0.9"},
		{Config{Netdev: "net2"}, podWith(), transport.ErrNoAddress, "it has lo, eth0"},
		{Config{Netdev: "net1"}, podWith(iface(3, "net1", "")), transport.ErrNoAddress, "net1 has no IP address"},
		{Config{Netdev: "eth0"}, everything, transport.ErrNoAddress, "10.244.0.7 on eth0 belongs to none"},
		{Config{Addr: netip.MustParseAddr("10.1.0.1")}, everything, transport.ErrNoAddress, "not the peer's"},
	} {
		_, err := choose(c.cfg, allPorts, c.netdevs)
		wantFault(t, err, c.cause, c.text)
	}
}

func TestOnlyThePortsOwnAddressIsInBand(t *testing.T) {
	cfg := Config{Device: "mlx5_0", Port: 1, CM: SocketCM}
	if mustChoose(t, cfg, podWith()).ownsAddr || !mustChoose(t, cfg, podWith(ipoib)).ownsAddr {
		t.Error("want the IPoIB address to be the port's own, and the pod's not")
	}
}

func TestInactivePortDoesNotOpen(t *testing.T) {
	for state, text := range map[portState]string{portDown: "cable", portInit: "subnet manager", portArmed: "subnet manager"} {
		p := ibPort
		p.state = state
		_, err := choose(Config{Device: p.device, Port: 1}, []port{p}, podWith())
		wantFault(t, err, syscall.ENETDOWN, text)
	}
	_, err := choose(Config{Device: "irdma0", Port: 1}, []port{{device: "irdma0", number: 1, transport: iWARP, state: portInit}}, podWith())
	wantFault(t, err, transport.ErrNoAddress, "give its interface one")
}

func wantFault(t *testing.T, err, cause error, text string) {
	t.Helper()
	f, ok := errors.AsType[*Finding](err)
	if !ok || f.Remedy == "" || !errors.Is(err, cause) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v with a remedy and %q", err, cause, text)
	}
}

func TestEmptyGIDEntriesAreUnused(t *testing.T) {
	for text, want := range map[string]bool{"::": true, "fe80::": true, "fe80::1": false, "10.0.0.1": false, "fd00::": false} {
		if got := (gid{value: gidOf(text)}).unused(); got != want {
			t.Errorf("%s: unused is %v", text, got)
		}
	}
}
