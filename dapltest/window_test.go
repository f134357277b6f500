package dapltest

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

// A modelPath sends one operation in each, and acknowledges it roundTrip later.
type modelPath struct {
	each, roundTrip time.Duration
	now, busyUntil  time.Duration
	posted, done    []time.Duration
}

// pass keeps the window full until over, and returns how long it took to end and the share of that
// time in which the path was sending.
func (m *modelPath) pass(w *window, over func(elapsed time.Duration) bool) (elapsed time.Duration, busy float64) {
	start, count := m.now, 0
	for {
		for len(m.done) < w.limit() && (count == 0 || !over(m.now-start)) {
			m.busyUntil = max(m.busyUntil, m.now) + m.each
			m.posted, m.done = append(m.posted, m.now), append(m.done, m.busyUntil+m.roundTrip)
			count++
		}
		if len(m.done) == 0 {
			return m.now - start, float64(count) * float64(m.each) / float64(m.now-start)
		}
		m.now = m.done[0]
		w.completed(1, m.now-m.posted[0])
		m.posted, m.done = m.posted[1:], m.done[1:]
	}
}

func TestWindowFillsAnyPathAndQueuesLittle(t *testing.T) {
	const maxSize, duration = 800, time.Second
	random := rand.New(rand.NewPCG(1, 2))
	between := func(low, high time.Duration) time.Duration {
		return time.Duration(float64(low) * math.Pow(float64(high)/float64(low), random.Float64()))
	}
	for range 100 {
		// 128 KiB at 400 Gb/s to 1 Mb/s, within a rack or across a continent.
		m := &modelPath{each: between(2600*time.Nanosecond, time.Second), roundTrip: between(2*time.Microsecond, 80*time.Millisecond)}
		w := newWindow(maxSize)
		m.pass(w, func(elapsed time.Duration) bool { return w.settled || elapsed >= maxWindowWarmup })
		elapsed, busy := m.pass(w, func(elapsed time.Duration) bool { return elapsed >= duration })

		// What an open window would reach, less the last round trip.
		possible := min(1, maxSize*float64(m.each)/float64(m.each+m.roundTrip)) * float64(duration) / float64(duration+2*m.roundTrip)
		if busy < 0.98*possible {
			t.Errorf("%v each, %v away: busy for %.3f of the time, want %.3f", m.each, m.roundTrip, busy, possible)
		}
		if latest := duration + 2*m.each + 3*(maxRoundTrip+queueTime); elapsed > latest {
			t.Errorf("%v each, %v away: ended after %v, want %v", m.each, m.roundTrip, elapsed, latest)
		}
	}
}

func TestWindowClosesWhenThePathSlowsDown(t *testing.T) {
	m, w := &modelPath{each: 3 * time.Microsecond}, newWindow(800)
	second := func(elapsed time.Duration) bool { return elapsed >= time.Second }
	if m.pass(w, second); w.limit() != 800 {
		t.Fatalf("the window is %d on a fast path", w.limit())
	}
	m.each = 10 * time.Millisecond
	if m.pass(w, second); w.limit() > 20 {
		t.Errorf("the window is still %d", w.limit())
	}
}
