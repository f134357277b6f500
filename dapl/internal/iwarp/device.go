// Package iwarp is a DAPL back end that speaks iWARP over ordinary TCP
// sockets. It needs no adapter, privilege or cgo.
//
// Both directions of a connection are state machines that never block, so any caller can drive
// them. Post sends and Poll receives. Two goroutines for each connection take over when the socket
// was full or nobody polls. Registered memory is held only across one copy or non-blocking system
// call, so a stalled peer cannot delay a Close.
//
// Locks are taken in this order: receiver or pollOwnership, sender, then any one other.
package iwarp

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// Config describes a device.
type Config struct {
	// Addr is the local address that peers connect to.
	Addr netip.Addr
	// AnyAddr makes listeners take every local address, and lets the kernel
	// choose the source of each connection.
	AnyAddr bool
	// CRC asks for a CRC32c on every frame. It is used if either end asks.
	CRC bool
}

type device struct {
	config Config
	policy policy
	notify func(transport.AsyncEvent)

	ctx        context.Context // ends at Close
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	lastQP  atomic.Uint32
	sockets atomic.Int64
}

// Open makes a device on a local address.
func Open(config Config) (transport.Device, error) {
	config.Addr = config.Addr.Unmap()
	if !config.Addr.IsValid() || config.Addr.IsUnspecified() || config.Addr.IsMulticast() {
		return nil, fmt.Errorf("open soft device: %w: %v does not name one interface", transport.ErrNoAddress, config.Addr)
	}
	bindCheck, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(config.Addr, 0)))
	if err != nil {
		return nil, fmt.Errorf("open soft device on %v: %w (use one that `ip address` lists): %w", config.Addr, transport.ErrNoAddress, err)
	}
	_ = bindCheck.Close()

	d := &device{config: config, policy: defaultPolicy, notify: func(transport.AsyncEvent) {}}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	return d, nil
}

func (d *device) Info() transport.Info {
	return transport.Info{Device: "soft", Port: 1, Transport: "soft", Addr: d.config.Addr, Limits: limits}
}

func (d *device) Notify(handle func(transport.AsyncEvent)) { d.notify = handle }

func (d *device) Close() error {
	d.cancel()
	d.goroutines.Wait()
	return nil
}

// reserveSocket counts a connection against the limit, if there is room.
func (d *device) reserveSocket() bool {
	if d.sockets.Add(1) > int64(d.policy.maxConnections) {
		d.releaseSocket()
		return false
	}
	return true
}

func (d *device) releaseSocket() { d.sockets.Add(-1) }
