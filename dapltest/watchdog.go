package dapltest

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
)

// A watchdog ends a test's context when nothing has moved for a while. It costs the data path one
// atomic addition for each batch, where a deadline would cost a timer for each wait.
type watchdog struct {
	moves   atomic.Uint64
	timeout atomic.Int64
	abort   context.CancelCauseFunc
}

// watch starts a watchdog, which runs until the returned context ends.
func watch(ctx context.Context, timeout time.Duration) (context.Context, *watchdog) {
	ctx, abort := context.WithCancelCause(ctx)
	w := &watchdog{abort: abort}
	w.allow(timeout)
	go w.run(ctx, min(max(timeout/8, time.Millisecond), 250*time.Millisecond))
	return ctx, w
}

// moved records progress.
func (w *watchdog) moved() { w.moves.Add(1) }

// allow changes the timeout.
func (w *watchdog) allow(timeout time.Duration) { w.timeout.Store(int64(timeout)) }

func (w *watchdog) stop() { w.abort(nil) }

// run counts ticks rather than reading the clock, so that time which this process spent
// suspended is not held against the peer.
func (w *watchdog) run(ctx context.Context, tick time.Duration) {
	var seen uint64
	var still time.Duration
	every(ctx, tick, func() {
		if moves := w.moves.Load(); moves != seen {
			seen, still = moves, 0
			return
		}
		still += tick
		if timeout := time.Duration(w.timeout.Load()); still >= timeout {
			w.abort(faultf(cause.Timeout, "nothing moved for %v; check both links and that the peer is running, "+
				"or raise --timeout if the path is that slow", timeout))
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

// grace bounds each wait for the peer at the end of a test, which may find it gone.
const grace = 2 * time.Second

// graceAfter is less than grace after a failure that makes an answer unlikely.
func graceAfter(outcome error) time.Duration {
	if outcome != nil {
		switch causeOf(outcome) {
		case cause.Timeout, cause.Unreachable, cause.TransferError, cause.LinkDown:
			return grace / 4
		}
	}
	return grace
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
		return reason(ctx, ctx.Err())
	}
}
