//go:build cgo

package verbs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// socketCM connects queue pairs by exchanging their details over TCP. The
// socket then stays open, so that each end learns when the other is gone.
type socketCM struct {
	device     *device
	handshakes sync.WaitGroup // listeners, and their requests until they are read
}

func (cm *socketCM) close() error {
	cm.handshakes.Wait()
	return nil
}

// A socketLink is what the two ends of such a connection have in common.
type socketLink struct {
	conn    *net.TCPConn
	qp      *qp
	end     chan error
	watcher sync.WaitGroup

	outOfBand bool // conn does not use the port's own address
}

// tcpFailed reports a failure of the TCP connection, as opposed to one of the RDMA path.
func (l *socketLink) tcpFailed(kind transport.ConnKind, err error) transport.ConnEvent {
	return transport.ConnEvent{Kind: kind, Err: err, OutOfBand: l.outOfBand}
}

// send writes m in one piece, as stock scm reads it. A handshake is too small to block.
func (l *socketLink) send(m message) error {
	_, err := l.conn.Write(m.encode(l.conn.LocalAddr().(*net.TCPAddr).AddrPort()))
	return err
}

func (l *socketLink) offer(op messageOp, data []byte) error {
	return l.send(message{op, l.qp.device.plan.offer(l.qp.number, l.qp.readsIn), data})
}

func (l *socketLink) join(peer endpoint) error {
	p := l.qp.device.plan
	if err := p.checkGIDs(peer); err != nil {
		return err
	}
	err := l.qp.follow(p.pathTo(peer, l.qp.readsIn, l.qp.readsOut))
	if err != nil && p.linkLocalOnly() {
		return fmt.Errorf("%w: %w", p.noRoutableAddress(), err)
	}
	return err
}

// watch waits for the peer's farewell, for which anything that it sends will do.
func (l *socketLink) watch() {
	l.end = make(chan error, 1)
	l.watcher.Go(func() {
		_, err := l.conn.Read(make([]byte, len(farewell)))
		if hungUp(err) {
			err = nil
		} else if err != nil && l.outOfBand {
			err = fmt.Errorf("%w: %w", err, transport.ErrOutOfBand)
		}
		l.end <- wrap(err, "the connection manager's TCP connection failed")
	})
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}

func (l *socketLink) ended() <-chan error { return l.end }

func (l *socketLink) hangUp() {
	_, _ = l.conn.Write(farewell[:]) // the peer may be gone
}

func (l *socketLink) close() {
	if l.conn != nil {
		_ = l.conn.Close() // nothing is left to say
	}
	l.watcher.Wait()
}

// readWithin runs read, which reads conn, and interrupts it if ctx ends.
func readWithin(ctx context.Context, conn net.Conn, read func() error) error {
	stop := context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Unix(1, 0)) })
	err := read()
	if !stop() {
		return ctx.Err()
	}
	return err
}

// A socketDialer is the connecting end.
type socketDialer struct {
	socketLink
	to   netip.AddrPort
	data []byte
}

func (cm *socketCM) dial(q *qp, addr netip.Addr, qualifier uint64, privateData []byte) link {
	return &socketDialer{socketLink: socketLink{qp: q}, to: netip.AddrPortFrom(addr, socketPort(qualifier)), data: privateData}
}

// sourceFor returns the local address of the route to a peer, if there is one. It sends nothing.
func sourceFor(peer netip.AddrPort) netip.Addr {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(peer))
	if err != nil {
		return netip.Addr{}
	}
	defer conn.Close()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
}

func (l *socketDialer) establish(ctx context.Context) transport.ConnEvent {
	dialer := net.Dialer{Timeout: reachTimeout}
	p := l.qp.device.plan
	l.outOfBand = !p.ownsAddr || cmp.Or(sourceFor(l.to), p.addr) != p.addr
	var err error
	if l.conn, err = dialer.DialTCP(ctx, "tcp", netip.AddrPort{}, l.to); err != nil {
		event := dialFailure(err)
		event.Resolving, event.OutOfBand = event.Kind == transport.Unreachable, l.outOfBand
		return event
	}

	var answer message
	if err = l.offer(opRequest, l.data); err == nil {
		err = readWithin(ctx, l.conn, func() (err error) {
			answer, err = readMessage(l.conn)
			return err
		})
	}
	switch {
	case hungUp(err) || errors.Is(err, syscall.EPIPE):
		return l.tcpFailed(transport.Refused, errNoAnswer)
	case errors.Is(err, syscall.EPROTO):
		return failed(transport.Refused, wrap(err, "read the answer from TCP port %d", l.to.Port()))
	case err != nil:
		return l.tcpFailed(transport.Unreachable, wrap(err, "await the answer"))
	case answer.op == opReject:
		return transport.ConnEvent{Kind: transport.PeerRejected, PrivateData: answer.data}
	case answer.op != opReply:
		return p.refusal(answer.data)
	}

	if err := l.join(answer.endpoint); err != nil {
		return failed(transport.Unreachable, err)
	}
	if _, err := l.conn.Write(confirmation[:]); err != nil {
		return l.tcpFailed(transport.Broken, wrap(err, "confirm the connection"))
	}
	l.watch()
	return transport.ConnEvent{Kind: transport.Established, PrivateData: answer.data}
}
