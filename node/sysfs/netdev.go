package sysfs

import (
	"regexp"
	"strconv"
)

// defaultGIDs is how many entries at the start of a GID table can be the port's own, one for each
// RoCE version. Later ones may name a VLAN or a pod's macvlan.
const defaultGIDs = 2

var representorName = regexp.MustCompile(`^(c\d+)?pf\d+`)

// Netdev names the port's network interface. rdmamap's lookup goes the other way, needs live
// netlink and misses the second port of an InfiniBand adapter.
func (p Port) Netdev() string {
	if !p.infiniBand() {
		// Only the GID table names a bond rather than one of its members.
		for index := range defaultGIDs {
			if name := p.Sub("gid_attrs", "ndevs").Text(strconv.Itoa(index)); name != "" {
				return name
			}
		}
	}
	netdevs := p.device.Sub("device", "net")
	for _, name := range netdevs.Names() {
		netdev := netdevs.Sub(name)
		// An IPoIB partition has a parent, and a representor a name such as pf0vf1.
		if netdev.Has("parent") || representorName.MatchString(netdev.Text("phys_port_name")) {
			continue
		}
		index, _ := netdev.Number("dev_port")
		if index == 0 {
			index, _ = netdev.Number("dev_id") // old kernels
		}
		if index == p.number-1 {
			return name
		}
	}
	return p.device.Text("parent") // rxe
}

// netdev returns the directory of the port's network interface, if it has one.
func (p Port) netdev() Dir {
	name := p.Netdev()
	if name == "" {
		return ""
	}
	if netdevs := p.device.Sub("device", "net"); netdevs.Has(name) {
		return netdevs.Sub(name)
	}
	return p.device.root.Sub("sys", "class", "net", name) // a bond, or under a software device
}

// MTU returns that of the port's network interface, or 0.
func (p Port) MTU() int32 {
	mtu, _ := p.netdev().Number("mtu")
	return mtu
}

// NetdevState returns the operational state of the port's network interface, which the adapter is not asked for.
func (p Port) NetdevState() string { return p.netdev().Text("operstate") }

// ethernet is netdev for an Ethernet port. An InfiniBand port's own counters include IPoIB.
func (p Port) ethernet() Dir {
	if p.infiniBand() {
		return ""
	}
	return p.netdev()
}

func (p Port) statistics() Dir { return p.ethernet().Sub("statistics") }
