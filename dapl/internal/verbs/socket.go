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

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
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

// A socketConn is what the two ends of such a connection have in common.
type socketConn struct {
	conn     *net.TCPConn
	qp       *qp
	settings settings // the port's, as the handshake began
	end      chan error
	watcher  sync.WaitGroup

	outOfBand bool // conn does not use the port's own address
}

// tcpFailed reports a failure of the TCP connection, as opposed to one of the RDMA path.
func (c *socketConn) tcpFailed(kind transport.ConnKind, err error) transport.ConnEvent {
	return transport.ConnEvent{Kind: kind, Err: err, OutOfBand: c.outOfBand}
}

// send writes m in one piece, as stock scm reads it. A handshake is too small to block.
func (c *socketConn) send(m message) error {
	_, err := c.conn.Write(m.encode(c.conn.LocalAddr().(*net.TCPAddr).AddrPort()))
	return err
}

func (c *socketConn) sendEndpoint(op messageOp, data []byte) error {
	return c.send(message{op, c.settings.localEndpoint(c.qp.number, c.qp.readsIn), data})
}

func (c *socketConn) connectQP(peer endpoint) error {
	p := c.settings
	if err := p.checkGIDs(peer); err != nil {
		return err
	}
	err := c.qp.moveToRTS(p.pathTo(peer, c.qp.readsIn, c.qp.readsOut))
	if err != nil && p.linkLocalOnly() {
		return fmt.Errorf("%w: %w", p.noRoutableAddress(), err)
	}
	return err
}

// watch waits for the peer's disconnect message. Any data counts as one.
func (c *socketConn) watch() {
	c.end = make(chan error, 1)
	c.watcher.Go(contain.Func(func() {
		_, err := c.conn.Read(make([]byte, len(disconnectMessage)))
		if peerClosed(err) {
			err = nil
		} else if err != nil && c.outOfBand {
			err = fmt.Errorf("%w: %w", err, transport.ErrOutOfBand)
		}
		c.end <- wrap(err, "the connection manager's TCP connection failed")
	}))
}

func peerClosed(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}

func (c *socketConn) ended() <-chan error { return c.end }

func (c *socketConn) disconnect() {
	_, _ = c.conn.Write(disconnectMessage[:]) // the peer may be gone
}

func (c *socketConn) close() {
	if c.conn != nil {
		_ = c.conn.Close() // nothing is left to send
	}
	c.watcher.Wait()
}

// readWithin runs read, which reads conn, and interrupts it if ctx ends.
func readWithin(ctx context.Context, conn net.Conn, read func() error) error {
	stop := context.AfterFunc(ctx, contain.Func(func() { _ = conn.SetReadDeadline(time.Unix(1, 0)) }))
	err := read()
	if !stop() {
		return ctx.Err()
	}
	return err
}

// A socketDialer is the connecting end.
type socketDialer struct {
	socketConn
	to   netip.AddrPort
	data []byte
}

func (cm *socketCM) dial(q *qp, addr netip.Addr, qualifier uint64, privateData []byte) cmConn {
	return &socketDialer{socketConn: socketConn{qp: q}, to: netip.AddrPortFrom(addr, socketPort(qualifier)), data: privateData}
}

func (c *socketDialer) establish(ctx context.Context) transport.ConnEvent {
	p, err := c.qp.device.currentSettings()
	if err != nil {
		return transport.ConnEvent{Kind: transport.Unreachable, Err: err, Resolving: true}
	}
	c.settings = p
	source, _ := routeSource(netip.Addr{}, c.to) // without a route, the dial says so
	c.outOfBand = !p.ownsAddr || cmp.Or(source, p.addr) != p.addr
	if c.conn, err = new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPort{}, c.to); err != nil {
		event := dialFailure(err)
		// Silence until the deadline is a filter or a dead peer, and not an address that was not found.
		event.Resolving, event.OutOfBand = event.Kind == transport.Unreachable && ctx.Err() == nil, c.outOfBand
		return event
	}

	var answer message
	if err = c.sendEndpoint(opRequest, c.data); err == nil {
		err = readWithin(ctx, c.conn, func() (err error) {
			answer, err = readMessage(c.conn)
			return err
		})
	}
	switch {
	case peerClosed(err) || errors.Is(err, syscall.EPIPE):
		return c.tcpFailed(transport.Refused, errNoReply)
	case errors.Is(err, syscall.EPROTO):
		return failed(transport.Refused, wrap(err, "read the answer from TCP port %d", c.to.Port()))
	case err != nil:
		return c.tcpFailed(transport.Unreachable, wrap(err, "await the answer"))
	case answer.op == opReject:
		return transport.ConnEvent{Kind: transport.PeerRejected, PrivateData: answer.data}
	case answer.op != opReply:
		return p.refusal(answer.data)
	}

	if err := c.connectQP(answer.endpoint); err != nil {
		return failed(transport.Unreachable, err)
	}
	if _, err := c.conn.Write(confirmation[:]); err != nil {
		return c.tcpFailed(transport.Broken, wrap(err, "confirm the connection"))
	}
	c.watch()
	return transport.ConnEvent{Kind: transport.Established, PrivateData: answer.data}
}
