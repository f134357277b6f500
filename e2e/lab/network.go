package lab

import (
	"context"
	"fmt"
	"os"
	"strings"
)

// A Rail is a network that joins one port of every guest.
type Rail struct {
	Name   string // for an RDMA rail, also the name of its pool
	Netdev string // the guest's interface
	Device string // the guest's RDMA device
	subnet int    // 10.SUBNET.0.0/24 or fd10:SUBNET::/64, as in guest/addresses.sh
}

// The two RDMA rails.
var (
	RoCE  = Rail{Name: "roce", Netdev: "eth1", Device: "rxe0", subnet: 11}
	IWARP = Rail{Name: "iwarp", Netdev: "eth2", Device: "siw0", subnet: 12}
)

var (
	management = Rail{Name: "mgmt", Netdev: "eth0", subnet: 10}
	rails      = []Rail{management, RoCE, IWARP}

	// hostAddr is the address of the lab's namespace, where the control plane runs.
	hostAddr = management.addr(254)
)

// IPv6 reports whether every network of the lab has only IPv6, and not only IPv4.
func IPv6() bool { return os.Getenv("LAB_IPV6") == "1" }

func byFamily(v4, v6 string) string {
	if IPv6() {
		return v6
	}
	return v4
}

func (r Rail) addr(host int) string {
	return fmt.Sprintf(byFamily("10.%d.0.%d", "fd10:%d::%d"), r.subnet, host)
}

func (g *Guest) podSubnet() string {
	return fmt.Sprintf(byFamily("10.20.%d.0/24", "fd10:20:%d::/64"), g.number)
}

func (r Rail) tap(g *Guest) string { return r.Name + "-" + g.Name }

// bridges returns the ip(8) commands that make a Linux bridge, as the switch, for each rail.
func bridges() string {
	var b strings.Builder
	for _, rail := range rails {
		fmt.Fprintf(&b, "link add name %s address 52:54:00:00:%02x:fe up type bridge mcast_snooping 0\n", rail.Name, rail.subnet)
	}
	fmt.Fprintf(&b, "address add %s%s dev %s\nlink set lo up", hostAddr, byFamily("/24", "/64 nodad"), management.Name)
	return b.String()
}

// taps returns the ip(8) commands that plug the guest into each switch.
func (g *Guest) taps() string {
	var b strings.Builder
	for _, rail := range rails {
		fmt.Fprintf(&b, "tuntap add dev %[1]s mode tap\nlink set dev %[1]s master %[2]s up\n", rail.tap(g), rail.Name)
	}
	return b.String()
}

// Addr returns the guest's address on a rail.
func (g *Guest) Addr(rail Rail) string { return rail.addr(g.number) }

// SetLink takes the guest's port on a rail down or up. The guest sees the change.
func (g *Guest) SetLink(ctx context.Context, rail Rail, up bool) error {
	state := "down"
	if up {
		state = "up"
	}
	_, err := g.Exec(ctx, "ip", "link", "set", rail.Netdev, state)
	return err
}

// SetForwarding makes the rail's switch drop or carry the guest's traffic. Dropping partitions the
// guest from the others, while its port stays ACTIVE, as it does behind a faulty switch.
func (g *Guest) SetForwarding(ctx context.Context, rail Rail, on bool) error {
	master := "nomaster"
	if on {
		master = "master " + rail.Name
	}
	return g.ns.ip(ctx, fmt.Sprintf("link set dev %s %s", rail.tap(g), master))
}
