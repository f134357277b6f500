//go:build cgo

package verbs

import (
	"net"
	"net/netip"
)

// routeSource returns the local address of the kernel's route to a peer, from any address unless from is valid. It sends nothing.
func routeSource(from netip.Addr, to netip.AddrPort) (netip.Addr, error) {
	conn, err := net.DialUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(from, 0)), net.UDPAddrFromAddrPort(to))
	if err != nil {
		return netip.Addr{}, err
	}
	defer conn.Close()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap(), nil
}
