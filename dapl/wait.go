package dapl

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
)

// spinTime is how long a waiter polls before it pays for an interrupt and a
// sleep. With one CPU, spinning only delays whatever would end the wait.
var spinTime = func() time.Duration {
	if min(runtime.NumCPU(), runtime.GOMAXPROCS(0)) == 1 {
		return 0
	}
	return 20 * time.Microsecond
}()

// Poll moves ready events to out and returns their number. It never blocks.
// While another goroutine waits on the EVD it fails with [InvalidState].
func (evd *EVD) Poll(out []Event) (int, error) {
	evd.mu.Lock()
	defer evd.mu.Unlock()
	if evd.closed.Load() || evd.hasWaiter() {
		return 0, evd.checkIdle(evd.polling())
	}
	n := evd.ring.take(out)
	reaped, err := evd.reapInto(out[n:], len(out)-n)
	if n += reaped; n == 0 && err != nil { // a failed CQ returns its error again at the next poll
		return 0, evd.polling().wrap(err)
	}
	return n, nil
}

func (evd *EVD) polling() operation { return operation{evd.ia, StageTransfer, "poll EVD"} }

// Wait returns the next event. If ctx ends first it fails with
// [TimeoutExpired] or [Aborted], and consumes nothing.
func (evd *EVD) Wait(ctx context.Context) (Event, error) {
	var one [1]Event
	_, err := evd.WaitBatch(ctx, 1, one[:])
	return one[0], err
}

// WaitBatch waits until at least threshold events are ready, then moves as
// many as fit to out. It is otherwise like [EVD.Wait].
func (evd *EVD) WaitBatch(ctx context.Context, threshold int, out []Event) (int, error) {
	op := operation{evd.ia, StageTransfer, "wait on EVD"}
	evd.mu.Lock()
	defer evd.mu.Unlock()
	if err := evd.checkIdle(op); err != nil {
		return 0, err
	}
	if err := op.inRange("the threshold", threshold, 1, evd.length); err != nil {
		return 0, err
	}
	w := waiter{evd: evd, op: op, threshold: threshold, want: max(threshold, len(out))}
	if !w.finished() {
		w.block(ctx)
	}
	if w.err != nil {
		return 0, w.err
	}
	return evd.ring.take(out), nil
}

// SetWaitable says whether the EVD can be waited on. While it cannot, the
// present and future waits fail with [InvalidState]; polling still works.
func (evd *EVD) SetWaitable(waitable bool) {
	evd.mu.Lock()
	defer evd.mu.Unlock()
	evd.unwaitable = !waitable
	evd.wake()
}

// Waitable reports what [EVD.SetWaitable] last set.
func (evd *EVD) Waitable() bool {
	evd.mu.Lock()
	defer evd.mu.Unlock()
	return !evd.unwaitable
}

func (evd *EVD) checkIdle(op operation) error {
	switch {
	case evd.closed.Load():
		return op.closed(kindEVD)
	case evd.hasWaiter():
		return op.fail(InvalidState, errors.New("another thread waits on it; an EVD admits one at a time"))
	}
	return nil
}

// A waiter is one call of WaitBatch. Its methods hold evd.mu except while sleeping.
type waiter struct {
	evd             *EVD
	op              operation
	threshold, want int
	err             error
}

// finished reports whether the events are there, or never will be.
func (w *waiter) finished() bool {
	if w.err != nil {
		return true
	}
	switch evd := w.evd; {
	case evd.closed.Load():
		w.err = w.op.fail(Aborted, errors.New("the EVD was closed"))
	case evd.unwaitable:
		w.err = w.op.fail(InvalidState, errors.New("the EVD is unwaitable"))
	default:
		w.err = w.op.wrap(evd.reap(w.want))
	}
	return w.err != nil || w.evd.ring.len() >= w.threshold
}

func (w *waiter) block(ctx context.Context) {
	evd := w.evd
	evd.waiting = true
	evd.parked.Add(1)
	if !w.spin() {
		w.sleep(ctx)
	}
	evd.parked.Done()
	evd.waiting = false
	evd.wake() // a CNO takes over again
}

func (w *waiter) spin() bool {
	if w.evd.cq == nil || spinTime == 0 {
		return false
	}
	for start := time.Now(); time.Since(start) < spinTime; {
		if w.finished() {
			return true
		}
	}
	return false
}

func (w *waiter) sleep(ctx context.Context) {
	evd := w.evd
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, contain.Func(evd.lockAndWake))()
	}
	for {
		if evd.cq != nil {
			w.err = w.op.wrap(evd.cq.Arm())
		}
		if w.finished() {
			return
		}
		if w.err = w.op.wrap(ctx.Err()); w.err != nil {
			return
		}
		w.err = w.op.wrap(evd.park())
		if w.finished() {
			return
		}
	}
}

// park releases evd.mu until something may have changed.
func (evd *EVD) park() error {
	onCQ := evd.sleepsOnCQ()
	evd.mu.Unlock()
	defer evd.mu.Lock()
	if onCQ {
		return evd.cq.Wait()
	}
	<-evd.signal
	return nil
}

func (evd *EVD) hasWaiter() bool { return evd.waiting || evd.mu.HasWaiter() }

func (evd *EVD) sleepsOnCQ() bool { return evd.cq != nil && !evd.relayed }

// wake makes the EVD's waiter, or else its CNO, check the EVD again. It needs evd.mu.
func (evd *EVD) wake() {
	if evd.closed.Load() {
		return
	}
	switch {
	case evd.hasWaiter() && evd.sleepsOnCQ():
		evd.cq.Wake()
	case evd.waiting:
		notify(evd.signal)
	case evd.cno != nil:
		notify(evd.cno.signal)
	}
}

func (evd *EVD) lockAndWake() {
	evd.mu.Lock()
	defer evd.mu.Unlock()
	evd.wake()
}

// notify leaves a token in signal, unless one is there already.
func notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
