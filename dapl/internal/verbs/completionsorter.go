package verbs

import (
	"math/bits"
	"sync"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A completionSorter puts one CQ's completions back into posting order. siw completes
// a send or write as soon as it has left, ahead of earlier reads, so a program
// would assume that those have finished too. Fencing instead could deadlock, as siw
// answers no read while it waits at a fence.
type completionSorter struct {
	mu    sync.Mutex
	logs  map[uint32]*sendLog    // by QP number
	ready []transport.Completion // in order, waiting for room in a Poll
}

// A sendLog is one QP's outstanding requests. The driver knows them by sequence number.
type sendLog struct {
	entries    []logEntry // a ring
	tail, head uint64
	// One past the latest completion, and past that of a read. Reads complete
	// in order, and so does everything else.
	seen, seenReads uint64
	renumbered      []transport.Request
}

type logEntry struct {
	id                   uint64
	read, signaled, done bool
	status               transport.Status
}

func (l *sendLog) entry(n uint64) *logEntry { return &l.entries[n&uint64(len(l.entries)-1)] }

func (s *completionSorter) add(qp uint32, depth int) *sendLog {
	log := &sendLog{entries: make([]logEntry, 1<<bits.Len(uint(depth)))}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logs[qp] = log
	return log
}

func (s *completionSorter) remove(qp uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.logs, qp)
}

// record notes reqs, and returns what to post in their place.
func (s *completionSorter) record(log *sendLog, reqs []transport.Request) []transport.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	log.renumbered = append(log.renumbered[:0], reqs...)
	for i := range log.renumbered {
		r := &log.renumbered[i]
		*log.entry(log.head) = logEntry{id: r.ID, read: r.Op == transport.OpRead, signaled: r.Flags&transport.Signaled != 0}
		r.ID = log.head
		log.head++
		if r.Op != transport.OpRead {
			continue
		}
		r.Flags &^= transport.Fence // needless between reads, and fatal to siw
		if i+1 == len(reqs) || reqs[i+1].Op != transport.OpRead {
			r.Flags |= transport.Signaled // nothing else would show that it has finished
		}
	}
	return log.renumbered
}

// forget removes the last n requests, which the driver refused.
func (s *completionSorter) forget(log *sendLog, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	log.head -= uint64(n)
}

// poll fills out from what the driver's poll yields.
func (s *completionSorter) poll(out []transport.Completion, driver func([]transport.Completion) (int, error)) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	for more := true; more && len(s.ready) < len(out); {
		var n int
		n, err = driver(out)
		for _, c := range out[:n] {
			s.sort(c)
		}
		more = n == len(out)
	}
	n := copy(out, s.ready)
	s.ready = s.ready[:copy(s.ready, s.ready[n:])]
	return n, err
}

// sort takes one completion, and releases all that no longer wait for a read.
func (s *completionSorter) sort(c transport.Completion) {
	if c.Op == transport.OpRecv {
		s.ready = append(s.ready, c)
		return
	}
	log := s.logs[c.QP]
	if log == nil || c.ID < log.tail || c.ID >= log.head {
		return
	}
	e := log.entry(c.ID)
	e.done, e.status = true, c.Status
	log.seen = max(log.seen, c.ID+1)
	if e.read {
		log.seenReads = max(log.seenReads, c.ID+1)
	}

	for ; log.tail < log.seen; log.tail++ {
		switch e := log.entry(log.tail); {
		case e.done && (e.signaled || e.status != transport.Success):
			s.ready = append(s.ready, transport.Completion{ID: e.id, QP: c.QP, Status: e.status})
		case e.read && log.tail >= log.seenReads:
			return
		}
	}
}
