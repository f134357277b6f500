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

// portTries is how often a port that rdma_cm picked is traded for another.
// On siw it must also be free in TCP, which rdma_cm does not check.
const portTries = 8

// A cmLink is what the two ends of an rdma_cm connection have in common.
type cmLink struct {
	id        cmID
	handshake chan cmEvent // events up to establishment
	end       chan error   // the one after
	connected bool         // used by deliver alone
}

func newCMLink() *cmLink {
	const longestHandshake = 4 // address, route, answer, and a failure after that
	return &cmLink{handshake: make(chan cmEvent, longestHandshake), end: make(chan error, 1)}
}

func (l *cmLink) deliver(event cmEvent) {
	if !l.connected {
		l.connected = event.kind == established || event.kind == connectResponse
		select {
		case l.handshake <- event:
		default:
		}
		return
	}
	var err error
	if event.kind != disconnected {
		err = event.err()
	}
	select {
	case l.end <- err:
	default:
	}
}

func (l *cmLink) next(ctx context.Context) (cmEvent, error) {
	select {
	case event := <-l.handshake:
		return event, nil
	case <-ctx.Done():
		return cmEvent{}, context.Cause(ctx)
	}
}

func (l *cmLink) expect(ctx context.Context, kind cmEventKind) error {
	event, err := l.next(ctx)
	if err == nil && event.kind != kind {
		return event.err()
	}
	return err
}

func (l *cmLink) ended() <-chan error { return l.end }

func (l *cmLink) hangUp() { l.id.disconnect() }

func (l *cmLink) close() {
	if l.id.handle != nil {
		l.id.destroy()
	}
}

// A cmDialer is the connecting end.
type cmDialer struct {
	*cmLink
	cm   *rdmaCM
	qp   *qp
	to   netip.AddrPort
	data []byte
}

func (cm *rdmaCM) dial(q *qp, addr netip.Addr, qualifier uint64, privateData []byte) link {
	return &cmDialer{cmLink: newCMLink(), cm: cm, qp: q, to: netip.AddrPortFrom(addr, transport.Port(qualifier)), data: privateData}
}

func (l *cmDialer) establish(ctx context.Context) transport.ConnEvent {
	for try := 1; ; try++ {
		if err := l.resolve(ctx); err != nil {
			return transport.ConnEvent{Kind: transport.Unreachable, Err: err, Resolving: true}
		}
		answer, err := l.ask(ctx)
		if err == nil {
			return l.conclude(ctx, answer)
		}
		passing := errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, syscall.EADDRNOTAVAIL) || errors.Is(err, syscall.EINTR)
		if !passing || try == portTries {
			return dialFailure(wrap(err, "send the request"))
		}
		l.close()
		l.cmLink = newCMLink()
	}
}

func (l *cmDialer) resolve(ctx context.Context) (err error) {
	if l.to.Addr().Is4() != l.cm.device.plan.addr.Is4() {
		return fmt.Errorf("one address is IPv4 and the other IPv6: %w", syscall.EAFNOSUPPORT)
	}
	if l.id, err = l.cm.newID(l.deliver); err != nil {
		return err
	}
	if err := l.id.bind(0); err != nil {
		return wrap(err, "bind the local address")
	}
	if err := l.resolveAddr(ctx); err != nil {
		return wrap(err, "resolve the address (is it the peer's address on the network of %s?)", l.cm.device.plan.netdev)
	}
	if err = l.id.resolveRoute(); err == nil {
		err = l.expect(ctx, routeResolved)
	}
	return wrap(err, "resolve the route")
}

// resolveAddr makes several short attempts. The kernel misses a neighbour's answer that comes
// before it has queued the request, and then looks again only at the request's timeout.
func (l *cmDialer) resolveAddr(ctx context.Context) error {
	const attempt = 250 * time.Millisecond
	for start := time.Now(); ; {
		err := l.id.resolveAddr(l.to, attempt)
		if err == nil {
			err = l.expect(ctx, addrResolved)
		}
		if !errors.Is(err, syscall.ETIMEDOUT) || time.Since(start) >= reachTimeout {
			return err
		}
	}
}

// ask sends the request and returns its answer.
func (l *cmDialer) ask(ctx context.Context) (cmEvent, error) {
	if err := l.id.connect(ctx, l.qp, l.data); err != nil {
		return cmEvent{}, err
	}
	return l.next(ctx)
}

func (l *cmDialer) conclude(ctx context.Context, answer cmEvent) transport.ConnEvent {
	switch answer.kind {
	case established: // iWARP: the kernel has readied the queue pair
		if l.cm.device.siw {
			l.qp.speakFirst(ctx)
		}
		return transport.ConnEvent{Kind: transport.Established, PrivateData: answer.data}
	case connectResponse:
		limits := l.cm.device.limits
		err := l.id.ready(l.qp, readDepth(min(answer.readsIn, limits.ReadsIn)), readDepth(min(answer.readsOut, limits.ReadsOut)))
		if err == nil {
			err = wrap(l.id.confirm(), "confirm the connection")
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
