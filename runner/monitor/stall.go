package monitor

import (
	"context"
	"slices"
	"sync"
	"time"
)

// stallCheck is how often the agent wakes to see whether it wakes on time. It divides the probes' interval,
// so those need no wake-up of their own.
const stallCheck = 100 * time.Millisecond

// A stallMeter measures how long the host keeps the agent waiting, whether by load, a CPU limit, or a pause of
// the whole machine.
type stallMeter struct {
	mu sync.Mutex
	// due is when run should next wake.
	due                  time.Time
	longest, slowestCall time.Duration
	// calls holds the starts of those that are under way.
	calls []time.Time
}

func (m *stallMeter) run(ctx context.Context) {
	for timer := time.NewTimer(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		m.mu.Lock()
		m.longest = max(m.longest, m.overdue())
		wait := untilNext(stallCheck)
		m.due = time.Now().Add(wait)
		m.mu.Unlock()
		timer.Reset(wait)
	}
}

func (m *stallMeter) overdue() time.Duration {
	if m.due.IsZero() {
		return 0
	}
	return time.Since(m.due)
}

// time counts a call that should return at once, until the returned function is called.
func (m *stallMeter) time() (done func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	start := time.Now()
	m.calls = append(m.calls, start)
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		i := slices.Index(m.calls, start)
		m.slowestCall, m.calls = max(m.slowestCall, time.Since(start)), slices.Delete(m.calls, i, i+1)
	}
}

// take returns the longest of each since its last call. After a stall, the caller may well wake before run does.
func (m *stallMeter) take() (stall, call time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	stall, call = max(m.longest, m.overdue()), m.slowestCall
	if len(m.calls) > 0 {
		call = max(call, time.Since(m.calls[0]))
	}
	m.longest, m.slowestCall = 0, 0
	return stall, call
}

var started = time.Now()

// untilNext returns the time to the next multiple of interval. Timers that end together cost one wake-up.
func untilNext(interval time.Duration) time.Duration { return interval - time.Since(started)%interval }

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
