package dapl

import (
	"math"

	"github.com/kubedapl/kubedapl/dapl/internal/direct"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// reapBatch is how many completions one call to the back end may return.
const reapBatch = 32

// A work request's ID is the index of its queue in the EVD's table, then its
// sequence number there. Receives of an SRQ, which may complete on any EVD,
// have sharedQueue and the index of their slot instead.
const sharedQueue = math.MaxUint32

func workID(queue, n uint32) uint64 { return uint64(queue)<<32 | uint64(n) }

// A reaper finds the owners of an EVD's completions. It needs evd.mu.
type reaper struct {
	batch    []transport.Completion
	queues   []*workQueue
	shared   []*direct.Queue // the same, where C may complete their work
	unused   []uint32
	srqUsers map[uint32]*connection // by QP number
}

func (r *reaper) add(q *workQueue) {
	if last := len(r.unused) - 1; last >= 0 {
		q.Index, r.unused = r.unused[last], r.unused[:last]
		r.queues[q.Index] = q
		return
	}
	q.Index = uint32(len(r.queues))
	r.queues, r.shared = append(r.queues, q), append(r.shared, nil)
}

func (r *reaper) remove(q *workQueue) {
	r.queues[q.Index], r.shared[q.Index] = nil, nil
	r.unused = append(r.unused, q.Index)
}

// reap turns completions into events until want are ready or the CQ is empty.
func (evd *EVD) reap(want int) error {
	_, err := evd.reapInto(nil, want)
	return err
}

// reapInto is like reap, but writes the first events directly to out. It returns
// their number. If out has any room, the ring must be empty.
func (evd *EVD) reapInto(out []Event, want int) (n int, err error) {
	for more := evd.cq != nil; more && n+evd.ring.len() < want; {
		var polled int
		polled, err = evd.cq.Poll(evd.reaper.batch)
		for i := range polled {
			if c := &evd.reaper.batch[i]; n == len(out) {
				evd.queue(c)
			} else if evd.complete(c, &out[n]) {
				n++
			}
		}
		more = err == nil && polled == reapBatch
	}
	return n, err
}

// reapAll empties the CQ for a caller other than the EVD's reader. It ignores errors, which the
// reader gets from its next poll.
func (evd *EVD) reapAll() {
	_ = evd.reap(evd.ring.len() + evd.cqDepth + reapBatch)
	evd.wake()
}

// queue adds a completion's event, if it has one, to the ring.
func (evd *EVD) queue(c *transport.Completion) {
	if !evd.complete(c, evd.ring.add()) {
		evd.ring.dropLast()
	}
}

// complete retires a completion's work. It reports whether the program gets an event for it, and
// only then sets e.
func (evd *EVD) complete(c *transport.Completion, e *Event) bool {
	r := &evd.reaper
	index, n := uint32(c.ID>>32), uint32(c.ID)
	if index == sharedQueue {
		conn := r.srqUsers[c.QP]
		if conn != nil {
			conn.report(direct.Slot{Cookie: conn.srq.release(n), Op: uint8(Receive)}, c, e)
		}
		return conn != nil
	}
	if int(index) >= len(r.queues) || r.queues[index] == nil {
		return false
	}
	q := r.queues[index]
	s, ok := q.retire(n)
	if !ok || suppressed(s, Status(c.Status)) {
		return false
	}
	q.conn.report(s, c, e)
	return true
}

func (c *connection) report(s direct.Slot, done *transport.Completion, e *Event) {
	*e = Event{}
	e.Kind, e.EP, e.Cookie, e.Op, e.Status = Completion, c.ep, s.Cookie, Op(s.Op), Status(done.Status)
	e.Received = e.Op == Receive
	switch {
	case e.Status == Success && e.Received:
		e.Op, e.Length, e.Immediate = Op(done.Op), int(done.Length), done.Immediate
	case e.Status == Success:
		e.Length = int(s.Length)
	case e.Status != Flushed:
		c.breakOn(e.Op, e.Status)
	}
}
