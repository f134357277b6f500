package portwatch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/kubedapl/kubedapl/node/sysfs"
)

const (
	// settleTime is how long after a job its bytes may still be arriving in a port's counters.
	settleTime = 1500 * time.Millisecond
	// idleWindow is the least time over which a port is judged. Training sends in bursts, a second or so apart.
	idleWindow = 2500 * time.Millisecond
	// busyWindow is the same for a port that was busy, so that one long pause does not clear it.
	busyWindow = 2 * idleWindow
	// A quiet port is read every sampleInterval, and judged by its last maxSamples readings.
	sampleInterval = time.Second
	maxSamples     = 10
	// verdictTTL is how long a verdict lets jobs follow each other without a pause to renew it.
	verdictTTL = 30 * time.Second
)

// A meter tells whether a port carries others' traffic, by its counters while none of our jobs uses it.
type meter struct {
	read func() sysfs.Traffic

	mu    sync.Mutex
	jobs  int // running now
	begun int // ever
	// quietFrom is when the port was, or will be, clear of our own traffic.
	quietFrom time.Time
	// samples holds the latest readings since then, oldest first.
	samples []sample
	// heavyEnded is when the last heavy job ended.
	heavyEnded time.Time

	busy       bool
	validUntil time.Time
}

type sample struct {
	at      time.Time
	traffic sysfs.Traffic
}

func newMeter(read func() sysfs.Traffic) *meter {
	m := &meter{read: read, quietFrom: time.Now()}
	m.sampleWhileQuiet(0)
	return m
}

// sampleWhileQuiet takes a reading now and at every interval, until more jobs than begun have begun.
func (m *meter) sampleWhileQuiet(begun int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.begun != begun {
		return
	}
	if len(m.samples) == maxSamples {
		m.samples = slices.Delete(m.samples, 0, 1)
	}
	m.samples = append(m.samples, sample{time.Now(), m.read()})
	time.AfterFunc(sampleInterval, func() { m.sampleWhileQuiet(begun) })
}

// isBusy gives the verdict on the port. It waits for one if the last is too old.
// idleRate is the most bytes in a second that leave a port idle.
func (m *meter) isBusy(ctx context.Context, idleRate float64) bool {
	for {
		busy, wait := m.judge(idleRate)
		if wait <= 0 {
			return busy
		}
		select {
		case <-ctx.Done():
			return busy
		case <-time.After(wait):
		}
	}
}

// judge renews the verdict if the port has been quiet for long enough, or else says how long to wait, if at all.
func (m *meter) judge(idleRate float64) (busy bool, wait time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.jobs > 0 {
		return m.busy, 0
	}
	window := idleWindow
	if m.busy {
		window = busyWindow
	}
	now := time.Now()
	if len(m.samples) > 0 && now.Sub(m.samples[0].at) >= window {
		// A short span shows traffic that has just begun, and a long one bursts that are far apart.
		traffic := m.read()
		m.busy = slices.ContainsFunc(m.samples, func(s sample) bool {
			moved := traffic.Since(s.traffic)
			return float64(max(moved.Sent, moved.Received)) > idleRate*max(now.Sub(s.at), idleWindow).Seconds()
		})
		m.validUntil = now.Add(verdictTTL)
	}
	if now.Before(m.validUntil) {
		return m.busy, 0
	}
	return m.busy, max(m.quietFrom.Add(window).Sub(now), time.Millisecond) // the first sample may be late
}

// A use is one job's time on a port.
type use struct {
	meter *meter
	heavy bool
	// number is the job's place among the port's jobs, or zero if it began beside another.
	number int
	before sysfs.Traffic
}

// begin notes that a job uses the port until [use.end].
func (m *meter) begin(heavy bool) use {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.jobs++
	m.begun++
	m.samples = nil
	u := use{meter: m, heavy: heavy}
	if heavy && m.jobs == 1 {
		u.number, u.before = m.begun, m.read()
		if time.Since(m.heavyEnded) < settleTime {
			u.before.Driver, u.before.Netdev = nil, nil // they may have yet to count that job
		}
	}
	return u
}

// moved returns what the port has carried during a heavy job, or nothing if another job has used it too.
func (u use) moved() sysfs.Bytes {
	u.meter.mu.Lock()
	defer u.meter.mu.Unlock()
	if u.number != u.meter.begun {
		return sysfs.Bytes{}
	}
	return u.meter.read().Since(u.before)
}

// sawOthers marks the port busy, and has it judged again before the next job.
func (u use) sawOthers() {
	u.meter.mu.Lock()
	defer u.meter.mu.Unlock()
	u.meter.busy, u.meter.validUntil = true, time.Time{}
}

func (u use) end() {
	m := u.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	if u.heavy {
		m.heavyEnded = time.Now()
	}
	if m.jobs--; m.jobs > 0 {
		return
	}
	m.quietFrom = time.Now().Add(settleTime)
	begun := m.begun
	time.AfterFunc(settleTime, func() { m.sampleWhileQuiet(begun) })
}
