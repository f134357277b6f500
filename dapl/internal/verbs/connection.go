//go:build cgo

package verbs

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

const (
	// disconnectTimeout bounds the wait for a peer to confirm a disconnection.
	disconnectTimeout = 2 * time.Second
	// shortageBackoff is the pause when memory or descriptors have run out.
	shortageBackoff = 50 * time.Millisecond
)

// A cmConn is one connection as its connection manager sees it. One goroutine makes these calls, in
// order, and skips disconnect if establish fails.
type cmConn interface {
	// establish returns Established or a failure, promptly once ctx has ended.
	establish(ctx context.Context) transport.ConnEvent
	// ended yields, once established, nil when the peer disconnects, or else the error.
	ended() <-chan error
	// disconnect sends the disconnect request, or the reply to the peer's.
	disconnect()
	close()
}

func (q *qp) Connect(addr netip.Addr, qualifier uint64, privateData []byte) error {
	q.start(q.device.cm.dial(q, addr.Unmap(), qualifier, slices.Clone(privateData)))
	return nil
}

func (q *qp) Disconnect() { q.cancel() }

// start runs the connection, from the handshake to its final event, in a new goroutine.
func (q *qp) start(c cmConn) {
	q.device.connections.Go(contain.Func(func() {
		defer c.close()
		newLID := q.device.lidChanged()
		event := c.establish(q.ctx)
		switch {
		case event.Kind == transport.Established:
			q.notify(event)
			event = q.waitForEnd(c, newLID)
		case q.ctx.Err() != nil:
			event = transport.ConnEvent{Kind: transport.Disconnected, Resolving: event.Resolving, OutOfBand: event.OutOfBand}
		}
		q.moveToError()
		q.notify(event)
	}))
}

// waitForEnd waits for the end of an established connection.
func (q *qp) waitForEnd(c cmConn, newLID <-chan struct{}) transport.ConnEvent {
	if !q.device.isIWARP() { // iWARP disconnects by itself on an error
		ctx, cancel := context.WithCancel(q.ctx)
		defer cancel()
		q.device.connections.Go(contain.Func(func() { q.pollState(ctx) }))
	}
	var err error
	select {
	case err = <-c.ended():
		q.disconnect(c)
	case err = <-q.fault:
		q.disconnect(c)
	case <-newLID:
		err = errLIDChanged
		q.disconnect(c)
	case <-q.ctx.Done():
		// The queue pair runs until the peer answers. If it entered the error state sooner, it might
		// never acknowledge the last message, which the peer would see fail.
		q.disconnect(c)
		select {
		case <-c.ended():
		case <-q.destroyed:
		case <-time.After(disconnectTimeout):
		}
		return transport.ConnEvent{Kind: transport.Disconnected}
	}
	if err == nil {
		select {
		case err = <-q.fault: // what made the peer disconnect
		default:
			return transport.ConnEvent{Kind: transport.Disconnected}
		}
	}
	return failed(transport.Broken, err)
}

// disconnect blocks Close meanwhile, since on iWARP the kernel acts on the queue pair.
func (q *qp) disconnect(c cmConn) {
	q.closeMu.RLock()
	defer q.closeMu.RUnlock()
	c.disconnect()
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
	transport.ReceiverNotReady: aborted("the peer posted no receive (RNR)"),
}

func aborted(why string) error { return fmt.Errorf("%s: %w", why, syscall.ECONNABORTED) }

// noteFailures breaks the connections of failed completions, which a connection manager does not
// report.
func (d *device) noteFailures(completions []transport.Completion) {
	for _, c := range completions {
		// iWARP also flushes when the peer disconnects normally.
		if c.Status == transport.Success || c.Status == transport.Flushed && d.isIWARP() {
			continue
		}
		if q := d.qp(c.QP); q != nil {
			q.fail(completionFaults[c.Status])
		}
	}
}
