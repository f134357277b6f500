package iwarp

import (
	"fmt"
	"sync"
	"syscall"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// workRequest is a posted request.
type workRequest struct {
	transport.Request
	list []transport.Segment // the slot's own storage

	// For the send queue only.
	end     uint64           // where its last byte lies in the TCP stream
	failure transport.Status // Success until it has failed
}

// A workQueue holds posted requests in storage that is allocated once.
type workQueue struct {
	ring[workRequest]
	segments int // at most, in one request
}

// resize must not shrink the queue.
func (q *workQueue) resize(depth int) {
	q.reserve(depth)
	storage := make([]transport.Segment, len(q.items)*q.segments)
	for i := range q.items {
		q.items[i].list = append(storage[i*q.segments:][:0:q.segments], q.items[i].list...)
	}
}

func (q *workQueue) post(reqs []transport.Request, segments []transport.Segment) (int, error) {
	for i := range reqs {
		if q.full() {
			return i, fmt.Errorf("queue of %d requests is full; reap completions first: %w", q.len(), syscall.ENOMEM)
		}
		w, n := q.push(), reqs[i].Segments
		*w = workRequest{Request: reqs[i], list: append(w.list[:0], segments[:n]...)}
		segments = segments[n:]
	}
	return len(reqs), nil
}

// A receiveQueue belongs to one QP, or is an SRQ.
type receiveQueue struct {
	mu     sync.Mutex
	posted workQueue
	inRNR  map[*conn]struct{} // to wake at the next post
}

func newReceiveQueue(depth, segments int) *receiveQueue {
	q := &receiveQueue{posted: workQueue{segments: segments}, inRNR: map[*conn]struct{}{}}
	q.posted.resize(depth)
	return q
}

func (*protectionDomain) NewSRQ(depth, segments int) (transport.SRQ, error) {
	return newReceiveQueue(depth, segments), nil
}

func (q *receiveQueue) PostRecv(reqs []transport.Request, segments []transport.Segment) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	n, err := q.posted.post(reqs, segments)
	if len(q.inRNR) > 0 {
		for c := range q.inRNR {
			c.socket.interrupt()
		}
		clear(q.inRNR)
	}
	return n, err
}

// take moves the oldest receive into w, or else arranges to wake c.
func (q *receiveQueue) take(w *workRequest, c *conn) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.posted.len() == 0 {
		q.inRNR[c] = struct{}{}
		return false
	}
	oldest := q.posted.pop()
	w.Request, w.list = oldest.Request, append(w.list[:0], oldest.list...)
	return true
}

func (q *receiveQueue) forget(c *conn) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.inRNR, c)
}

func (q *receiveQueue) Resize(depth int) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.posted.resize(depth)
	return nil
}

func (*receiveQueue) Close() error { return nil }
