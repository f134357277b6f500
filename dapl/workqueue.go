package dapl

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A slot remembers one outstanding request or receive. With no more than four
// fields, the compiler keeps it in registers.
type slot struct {
	cookie      uint64
	length      uint32
	op          Op
	suppression suppression
}

// A suppression says which completions of a request the program does not see.
type suppression uint8

const (
	suppressNever suppression = iota
	suppressOnSuccess
	suppressAlways // posted by a graceful disconnect
)

func suppressionOf(f Flags) suppression {
	if f&Suppress != 0 {
		return suppressOnSuccess
	}
	return suppressNever
}

func (s slot) suppressed(status Status) bool {
	return s.suppression == suppressAlways || s.suppression == suppressOnSuccess && status == Success
}

// A queueMode is what a work queue does with new work.
type queueMode uint8

const (
	modeReject queueMode = iota
	modePost
	modeFlush // completes it at once, as Flushed
)

// A workQueue tracks one direction of a connection. Work completes in order,
// so a ring of slots indexed by sequence number finds it again, and posters
// and the EVD's reader share no lock.
type workQueue struct {
	conn  *connection
	evd   *EVD
	index uint32 // in evd's table
	post  postFunc
	depth int
	slots []slot

	head atomic.Uint32 // next to post; written under mu
	tail atomic.Uint32 // oldest outstanding; written under evd.mu

	mu    sync.Mutex // taken after the EP's and before the EVD's
	mode  queueMode
	batch batch
}

func newWorkQueue(conn *connection, evd *EVD, depth int, mode queueMode) *workQueue {
	q := &workQueue{conn: conn, evd: evd, depth: depth, mode: mode}
	q.slots = make([]slot, 1<<bits.Len(uint(depth))) // leaves room for the drain request
	evd.mu.Lock()
	defer evd.mu.Unlock()
	evd.reaper.add(q)
	return q
}

func (q *workQueue) slot(n uint32) *slot { return &q.slots[n&uint32(len(q.slots)-1)] }

func (q *workQueue) outstanding() int { return int(q.head.Load() - q.tail.Load()) }

// retire frees slot n and the suppressed ones before it. It finds nothing
// for work that was flushed already, nor for further pieces of a failed read.
func (q *workQueue) retire(n uint32) (slot, bool) {
	tail := q.tail.Load()
	if n-tail >= q.head.Load()-tail {
		return slot{}, false
	}
	s := *q.slot(n)
	q.tail.Store(n + 1)
	return s, true
}

// submit hands the batch, which fills the next n slots, to the back end.
// It returns how many of them are outstanding, and needs q.mu.
func (q *workQueue) submit(n int) (int, error) {
	if n == 0 {
		return 0, nil
	}
	first := q.head.Load()
	q.head.Store(first + uint32(n)) // before the post: work may complete at once
	if q.mode == modeFlush {
		q.flush()
		return n, nil
	}
	accepted, err := q.post(q.batch.requests, q.batch.segments)
	if err != nil && accepted < len(q.batch.requests) {
		next := uint32(q.batch.requests[accepted].ID)
		if accepted > 0 && q.batch.requests[accepted-1].ID == q.batch.requests[accepted].ID {
			// Part of a split read is under way, and the rest never will be.
			next++
			q.conn.breakOn(RDMARead, LocalEPError)
		}
		q.head.Store(next)
		return int(next - first), err
	}
	return n, nil
}

func (q *workQueue) setMode(mode queueMode) {
	if q == nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.mode = mode; mode == modeFlush {
		q.flush()
	}
}

// flush completes all outstanding work, now that the back end will not.
// Drivers differ in what they flush, so this does not rely on them. It needs q.mu.
func (q *workQueue) flush() {
	q.evd.mu.Lock()
	defer q.evd.mu.Unlock()
	q.evd.reapAll()
	for n := q.tail.Load(); n != q.head.Load(); n++ {
		q.evd.queue(&transport.Completion{ID: workID(q.index, n), Status: transport.Flushed})
	}
}

// detach leaves the EVD, after the QP is closed. No completion remains that
// could be mistaken for one of the index's next owner.
func (q *workQueue) detach() {
	if q == nil {
		return
	}
	q.evd.mu.Lock()
	defer q.evd.mu.Unlock()
	q.evd.reapAll()
	q.evd.reaper.remove(q)
}
