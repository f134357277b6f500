package dapltest

import (
	"context"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
)

// exchangeTarget tells the client of a performance test, on connection i, where the server's buffer is.
// With stock dapltest the server sends first, which iWARP does not allow for; our own client asks.
func (w *worker) exchangeTarget(ctx context.Context, i int) error {
	t, c, one, later := w.test, w.conns[i], w.conns[i:i+1], len(w.conns)-i-1
	if t.server {
		if err := w.awaitAllBut(ctx, startIn, later); err != nil {
			return err
		}
		return w.doOn(ctx, regionsOut, one)
	}
	if !t.peer.stock {
		if err := w.doOn(ctx, startOut, one); err != nil {
			return err
		}
	}
	if err := w.awaitAllBut(ctx, regionsIn, later); err != nil {
		return err
	}
	c.setRemoteAddresses()
	spare := c.work[finishIn].Segments[0] // the client receives no finish signal
	spare.Length = 1
	c.work[readBack] = &dapl.Request{Op: dapl.RDMARead, Cookie: uint64(readBack), Segments: []dapl.Segment{spare}, Remote: c.work[transfer].Remote}
	return nil
}

// serveTarget is the server's part of a performance test: it waits for the end, then checks what
// our own client wrote. Relaxed ordering lets writes overtake each other but not a completion, so
// all have landed once every connection's finish signal has been received.
func (w *worker) serveTarget(ctx context.Context) error {
	t := w.test
	if t.peer.stock {
		t.watch.setTimeout(t.cmd.Timeout + t.maxStockRunTime())
		defer t.watch.setTimeout(t.cmd.Timeout)
	}
	if err := w.await(ctx, finishIn); err != nil || t.peer.stock {
		return err
	}
	w.conns[0].applyClientLength()
	return w.validate(sourceRound)
}

// maxStockRunTime is the time that a stock client gets for its two passes, of which the server sees
// nothing: 10 ms for each operation and a second for each megabyte, up to a week.
func (t *test) maxStockRunTime() time.Duration {
	const week = 7 * 24 * 3600
	each := 0.01 + float64(t.cmd.Ops[0].Bytes())/1e6
	return time.Duration(min(2*float64(t.cmd.Iterations)*each, week)) * time.Second
}
