// Package verbs carries DAT over RDMA adapters, through libibverbs.
//
// Queue pairs are connected by one of two connection managers: the kernel's
// rdma_cm, as the stock cma provider does, or an exchange over TCP, as the
// stock scm provider does. Every choice of port, address and path is a pure
// function of a snapshot, so it is tested without an adapter.
package verbs

import "net/netip"

// CM names a connection manager.
type CM uint8

// Connection managers.
const (
	AutoCM   CM = iota // RDMACM if the port has an address in this network namespace, else SocketCM
	RDMACM             // the kernel's rdma_cm
	SocketCM           // queue pair details over TCP
)

func (cm CM) String() string {
	return [...]string{"auto", "rdma", "socket"}[cm]
}

// Config says what to open: a Device and its Port, a Netdev, or an Addr.
type Config struct {
	Device string
	Port   int
	Netdev string
	Addr   netip.Addr

	CM   CM
	GID  *uint8  // index in the port's GID table
	TOS  *uint8  // IP type of service, or InfiniBand traffic class
	SL   *uint8  // service level
	PKey *uint16 // partition key

	Environment Environment
}

// Transports, as transport.Info names them.
const (
	infiniBand = "ib"
	roce       = "roce"
	iWARP      = "iwarp"
)
