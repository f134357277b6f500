package sysfs

import (
	"cmp"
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

// RoCEGID finds the entry of a port's GID table with which to send RoCE v2 from an interface or, given none, from
// any in this network namespace. Like the provider it prefers IPv4, and then the interface that was made first.
func (p Port) RoCEGID(netdev string) (index int, found bool) {
	usable := slices.DeleteFunc(slices.Collect(p.gids()), func(g gid) bool {
		return netdev != "" && g.netdev != netdev || p.Sub("gid_attrs", "types").Text(strconv.Itoa(g.index)) != "RoCE v2"
	})
	if len(usable) == 0 {
		return 0, false
	}
	ifindex := func(g gid) int32 {
		n, _ := p.device.root.Sub("sys", "class", "net", g.netdev).Number("ifindex")
		return n
	}
	return slices.MinFunc(usable, func(a, b gid) int {
		return cmp.Or(cmp.Compare(a.address.BitLen(), b.address.BitLen()), cmp.Compare(ifindex(a), ifindex(b)))
	}).index, true
}
