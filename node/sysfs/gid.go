package sysfs

import (
	"iter"
	"net/netip"
	"slices"
	"strconv"
)

// gidGap is how many unused entries in a row end the search of a GID table, which may have 1,024.
// The kernel fills the lowest unused one first.
const gidGap = 32

type gid struct {
	index   int
	address netip.Addr
	netdev  string
}

// gids yields the entries of a RoCE port's GID table, without link-local ones and those of interfaces in other network namespaces.
func (p Port) gids() iter.Seq[gid] {
	netdevs := p.device.root.Sub("sys", "class", "net")
	return func(yield func(gid) bool) {
		for index, unused := 0, 0; unused < gidGap; index++ {
			entry := strconv.Itoa(index)
			address, _ := netip.ParseAddr(p.Sub("gids").Text(entry))
			if address = address.Unmap(); !address.IsGlobalUnicast() {
				unused++
				continue
			}
			unused = 0
			netdev := p.Sub("gid_attrs", "ndevs").Text(entry)
			if (netdev == "" || netdevs.Has(netdev)) && !yield(gid{index, address, netdev}) {
				return
			}
		}
	}
}

// GIDAddresses returns the IP addresses that a RoCE port has in this network namespace. It is not ok if there is no GID table.
func (p Port) GIDAddresses() (addresses []netip.Addr, ok bool) {
	for gid := range p.gids() {
		addresses = append(addresses, gid.address)
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return slices.Compact(addresses), p.Has("gids/0") // each RoCE version has an entry of its own
}

// RoCEGID finds the entry of a port's GID table with which to send RoCE v2 from an interface or, given none,
// from any in this network namespace. It prefers IPv4, and takes no link-local address.
func (p Port) RoCEGID(netdev string) (index int, found bool) {
	for gid := range p.gids() {
		if netdev != "" && gid.netdev != netdev || p.Sub("gid_attrs", "types").Text(strconv.Itoa(gid.index)) != "RoCE v2" {
			continue
		}
		if gid.address.Is4() {
			return gid.index, true
		}
		if !found {
			index, found = gid.index, true
		}
	}
	return index, found
}
