package dapltest

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/dapltest/internal/histogram"
)

// A worker is one of a test's threads. It takes each step on all its connections together, and gets
// their completions from one queue.
type worker struct {
	closeStack
	test        *test
	conns       []*conn
	completions *dapl.EVD
	requests    *dapl.EVD      // for connections, on the server
	listeners   []servicePoint // those still open, in the order of their connections
	events      [64]dapl.Event
	pending     [slots]int // connections on which the slot's work is outstanding
	polling     bool

	done                   atomic.Int64 // iterations, or nanoseconds of a timed run, for the progress line
	checked                int64
	latency                histogram.Histogram
	connecting, exchanging time.Duration
}

// prepare makes the worker's queues, endpoints and memory. Its first connection gets the given number.
func (w *worker) prepare(ctx context.Context, first, count int) (err error) {
	t := w.test
	config := t.endpointConfig()
	w.completions, err = t.ia.NewEVD(count*(config.MaxRequests+config.MaxRecvs), dapl.CompletionEvents)
	if err = w.track(w.completions, err); err != nil {
		return err
	}
	config.RequestEVD, config.RecvEVD = w.completions, w.completions
	var shared *dapl.LMR
	if t.cmd.Mode == args.Performance {
		// Nothing reads this buffer until a completion says so, which relaxed ordering requires.
		if shared, err = w.register(t.sharedMemory, dapl.FullAccess|dapl.RelaxedOrdering); err != nil {
			return err
		}
	}
	for i := range count {
		if ctx.Err() != nil {
			return contextCause(ctx, ctx.Err())
		}
		c := &conn{number: first + i, buffers: slices.Clone(t.buffers)}
		if c.memory, err = w.register(t.connMemory, dapl.FullAccess); err != nil {
			return err
		}
		c.data = cmp.Or(shared, c.memory)
		config.Tag = uint64(i)
		c.ep, err = t.ia.NewEP(config)
		if err = w.track(c.ep, err); err != nil {
			return err
		}
		w.conns = append(w.conns, c)
		t.watch.recordProgress()
	}
	return nil
}

// post starts the slot's work on the given connections.
func (w *worker) post(s slot, conns []*conn) error {
	for _, c := range conns {
		if err := c.post(s); err != nil {
			return fmt.Errorf("%s: %w", w.test.describe(s, c), err)
		}
		w.pending[s]++
	}
	return nil
}

// do posts the slot's work on every connection and waits for it.
func (w *worker) do(ctx context.Context, s slot) error { return w.doOn(ctx, s, w.conns) }

func (w *worker) doOn(ctx context.Context, s slot, conns []*conn) error {
	if err := w.post(s, conns); err != nil {
		return err
	}
	return w.await(ctx, s)
}

// await waits until the slot's work has completed on every connection.
func (w *worker) await(ctx context.Context, s slot) error { return w.awaitAllBut(ctx, s, 0) }

func (w *worker) awaitAllBut(ctx context.Context, s slot, left int) error {
	for w.pending[s] > left {
		events, err := w.reap(ctx)
		if err != nil {
			return fmt.Errorf("wait for %s: %w", w.test.describe(s, nil), err)
		}
		for i := range events {
			if err := w.check(&events[i]); err != nil {
				return err
			}
			w.pending[events[i].Cookie]--
		}
	}
	return nil
}

func (w *worker) check(e *dapl.Event) error {
	c, s := w.conns[e.EP.Tag()], slot(e.Cookie)
	if s == finishOut && e.Status == dapl.Flushed {
		// Stock dapltest disconnects on getting it, which can overtake the acknowledgement.
		// This is safe: every transfer has been checked by then.
		return nil
	}
	if err := checkCompletion(e, c.length(s)); err != nil {
		return fmt.Errorf("%s: %w", w.test.describe(s, c), err)
	}
	return nil
}

// interruptWhenDone makes waits for completions fail from the end of ctx until stop is called.
// Passing ctx to each wait would allocate.
func (w *worker) interruptWhenDone(ctx context.Context) (stop func()) {
	evd, interrupted := w.completions, make(chan struct{})
	if evd == nil {
		return func() {}
	}
	cancel := context.AfterFunc(ctx, func() {
		evd.SetWaitable(false)
		close(interrupted)
	})
	return func() {
		if !cancel() {
			<-interrupted
			evd.SetWaitable(true)
		}
	}
}

// reap returns at least one completion. They are valid until the next call. It needs
// [worker.interruptWhenDone].
func (w *worker) reap(ctx context.Context) (_ []dapl.Event, err error) {
	var n int
	if w.polling {
		n, err = w.poll(ctx)
	} else {
		n, err = w.completions.WaitBatch(context.Background(), 1, w.events[:])
	}
	if ctx.Err() != nil { // a queue that is never empty must not hide the end of the test
		return nil, contextCause(ctx, ctx.Err())
	}
	if err != nil {
		return nil, err
	}
	w.test.watch.recordProgress()
	return w.events[:n], nil
}

// pollers counts the workers of this process that have been spinning for a while.
var pollers atomic.Int32

// poll spins, but yields now and then: where threads outnumber processors, or the adapter is
// software, the completion needs this processor in order to happen.
func (w *worker) poll(ctx context.Context) (int, error) {
	n, err := w.spin()
	if n > 0 || err != nil {
		return n, err
	}
	pollers.Add(1)
	defer pollers.Add(-1)
	for n == 0 && err == nil && ctx.Err() == nil {
		if int(pollers.Load()) >= runtime.GOMAXPROCS(0) { // otherwise it would only wake a thread
			runtime.Gosched()
		}
		_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
		n, err = w.spin()
	}
	return n, err
}

func (w *worker) spin() (n int, err error) {
	const spins = 64
	for i := 0; i < spins && n == 0 && err == nil; i++ {
		n, err = w.completions.Poll(w.events[:])
	}
	return n, err
}
