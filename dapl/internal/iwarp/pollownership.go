package iwarp

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
)

// How many consecutive polls give the caller ownership. The threshold doubles whenever ownership
// expires, since a caller that polls only in bursts would delay its peer after each burst.
const (
	minOwnershipPolls = 1 << 7
	maxOwnershipPolls = 1 << 16
)

// pollOwnership hands a connection to a caller that busy-polls it. The connection's own goroutines
// are then not woken, which would cost more than a small message does. Ownership ends when the
// caller is about to sleep, and expires when a whole period passes without a poll.
type pollOwnership struct {
	*conn
	held      atomic.Bool   // changes under mu
	polls     atomic.Uint32 // in this period, or else towards the threshold
	threshold atomic.Uint32

	mu    sync.Mutex // taken before the sender's
	timer *time.Timer
}

func (o *pollOwnership) init(c *conn) {
	o.conn = c
	o.threshold.Store(minOwnershipPolls)
}

// polled counts one poll.
func (o *pollOwnership) polled() {
	if o.polls.Add(1) >= o.threshold.Load() && !o.held.Load() {
		o.grant()
	}
}

func (o *pollOwnership) grant() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.polls.Store(0)
	// A goroutine that sleeps on the other queue must not depend on this caller.
	if o.ended() || o.held.Load() || o.sendCQ.armed.Load() || o.recvCQ.armed.Load() {
		return
	}
	o.held.Store(true)
	o.socket.suppressWakeups(true)
	if o.timer == nil {
		o.timer = time.AfterFunc(o.device.policy.ownershipPeriod, contain.Func(o.checkExpiry))
	} else {
		o.timer.Reset(o.device.policy.ownershipPeriod)
	}
}

func (o *pollOwnership) checkExpiry() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.held.Load() {
		return
	}
	if o.polls.Swap(0) > 0 {
		o.timer.Reset(o.device.policy.ownershipPeriod)
		return
	}
	o.threshold.Store(min(2*o.threshold.Load(), maxOwnershipPolls))
	o.revoke()
}

// release gives the connection back to its goroutines. Once it has ended and
// this has returned, pollOwnership no longer touches the socket.
func (o *pollOwnership) release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.polls.Store(0)
	if o.held.Load() {
		o.timer.Stop()
		o.revoke()
	}
}

func (o *pollOwnership) revoke() {
	o.held.Store(false)
	o.socket.suppressWakeups(false)
	o.tx.wakeWriter()
}
