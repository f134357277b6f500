package dapltest

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
)

// A watchdog ends a test's context when it has made no progress for the timeout. It costs the data
// path one load for each batch, where a deadline would cost a timer for each wait.
type watchdog struct {
	moved   atomic.Bool // since progress was last called
	moves   atomic.Uint64
	timeout atomic.Int64
	abort   context.CancelCauseFunc
}

// watch starts a watchdog, which runs until the returned context ends.
func watch(ctx context.Context, timeout time.Duration) (context.Context, *watchdog) {
	ctx, abort := context.WithCancelCause(ctx)
	w := &watchdog{abort: abort}
	w.setTimeout(timeout)
	go w.run(ctx, min(max(timeout/8, time.Millisecond), 250*time.Millisecond))
	return ctx, w
}

// recordProgress restarts the timeout.
func (w *watchdog) recordProgress() {
	if !w.moved.Load() {
		w.moved.Store(true)
	}
}

// progress returns a number that is higher whenever there has been some.
func (w *watchdog) progress() uint64 {
	if w.moved.Swap(false) {
		return w.moves.Add(1)
	}
	return w.moves.Load()
}

// setTimeout changes the timeout.
func (w *watchdog) setTimeout(timeout time.Duration) { w.timeout.Store(int64(timeout)) }

func (w *watchdog) stop() { w.abort(nil) }

// run counts ticks rather than reading the clock, so that time which this process spent
// suspended does not count towards the timeout.
func (w *watchdog) run(ctx context.Context, tick time.Duration) {
	var seen uint64
	var idle time.Duration
	every(ctx, tick, func() {
		if progress := w.progress(); progress != seen {
			seen, idle = progress, 0
			return
		}
		idle += tick
		if timeout := time.Duration(w.timeout.Load()); idle >= timeout {
			w.abort(causeErrorf(cause.Timeout, "nothing moved for %v; check both links and that the peer is running", timeout))
		}
	})
}

// every calls do at each interval until ctx ends.
func every(ctx context.Context, interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			do()
		}
	}
}

// gracePeriod bounds each wait for the peer at the end of a test, which may find it gone.
const gracePeriod = 2 * time.Second

// graceAfter is less than gracePeriod after a failure that makes an answer unlikely.
func graceAfter(outcome error) time.Duration {
	if outcome != nil {
		switch CauseOf(outcome) {
		case cause.Timeout, cause.Unreachable, cause.TransferError, cause.LinkDown:
			return gracePeriod / 4
		}
	}
	return gracePeriod
}

// withGrace returns a context that lasts for the period, even if ctx has ended.
func withGrace(ctx context.Context, period time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), period)
}

// awaitClose waits for done to be closed, or returns why ctx ended.
func awaitClose(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return contextCause(ctx, ctx.Err())
	}
}
