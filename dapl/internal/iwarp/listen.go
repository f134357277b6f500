package iwarp

import (
	"context"
	"fmt"
	"net"
	"net/netip"

	"github.com/kubedapl/kubedapl/dapl/internal/acceptor"
	"github.com/kubedapl/kubedapl/dapl/internal/contain"
	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

type listener struct {
	*acceptor.Acceptor
	device     *device
	tcp        *net.TCPListener
	qualifier  uint64
	handle     func(transport.ConnRequest)
	handshakes chan struct{} // a token for each under way

	ctx    context.Context // ends at Close
	cancel context.CancelFunc
}

func (d *device) Listen(qualifier uint64, handle func(transport.ConnRequest)) (transport.Listener, error) {
	address := netip.AddrPortFrom(d.config.Addr, transport.Port(qualifier)).String()
	if d.config.AnyAddr {
		address = fmt.Sprintf(":%d", transport.Port(qualifier))
	}
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	tcp, err := config.Listen(d.ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another qualifier", err)
	}
	l := &listener{
		Acceptor: acceptor.New(tcp.(*net.TCPListener)),
		device:   d, tcp: tcp.(*net.TCPListener), qualifier: qualifier, handle: handle,
		handshakes: make(chan struct{}, d.policy.maxHandshakes),
	}
	if qualifier == 0 {
		l.qualifier = uint64(addrPort(tcp.Addr()).Port())
	}
	l.ctx, l.cancel = context.WithCancel(d.ctx)
	context.AfterFunc(l.ctx, contain.Func(func() { _ = l.tcp.SetDeadline(pastDeadline) }))
	d.goroutines.Go(contain.Func(l.serve))
	return l, nil
}

func (l *listener) Qualifier() uint64 { return l.qualifier }

func (l *listener) Close() error {
	_ = l.tcp.Close() // before serve does, so that the port is free on return
	l.cancel()
	return nil
}

// serve leaves peers in the kernel's backlog while too many handshakes run.
func (l *listener) serve() {
	defer func() { _ = l.Close() }()
	for {
		select {
		case l.handshakes <- struct{}{}:
		case <-l.ctx.Done():
			return
		}
		tcp := l.Accept(l.ctx)
		if tcp == nil {
			return
		}
		l.device.goroutines.Go(contain.Func(func() { l.readRequest(tcp) }))
	}
}

// readRequest reads a peer's request and hands it on. Peers that fail before then
// are dropped without an event, as the consumer never knew of them.
func (l *listener) readRequest(tcp *net.TCPConn) {
	defer func() { <-l.handshakes }()
	d := l.device
	if !d.reserveSocket() {
		_ = tcp.Close()
		return
	}
	s, err := d.newSocket(tcp)
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(l.ctx, d.policy.handshakeTimeout)
	defer cancel()
	var frame wire.Startup
	if err := s.handshakeIO(ctx, func() (err error) { frame, err = s.readStartup(false); return err }); err != nil {
		s.close()
		return
	}
	r := newRequest(s, frame)
	if frame.Markers {
		r.reject(nil)
		return
	}
	l.handle(r)
}

func addrPort(addr net.Addr) netip.AddrPort {
	tcp, _ := addr.(*net.TCPAddr)
	return netip.AddrPortFrom(tcp.AddrPort().Addr().Unmap(), tcp.AddrPort().Port())
}
