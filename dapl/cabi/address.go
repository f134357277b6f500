package cabi

// #include "cabi.h"
import "C"

import (
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/dapl"
)

// cAddress returns a socket address in C memory. It has the size of a sockaddr_in6 in either
// family, since programs copy that much.
func (m *cAllocations) cAddress(addr netip.Addr) handle {
	var raw unix.RawSockaddrInet6
	switch {
	case !addr.IsValid():
		return 0
	case addr.Is4():
		*member[unix.RawSockaddrInet4](&raw) = unix.RawSockaddrInet4{Family: unix.AF_INET, Addr: addr.As4()}
	default:
		raw = unix.RawSockaddrInet6{Family: unix.AF_INET6, Addr: addr.As16()}
	}
	return m.cBytes(bytesOf(&raw))
}

func addressAt(raw *C.DAT_SOCK_ADDR) (netip.AddrPort, error) {
	if raw == nil {
		return netip.AddrPort{}, errorf(dapl.InvalidAddress, "connect: the address is NULL")
	}
	v4 := member[unix.RawSockaddrInet4](raw)
	port := binary.BigEndian.Uint16(bytesOf(&v4.Port))
	switch v4.Family {
	case unix.AF_INET:
		return netip.AddrPortFrom(netip.AddrFrom4(v4.Addr), port), nil
	case unix.AF_INET6:
		return netip.AddrPortFrom(netip.AddrFrom16(member[unix.RawSockaddrInet6](raw).Addr).Unmap(), port), nil
	}
	return netip.AddrPort{}, errorf(dapl.InvalidAddress,
		"connect: address family %d is not AF_INET or AF_INET6; pass the ia_address_ptr of the peer's IA", v4.Family)
}
