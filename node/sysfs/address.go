package sysfs

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// localLeaf is the row of proc/net/fib_trie that marks the address above it as the machine's own.
const localLeaf = "/32 host LOCAL"

// Addresses returns the IP addresses of each interface of the machine whose proc/net/ is in root, without
// link-local ones. Those files give an IPv4 address no interface, so it is found only if one alone is on its subnet.
func Addresses(root Dir) map[string][]netip.Addr {
	tables, addresses := root.Sub("proc", "net"), map[string][]netip.Addr{}
	add := func(netdev string, address netip.Addr) {
		if address.IsGlobalUnicast() && !slices.Contains(addresses[netdev], address) {
			addresses[netdev] = append(addresses[netdev], address)
		}
	}
	subnets := subnetsOf(tables)
	var leaf netip.Addr
	for row := range tables.rows("fib_trie") {
		if len(row) == 2 && row[0] == "|--" {
			leaf, _ = netip.ParseAddr(row[1])
		}
		if strings.Join(row, " ") != localLeaf {
			continue
		}
		if netdevs := subnets.netdevsOf(leaf); len(netdevs) == 1 {
			add(netdevs[0], leaf)
		}
	}
	for row := range tables.rows("if_inet6") {
		if len(row) == 6 {
			octets, _ := hex.DecodeString(row[0])
			address, _ := netip.AddrFromSlice(octets)
			add(row[5], address)
		}
	}
	return addresses
}

// subnets holds the interfaces that reach each IPv4 subnet without a gateway.
type subnets map[netip.Prefix][]string

func subnetsOf(tables Dir) subnets {
	found := subnets{}
	for route := range tables.rows("route") {
		if len(route) <= 7 || route[2] != "00000000" { // the gateway
			continue
		}
		destination, _ := strconv.ParseUint(route[1], 16, 32)
		mask, _ := strconv.ParseUint(route[7], 16, 32)
		address, _ := netip.AddrFromSlice(binary.NativeEndian.AppendUint32(nil, uint32(destination)))
		if subnet := netip.PrefixFrom(address, bits.OnesCount64(mask)); !slices.Contains(found[subnet], route[0]) {
			found[subnet] = append(found[subnet], route[0])
		}
	}
	return found
}

// netdevsOf returns the interfaces on the smallest subnet that has address.
func (s subnets) netdevsOf(address netip.Addr) []string {
	for length := address.BitLen(); length > 0; length-- {
		subnet, _ := address.Prefix(length)
		if netdevs := s[subnet]; netdevs != nil {
			return netdevs
		}
	}
	return nil
}
