package dapltest

import (
	"context"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
)

// exchangeTarget tells the client of a performance test, on link i, where the server's buffer is.
// With stock dapltest the server speaks first, which iWARP does not allow for; our own client asks.
func (w *worker) exchangeTarget(ctx context.Context, i int) error {
	t, l, link, later := w.test, w.links[i], w.links[i:i+1], len(w.links)-i-1
	if t.server {
		if err := w.awaitAllBut(ctx, startIn, later); err != nil {
			return err
		}
		return w.doOn(ctx, regionsOut, link)
	}
	if !t.peer.stock {
		if err := w.doOn(ctx, startOut, link); err != nil {
			return err
		}
	}
	if err := w.awaitAllBut(ctx, regionsIn, later); err != nil {
		return err
	}
	l.aim()
	spare := l.work[finishIn].Segments[0] // the client receives no finish signal
	spare.Length = 1
	l.work[readBack] = &dapl.Request{Op: dapl.RDMARead, Cookie: uint64(readBack), Segments: []dapl.Segment{spare}, Remote: l.work[transfer].Remote}
	return nil
}

// serveTarget is the server's part of a performance test: it waits for the end, then checks what
// our own client wrote. Relaxed ordering lets writes overtake each other but not a completion, so
// all have landed once every link's finish signal has been received.
func (w *worker) serveTarget(ctx context.Context) error {
	t := w.test
	if t.peer.stock {
		t.watch.allow(t.cmd.Timeout + t.slowestRun())
		defer t.watch.allow(t.cmd.Timeout)
	}
	if err := w.await(ctx, finishIn); err != nil || t.peer.stock {
		return err
	}
	w.links[0].adoptLength()
	return w.validate(sourceRound)
}

// slowestRun is the time that a stock client gets for its two passes, of which the server sees
// nothing: 10 ms for each operation and a second for each megabyte, up to a week.
func (t *test) slowestRun() time.Duration {
	const week = 7 * 24 * 3600
	each := 0.01 + float64(t.cmd.Ops[0].Bytes())/1e6
	return time.Duration(min(2*float64(t.cmd.Iterations)*each, week)) * time.Second
}
