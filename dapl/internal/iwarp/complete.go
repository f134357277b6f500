package iwarp

import (
	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// retire completes finished work in posting order. It reports whether the next
// request waits only for its bytes to leave.
//
// Writing to the socket is not enough: if the process exits while the peer is
// sending, the kernel resets the connection and drops what it has not sent.
func (s *sender) retire() (untransmitted bool) {
	var transmitted uint64
	for asked := false; s.queue.head != s.sent.request; s.queue.pop() {
		w := s.queue.at(s.queue.head)
		switch {
		case w.Op == transport.OpRead:
			if s.queue.head >= s.nextRead {
				return false
			}
		case w.Flags&transport.Signaled == 0:
			continue // unsignalled: its memory is free, and it has no completion
		default:
			if !asked {
				transmitted, asked = s.written-min(uint64(s.socket.unsent()), s.written), true
			}
			if w.end > transmitted {
				return true
			}
		}
		if w.Flags&transport.Signaled != 0 {
			s.complete(w, transport.Success)
		}
	}
	return false
}

func (s *sender) complete(w *workRequest, status transport.Status) {
	s.sendCQ.add(transport.Completion{ID: w.ID, QP: s.number, Status: status})
}

// oldestRead is the read that the next response answers, or nil. It stays in
// place until finishRead.
func (s *sender) oldestRead() *workRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.nextRead = max(s.nextRead, s.queue.head); s.nextRead < s.sent.request; s.nextRead++ {
		if w := s.queue.at(s.nextRead); w.Op == transport.OpRead {
			return w
		}
	}
	return nil
}

func (s *sender) finishRead() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nextRead++
	s.readsDone++
	s.retire()
}

// failRead gives the oldest read, if there is one, the status it will end with.
func (s *sender) failRead(status transport.Status) {
	if w := s.oldestRead(); w != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		w.failure = status
	}
}

// stop completes what has succeeded or failed. To keep the order, it flushes
// whatever is still open ahead of a failure.
func (s *sender) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopEmptyWrites()
	s.retire()
	for i := s.queue.head; i != s.queue.tail; i++ {
		if failed := s.queue.at(i); failed.failure != transport.Success {
			for s.queue.head != i {
				s.complete(s.queue.pop(), transport.Flushed)
			}
			s.complete(failed, failed.failure)
			return
		}
	}
}

// failTerminatedRead fails the read that the peer's Terminate is about, if it is about one.
// Sends and writes complete as they leave, so only the connection event reports their failure.
func (s *sender) failTerminatedRead(message wire.Terminate) {
	status := transport.RemoteResponder
	if message.Fault.Protection() {
		status = transport.RemoteAccess
	}
	badFrame, err := wire.ParseHeader(message.BadFrame)
	if err != nil {
		if message.Fault == wire.FaultSourceSTag { // the region was closed during the response
			s.failRead(status)
		}
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	msn := s.readsDone
	for i := max(s.nextRead, s.queue.head); badFrame.Op == wire.OpReadRequest && i < s.sent.request; i++ {
		if w := s.queue.at(i); w.Op == transport.OpRead {
			if msn++; msn == badFrame.MSN {
				w.failure = status
			}
		}
	}
}
