package dapltest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/dapltest/internal/wire"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// connect brings up the connections one after another, as stock dapltest requires.
func (w *worker) connect(ctx context.Context) error {
	join, exchange := w.dial, w.exchangeTables
	if w.test.server {
		join = w.accept
	}
	if w.test.cmd.Mode == args.Performance {
		exchange = w.exchangeTarget
	}
	for i, c := range w.conns {
		if err := timed(&w.connecting, func() error { return join(ctx, c) }); err != nil {
			return err
		}
		w.test.watch.recordProgress()
		if err := timed(&w.exchanging, func() error { return exchange(ctx, i) }); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) dial(ctx context.Context, c *conn) error {
	var privateData []byte
	if w.test.cmd.Mode == args.Transaction {
		privateData = []byte(wire.TransactionPrivateData)
	}
	return dial(ctx, c.ep, w.test.peer.addr, w.test.portOf(c), privateData)
}

func dial(ctx context.Context, ep *dapl.EP, addr netip.Addr, port dapl.Qualifier, privateData []byte) error {
	_, err := ep.Connect(ctx, addr, port, privateData)
	if err == nil {
		return nil
	}
	stage := cause.StageConnect
	if e, ok := errors.AsType[*dapl.Error](err); ok && e.Stage == dapl.StageResolve {
		stage = cause.StageResolve
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("connect to port %d: %w", port, handshakeFailure(ctx, err))
	}
	return failed(stage, err)
}

// accept waits for the client's request for c, and rejects any other.
func (w *worker) accept(ctx context.Context, c *conn) error {
	t := w.test
	port, sp := t.portOf(c), w.listeners[0]
	for {
		cr, err := awaitRequest(ctx, w.requests, sp)
		if err != nil {
			return failed(cause.StageConnect, fmt.Errorf("wait for the client at port %d: %w", port, err))
		}
		if cr.Qualifier() != port || cr.Peer().Addr() != t.peer.addr {
			_ = cr.Close() // fails only if that peer has left already
			continue
		}
		if err := cr.Accept(ctx, c.ep, nil); err != nil {
			_ = cr.Close()
			return failed(cause.StageConnect, handshakeFailure(ctx, err))
		}
		if (c.number+1)%t.connsPerPort() != 0 {
			return nil
		}
		w.listeners = w.listeners[1:]
		return failed(cause.StageConnect, sp.Close())
	}
}

// handshakeFailure is like [contextCause], but blames the network in which the handshake was waiting.
func handshakeFailure(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		return err
	}
	why := contextCause(ctx, ctx.Err())
	e, _ := errors.AsType[*dapl.Error](err)
	switch {
	case CauseOf(why) != cause.Timeout:
		return why
	case errors.Is(err, dapl.ErrOutOfBand):
		return causeErrorf(cause.PodNetwork, "the handshake timed out: %v", dapl.ErrOutOfBand)
	case e != nil && e.Stage == dapl.StageResolve:
		return causeErrorf(cause.Unreachable, "no address or route was found for the peer (is that its address on this port's network?): %v", why)
	}
	return why
}

// disconnect ends every connection. The client sends the last message, so the server waits for it
// to disconnect first: a disconnect can overtake the acknowledgement of that message and so fail
// its send.
func (w *worker) disconnect(ctx context.Context) error {
	if w.test.server {
		lingering, cancel := context.WithTimeout(ctx, gracePeriod)
		defer cancel()
		_ = w.awaitDisconnected(lingering)
	}
	for _, c := range w.conns {
		if err := c.ep.StartDisconnect(); err != nil {
			return err
		}
	}
	return w.awaitDisconnected(ctx)
}

func (w *worker) awaitDisconnected(ctx context.Context) error {
	for _, c := range w.conns {
		if err := awaitClose(ctx, c.ep.Done()); err != nil {
			return fmt.Errorf("wait for the connection at port %d to end: %w", w.test.portOf(c), err)
		}
		w.test.watch.recordProgress()
	}
	return nil
}
