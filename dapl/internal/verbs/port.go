package verbs

import (
	"bytes"
	"fmt"
	"net"
	"net/netip"
	"slices"
)

// A port is a snapshot of one port of an adapter.
type port struct {
	device    string
	number    int
	transport string
	state     portState
	lid       uint16
	mtu       mtu
	needsGRH  bool     // even on its own InfiniBand subnet, as virtual functions do
	gids      []gid    // the readable entries in use, by index
	pkeys     []uint16 // by index; zero where unused
}

func (p port) String() string { return fmt.Sprintf("%s port %d", p.device, p.number) }

// portState is enum ibv_port_state.
type portState uint8

const (
	portDown portState = iota + 1
	portInit
	portArmed
	portActive
	portActiveDefer
)

// mtu is enum ibv_mtu.
type mtu uint8

const (
	mtu256  mtu = 1
	mtu2048 mtu = 4
	mtu4096 mtu = 5
)

func (m mtu) bytes() int { return 128 << m }

// A gid is one entry of a port's GID table.
type gid struct {
	index   int
	value   [16]byte
	roceV2  bool
	ifindex int // in the namespace of the entry's interface, which may not be ours
}

func (g gid) addr() netip.Addr { return netip.AddrFrom16(g.value).Unmap() }

// unused recognises holes, which read as zero or as a bare link-local prefix.
func (g gid) unused() bool {
	return [8]byte(g.value[8:]) == [8]byte{} && (g.value[0] == 0 || g.value[0] == 0xfe)
}

// A netdev is a network interface of this namespace.
type netdev struct {
	index    int
	name     string
	hardware net.HardwareAddr
	up       bool
	addrs    []netip.Addr
}

// A location is one address of a netdev.
type location struct {
	netdev netdev
	addr   netip.Addr
}

// locations lists the addresses that other machines could reach, IPv4 first.
func locations(netdevs []netdev) []location {
	var v4, v6 []location
	for _, n := range netdevs {
		for _, addr := range n.addrs {
			switch {
			case addr.Is4() && !addr.IsLoopback():
				v4 = append(v4, location{n, addr})
			case addr.IsGlobalUnicast():
				v6 = append(v6, location{n, addr})
			}
		}
	}
	return append(v4, v6...)
}

// carriesAddress reports whether RDMA traffic for the address passes through the port.
func (p port) carriesAddress(at location) bool {
	const ethernetLen, ipoibLen = 6, 20
	hardware := at.netdev.hardware
	return slices.ContainsFunc(p.gids, func(g gid) bool {
		switch p.transport {
		case infiniBand: // an IPoIB address ends in the port's GUID
			return len(hardware) == ipoibLen && bytes.HasSuffix(hardware, g.value[8:])
		case iWARP: // the GID is the MAC address, padded
			return len(hardware) == ethernetLen && bytes.HasPrefix(g.value[:], hardware)
		default:
			return g.addr() == at.addr
		}
	})
}

// localNetdevs takes a snapshot of this namespace's interfaces.
func localNetdevs() ([]netdev, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("list network interfaces: %w", err)
	}
	netdevs := make([]netdev, 0, len(interfaces))
	for _, i := range interfaces {
		addrs, err := i.Addrs()
		if err != nil {
			return nil, fmt.Errorf("list the addresses of %s: %w", i.Name, err)
		}
		n := netdev{index: i.Index, name: i.Name, hardware: i.HardwareAddr, up: i.Flags&net.FlagUp != 0}
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				n.addrs = append(n.addrs, prefix.Addr().Unmap())
			}
		}
		netdevs = append(netdevs, n)
	}
	return netdevs, nil
}
