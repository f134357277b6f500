//go:build cgo

package verbs

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

const (
	// reachTimeout bounds each step of finding a peer: its address, its route, its TCP port.
	reachTimeout = 5 * time.Second
	// hangUpTimeout bounds the wait for a peer to confirm a disconnection.
	hangUpTimeout = 2 * time.Second
	// shortageBackoff is the pause when memory or descriptors have run out.
	shortageBackoff = 50 * time.Millisecond
)

// A link is one connection as its connection manager sees it. One goroutine
// makes these calls, in order, skipping hangUp if establish fails.
type link interface {
	// establish returns Established or a failure, promptly once ctx has ended.
	establish(ctx context.Context) transport.ConnEvent
	// ended yields, once established, nil when the peer hangs up, or what broke.
	ended() <-chan error
	// hangUp tells the peer, or answers it.
	hangUp()
	close()
}

func (q *qp) Connect(addr netip.Addr, qualifier uint64, privateData []byte) error {
	q.start(q.device.cm.dial(q, addr.Unmap(), qualifier, slices.Clone(privateData)))
	return nil
}

func (q *qp) Disconnect() { q.disconnect() }

// start gives the connection the goroutine that sees it through.
func (q *qp) start(l link) {
	q.device.connections.Go(func() {
		defer l.close()
		event := l.establish(q.wanted)
		switch {
		case event.Kind == transport.Established:
			q.notify(event)
			event = q.hold(l)
		case q.wanted.Err() != nil:
			event = transport.ConnEvent{Kind: transport.Disconnected, Resolving: event.Resolving, OutOfBand: event.OutOfBand}
		}
		q.halt()
		q.notify(event)
	})
}

// hold waits for the end of an established connection.
func (q *qp) hold(l link) transport.ConnEvent {
	if !q.device.isIWARP() { // iWARP hangs up by itself
		ctx, cancel := context.WithCancel(q.wanted)
		defer cancel()
		q.device.connections.Go(func() { q.keepVigil(ctx) })
	}
	var err error
	select {
	case err = <-l.ended():
		q.hangUp(l)
	case err = <-q.fault:
		q.hangUp(l)
	case <-q.wanted.Done():
		// The queue pair runs until the peer answers. Halted sooner, it might
		// never acknowledge the last message, which the peer would see fail.
		q.hangUp(l)
		select {
		case <-l.ended():
		case <-q.destroyed:
		case <-time.After(hangUpTimeout):
		}
		return transport.ConnEvent{Kind: transport.Disconnected}
	}
	if err == nil {
		select {
		case err = <-q.fault: // what made the peer hang up
		default:
			return transport.ConnEvent{Kind: transport.Disconnected}
		}
	}
	return failed(transport.Broken, err)
}

// hangUp holds Close off, since on iWARP the kernel acts on the queue pair.
func (q *qp) hangUp(l link) {
	q.life.RLock()
	defer q.life.RUnlock()
	l.hangUp()
}

// fail breaks the connection. Only the first cause is kept.
func (q *qp) fail(err error) {
	select {
	case q.fault <- err:
	default:
	}
}

var completionFaults = [...]error{
	transport.Flushed:          aborted("the adapter stopped the queue pair, as it does when the peer makes an invalid request"),
	transport.LocalLength:      aborted("a message was longer than its receive"),
	transport.LocalQP:          aborted("the adapter refused a request"),
	transport.LocalProtection:  aborted("a request named local memory that is not registered for it"),
	transport.BadResponse:      aborted("the peer sent an unexpected response"),
	transport.RemoteAccess:     aborted("the peer refused access to its memory"),
	transport.RemoteResponder:  aborted("the peer could not carry a request out"),
	transport.RetryExceeded:    aborted("the peer stopped answering; check the links, and that MTU and flow control agree along the path"),
	transport.ReceiverNotReady: aborted("the peer posted no receive"),
}

func aborted(why string) error { return fmt.Errorf("%s: %w", why, syscall.ECONNABORTED) }

// noteFailures breaks the connections of failed completions, of which a
// connection manager hears nothing.
func (d *device) noteFailures(completions []transport.Completion) {
	for _, c := range completions {
		// iWARP also flushes when the peer hangs up in good order.
		if c.Status == transport.Success || c.Status == transport.Flushed && d.isIWARP() {
			continue
		}
		if q := d.qp(c.QP); q != nil {
			q.fail(completionFaults[c.Status])
		}
	}
}
