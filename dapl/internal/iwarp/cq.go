package iwarp

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// pollFanOut is how many connections one empty Poll visits. Each costs a
// system call, and the others are served by their readLoop.
const pollFanOut = 2

type completionQueue struct {
	device *device
	wake   chan struct{}
	armed  atomic.Bool // changes under mu

	mu      sync.Mutex
	entries ring[transport.Completion]
	overrun bool
	conns   []*conn // that complete here
	turn    int     // in conns
}

func (d *device) NewCQ(depth int) (transport.CQ, error) {
	cq := &completionQueue{device: d, wake: make(chan struct{}, 1)}
	cq.entries.reserve(max(depth, 1))
	return cq, nil
}

// Poll makes progress on the connections itself when it finds no completion, so that a polling
// caller does not wait for another goroutine.
func (cq *completionQueue) Poll(out []transport.Completion) (int, error) {
	var visit [pollFanOut]*conn
	cq.mu.Lock()
	n, visitsAll := cq.take(out), len(cq.conns) <= len(visit)
	if n == 0 {
		for i := range min(len(visit), len(cq.conns)) {
			cq.turn = (cq.turn + 1) % len(cq.conns)
			visit[i] = cq.conns[cq.turn]
		}
	}
	cq.mu.Unlock()
	if visit[0] == nil {
		return n, nil
	}
	for _, c := range visit {
		if c == nil {
			break
		}
		c.rx.progress()
		c.tx.progress()
		if visitsAll {
			c.ownership.polled()
		}
	}
	cq.mu.Lock()
	defer cq.mu.Unlock()
	return cq.take(out), nil
}

func (cq *completionQueue) take(out []transport.Completion) int {
	n := min(len(out), cq.entries.len())
	for i := range n {
		out[i] = *cq.entries.pop()
	}
	return n
}

// add loses nothing: an overrun is reported, once, and the queue grows. The
// depths of its QPs bound that growth.
func (cq *completionQueue) add(c transport.Completion) {
	cq.mu.Lock()
	defer cq.mu.Unlock()
	if cq.entries.full() {
		cq.entries.reserve(cq.entries.len() + 1)
		if !cq.overrun {
			cq.overrun = true
			cq.device.goroutines.Go(contain.Func(func() {
				cq.device.notify(transport.AsyncEvent{Kind: transport.CQOverrun, CQ: cq})
			}))
		}
	}
	*cq.entries.push() = c
	if cq.armed.Load() {
		cq.armed.Store(false)
		cq.Wake()
	}
}

func (cq *completionQueue) Arm() error {
	var owned [pollFanOut]*conn // only the oldest can be owned by a poller
	cq.mu.Lock()
	cq.armed.Store(true)
	n := copy(owned[:], cq.conns)
	cq.mu.Unlock()
	for _, c := range owned[:n] {
		c.ownership.release()
	}
	return nil
}

func (cq *completionQueue) Wait() error {
	<-cq.wake
	return nil
}

func (cq *completionQueue) Wake() { signal(cq.wake) }

func (cq *completionQueue) Resize(depth int) error {
	cq.mu.Lock()
	defer cq.mu.Unlock()
	cq.entries.reserve(depth)
	return nil
}

func (*completionQueue) Close() error { return nil }

func (cq *completionQueue) attach(c *conn) {
	cq.mu.Lock()
	defer cq.mu.Unlock()
	if !slices.Contains(cq.conns, c) {
		cq.conns = append(cq.conns, c)
	}
}

func (cq *completionQueue) detach(c *conn) {
	cq.mu.Lock()
	defer cq.mu.Unlock()
	cq.conns = slices.DeleteFunc(cq.conns, func(other *conn) bool { return other == c })
}

// signal leaves a token in a channel that has room for one.
func signal(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
