//go:build cgo

package verbs

import (
	"context"
	"time"
)

// On InfiniBand and RoCE, a failed request moves its queue pair to the error state, and is reported
// only as a completion. A program that waits for a connection event without polling would wait
// forever. So the state of a queue pair is queried after it becomes idle. Queries are rare, since
// they go to the adapter's firmware, and stop while the queue pair is busy or long idle.
const (
	minStatePollDelay = 500 * time.Millisecond
	maxStatePollDelay = 64 * time.Second // by when any retries have run out
)

var errStopped = aborted("a request failed, which stopped the queue pair")

// notePost costs a busy queue pair one load.
func (q *qp) notePost() {
	if q.posted().Load() == 0 {
		q.posted().Store(1)
		signal(q.active)
	}
}

// pollState breaks the connection if its queue pair enters the error state before ctx ends.
func (q *qp) pollState(ctx context.Context) {
	var timer <-chan time.Time
	for delay := minStatePollDelay; ; {
		select {
		case <-ctx.Done():
			return
		case <-q.active:
			delay = minStatePollDelay
		case <-timer:
			if idle := q.posted().Swap(0) == 0; idle {
				if q.inErrorState() {
					q.fail(errStopped)
					return
				}
				delay *= 2
			}
		}
		if delay <= maxStatePollDelay {
			timer = time.After(delay)
		}
	}
}

// signal leaves a token in a channel with room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
