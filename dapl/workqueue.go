package dapl

import (
	"math/bits"
	"runtime"

	"github.com/kubedapl/kubedapl/dapl/internal/direct"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

func suppressionOf(f Flags) direct.Suppression {
	if f&Suppress != 0 {
		return direct.SuppressOnSuccess
	}
	return direct.SuppressNever
}

func suppressed(s direct.Slot, status Status) bool {
	return s.Suppression == direct.SuppressAlways || s.Suppression == direct.SuppressOnSuccess && status == Success
}

// A queueMode is what a work queue does with new work.
type queueMode uint8

const (
	modeReject queueMode = iota
	modePost
	modeFlush // completes it at once, as Flushed
)

// A workQueue tracks one direction of a connection. Posters and the EVD's reader share no lock.
type workQueue struct {
	direct.Queue
	conn   *connection
	evd    *EVD
	post   postFunc
	slots  []direct.Slot
	pinner runtime.Pinner // of what C reads

	mu    direct.Mutex // taken after the EP's and before the EVD's
	mode  queueMode
	batch batch
}

func newWorkQueue(conn *connection, evd *EVD, depth int, mode queueMode) *workQueue {
	q := &workQueue{Queue: direct.Queue{Depth: uint32(depth)}, conn: conn, evd: evd, mode: mode}
	q.slots = make([]direct.Slot, 1<<bits.Len(uint(depth))) // leaves room for the drain request
	evd.mu.Lock()
	defer evd.mu.Unlock()
	evd.reaper.add(q)
	return q
}

func (q *workQueue) slot(n uint32) *direct.Slot { return &q.slots[n&uint32(len(q.slots)-1)] }

func (q *workQueue) outstanding() int { return int(q.Head.Load() - q.Tail.Load()) }

// retire frees slot n and the suppressed ones before it. It finds nothing
// for work that was flushed already, nor for further pieces of a failed read.
func (q *workQueue) retire(n uint32) (direct.Slot, bool) {
	tail := q.Tail.Load()
	if n-tail >= q.Head.Load()-tail {
		return direct.Slot{}, false
	}
	s := *q.slot(n)
	q.Tail.Store(n + 1)
	return s, true
}

// submit hands the batch, which fills the next n slots, to the back end.
// It returns how many of them are outstanding, and needs q.mu.
func (q *workQueue) submit(n int) (int, error) {
	if n == 0 {
		return 0, nil
	}
	first := q.Head.Load()
	q.Head.Store(first + uint32(n)) // before the post: work may complete at once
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
		q.Head.Store(next)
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
	for n := q.Tail.Load(); n != q.Head.Load(); n++ {
		q.evd.queue(&transport.Completion{ID: workID(q.Index, n), Status: transport.Flushed})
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
	q.pinner.Unpin()
}
