package dapltest

import (
	"context"
	"fmt"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
)

// prepareTransaction posts the receives up to the end of the first iteration.
func (w *worker) prepareTransaction() error {
	if w.test.cmd.Validate {
		w.fill(0, true)
		w.fill(1, false)
	}
	expected := []slot{regionsIn, startIn}
	for i, b := range w.test.buffers {
		if !b.initiator && !b.isTarget() {
			expected = append(expected, slot(i))
		}
	}
	for _, s := range expected {
		if err := w.post(s, w.conns); err != nil {
			return err
		}
	}
	return nil
}

// exchangeTables swaps the addresses of connection i's buffers. The client sends first, as iWARP
// requires.
func (w *worker) exchangeTables(ctx context.Context, i int) error {
	one, later := w.conns[i:i+1], len(w.conns)-i-1
	if w.test.server {
		if err := w.awaitAllBut(ctx, regionsIn, later); err != nil {
			return err
		}
	}
	if err := w.doOn(ctx, regionsOut, one); err != nil {
		return err
	}
	if err := w.awaitAllBut(ctx, regionsIn, later); err != nil {
		return err
	}
	one[0].setRemoteAddresses()
	return nil
}

// transact starts all threads at one moment and runs the iterations.
func (t *test) transact(ctx context.Context) error {
	err := t.onAllWorkers(ctx, cause.StageExchange, func(ctx context.Context, _ int, w *worker) error {
		return w.serverSignals(ctx, startOut, startIn)
	})
	if err != nil {
		return err
	}
	err = t.measure(func() error {
		return t.onAllWorkers(ctx, cause.StageTransfer, func(ctx context.Context, _ int, w *worker) error { return w.transact(ctx) })
	})
	if err == nil {
		t.countTransfers()
	}
	return err
}

// serverSignals and clientSignals are the two halves of a barrier.
func (w *worker) serverSignals(ctx context.Context, out, in slot) error {
	if w.test.server {
		return w.do(ctx, out)
	}
	return w.await(ctx, in)
}

func (w *worker) clientSignals(ctx context.Context, out, in slot) error {
	if w.test.server {
		return w.await(ctx, in)
	}
	return w.do(ctx, out)
}

func (w *worker) transact(ctx context.Context) error {
	if err := w.clientSignals(ctx, startOut, startIn); err != nil {
		return failed(cause.StageExchange, err)
	}
	iterations := w.test.cmd.Iterations
	w.polling = w.test.cmd.Poll
	start := time.Now()
	var before time.Duration
	for i := 1; i <= iterations; i++ {
		if err := w.iterate(ctx, byte(i), i == iterations); err != nil {
			return fmt.Errorf("iteration %d of %d: %w", i, iterations, err)
		}
		now := time.Since(start)
		w.latency.Add(now - before)
		w.done.Add(1)
		before = now
	}
	w.polling = false
	if err := w.serverSignals(ctx, finishOut, finishIn); err != nil {
		return err
	}
	return w.clientSignals(ctx, finishOut, finishIn)
}

// iterate runs each operation once. A receive is posted again as soon as it has completed, which
// is before the peer can send the next: in between, it waits for a message from this side.
func (w *worker) iterate(ctx context.Context, round byte, last bool) error {
	t := w.test
	if last {
		if err := w.post(finishIn, w.conns); err != nil {
			return err
		}
	}
	for i := range t.buffers {
		if err := w.step(ctx, slot(i), last); err != nil {
			return err
		}
		if t.cmd.Validate && i == t.validationPoint() {
			if err := w.validate(round); err != nil {
				return err
			}
			w.fill(round+1, false)
		}
	}
	return nil
}

func (w *worker) step(ctx context.Context, s slot, last bool) error {
	b := &w.test.buffers[s]
	switch {
	case b.isTarget():
		return nil
	case b.initiator && b.op.Paired && !b.op.ByServer:
		return w.post(s, w.conns)
	case b.initiator:
		return w.do(ctx, s)
	}
	if err := w.await(ctx, s); err != nil {
		return err
	}
	if b.op.Paired && b.op.ByServer {
		if err := w.await(ctx, s-1); err != nil {
			return err
		}
	}
	if last {
		return nil
	}
	return w.post(s, w.conns)
}
