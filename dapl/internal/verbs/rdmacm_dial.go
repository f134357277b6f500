//go:build cgo

package verbs

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"syscall"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// portTries is how often a port that rdma_cm picked is replaced by another.
// On siw it must also be free in TCP, which rdma_cm does not check.
const portTries = 8

// An rdmaConn is what the two ends of an rdma_cm connection have in common.
type rdmaConn struct {
	id        cmID
	handshake chan cmEvent // events up to establishment
	end       chan error   // the one after
	connected bool         // used by deliver alone
}

func newRDMAConn() *rdmaConn {
	const longestHandshake = 4 // address, route, answer, and a failure after that
	return &rdmaConn{handshake: make(chan cmEvent, longestHandshake), end: make(chan error, 1)}
}

func (c *rdmaConn) deliver(event cmEvent) {
	if !c.connected {
		c.connected = event.kind == established || event.kind == connectResponse
		select {
		case c.handshake <- event:
		default:
		}
		return
	}
	var err error
	if event.kind != disconnected {
		err = event.err()
	}
	select {
	case c.end <- err:
	default:
	}
}

func (c *rdmaConn) next(ctx context.Context) (cmEvent, error) {
	select {
	case event := <-c.handshake:
		return event, nil
	case <-ctx.Done():
		return cmEvent{}, context.Cause(ctx)
	}
}

func (c *rdmaConn) expect(ctx context.Context, kind cmEventKind) error {
	event, err := c.next(ctx)
	if err == nil && event.kind != kind {
		return event.err()
	}
	return err
}

func (c *rdmaConn) ended() <-chan error { return c.end }

func (c *rdmaConn) disconnect() { c.id.disconnect() }

func (c *rdmaConn) close() {
	if c.id.handle != nil {
		c.id.destroy()
	}
}

// A cmDialer is the connecting end.
type cmDialer struct {
	*rdmaConn
	cm   *rdmaCM
	qp   *qp
	to   netip.AddrPort
	data []byte
}

func (cm *rdmaCM) dial(q *qp, addr netip.Addr, qualifier uint64, privateData []byte) cmConn {
	return &cmDialer{rdmaConn: newRDMAConn(), cm: cm, qp: q, to: netip.AddrPortFrom(addr, transport.Port(qualifier)), data: privateData}
}

func (c *cmDialer) establish(ctx context.Context) transport.ConnEvent {
	for try := 1; ; try++ {
		if err := c.resolve(ctx); err != nil {
			return transport.ConnEvent{Kind: transport.Unreachable, Err: err, Resolving: true}
		}
		answer, err := c.sendRequest(ctx)
		if err == nil {
			return c.handleReply(ctx, answer)
		}
		transient := errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, syscall.EADDRNOTAVAIL) || errors.Is(err, syscall.EINTR)
		if !transient || try == portTries {
			return dialFailure(wrap(err, "send the request"))
		}
		c.close()
		c.rdmaConn = newRDMAConn()
	}
}

func (c *cmDialer) resolve(ctx context.Context) (err error) {
	if c.to.Addr().Is4() != c.cm.device.settings.addr.Is4() {
		return fmt.Errorf("one address is IPv4 and the other IPv6: %w", syscall.EAFNOSUPPORT)
	}
	if c.id, err = c.cm.newID(c.deliver); err != nil {
		return err
	}
	if err := c.id.bind(0); err != nil {
		return wrap(err, "bind the local address")
	}
	// The kernel misses a neighbour's answer that comes before it has queued the request, and then
	// looks again only at the request's timeout. A busy subnet manager is asked no more often than stock does.
	const addressAttempt, routeAttempt = 250 * time.Millisecond, 4 * time.Second
	// Without a route, the kernel asks on the link all the same. Only a neighbour that answers soon can be meant.
	const unroutedLimit = 2 * time.Second
	start := time.Now()
	if err := c.repeat(ctx, addrResolved, func() error {
		if time.Since(start) > unroutedLimit {
			if _, err := routeSource(c.cm.device.settings.addr, c.to); errors.Is(err, syscall.ENETUNREACH) {
				return syscall.ENETUNREACH
			}
		}
		return c.id.resolveAddr(c.to, addressAttempt)
	}); err != nil {
		return wrap(err, "resolve the address (is it the peer's address on the network of %s?)", c.cm.device.settings.netdev)
	}
	return wrap(c.repeat(ctx, routeResolved, func() error { return c.id.resolveRoute(routeAttempt) }), "resolve the route")
}

// repeat makes attempts for as long as they time out, until ctx ends.
func (c *cmDialer) repeat(ctx context.Context, success cmEventKind, attempt func() error) error {
	for {
		err := attempt()
		if err == nil {
			err = c.expect(ctx, success)
		}
		if !errors.Is(err, syscall.ETIMEDOUT) || ctx.Err() != nil {
			return err
		}
	}
}

// sendRequest sends the connection request and returns the reply.
func (c *cmDialer) sendRequest(ctx context.Context) (cmEvent, error) {
	if err := c.id.connect(ctx, c.qp, c.data); err != nil {
		return cmEvent{}, err
	}
	return c.next(ctx)
}

func (c *cmDialer) handleReply(ctx context.Context, answer cmEvent) transport.ConnEvent {
	switch answer.kind {
	case established: // iWARP: the kernel has moved the queue pair to RTS
		if c.cm.device.siw {
			c.qp.sendFirstFrame(ctx)
		}
		return transport.ConnEvent{Kind: transport.Established, PrivateData: answer.data}
	case connectResponse:
		limits := c.cm.device.limits
		err := c.id.moveToRTS(c.qp, readDepth(min(answer.readsIn, limits.ReadsIn)), readDepth(min(answer.readsOut, limits.ReadsOut)))
		if err == nil {
			err = wrap(c.id.confirm(), "confirm the connection")
		}
		if err != nil {
			return failed(transport.Broken, err)
		}
		return transport.ConnEvent{Kind: transport.Established, PrivateData: answer.data[:min(len(answer.data), acceptDataSize)]}
	case rejected:
		return rejection(answer.status, answer.data)
	default:
		return failed(transport.Unreachable, wrap(answer.err(), "await the answer"))
	}
}
