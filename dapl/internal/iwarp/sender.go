package iwarp

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// maxBatchesPerCall is how many batches one caller writes before it hands over.
const maxBatchesPerCall = 8

// A sender turns posted work and the peer's reads into frames.
type sender struct {
	*conn
	writerWakeup chan struct{} // wakes writeLoop
	backlogged   atomic.Bool   // writeLoop has work; changes under mu

	mu         sync.Mutex
	queue      workQueue
	responses  ring[wire.ReadRequest] // the peer's reads; sent.response is its head
	sent       cursor
	readsDone  uint32 // of those sent
	nextRead   uint64 // in queue; every read before it has its data
	written    uint64 // bytes that the socket has taken
	rest       []byte // of a frame that it took in part
	restBuffer *frameBuffer
	err        error // of the socket; the reader acts on it once it has read everything

	maySend, gotFirstFrame bool // see startMode
	emptyWriteTimer        *time.Timer
	emptyWriteDelay        time.Duration
}

func (s *sender) init(c *conn) {
	s.conn = c
	s.writerWakeup = make(chan struct{}, 1)
	s.queue.segments = c.config.SendSegments
	s.queue.resize(c.config.SendDepth)
	s.responses.reserve(c.readsIn)
}

func (s *sender) post(reqs []transport.Request, segments []transport.Segment) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended() {
		return len(reqs), nil
	}
	n, err := s.queue.post(reqs, segments)
	s.flush()
	return n, err
}

// flush sends from the caller's goroutine, unless the socket is known to be full.
func (s *sender) flush() {
	if !s.backlogged.Load() && s.advance() {
		s.backlogged.Store(true)
		if !s.ownership.held.Load() {
			signal(s.writerWakeup)
		}
	}
}

// wakeWriter wakes writeLoop for work that was left to the polling owner.
func (s *sender) wakeWriter() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.backlogged.Load() && !s.ended() {
		signal(s.writerWakeup)
	}
}

// resume goes on where flush stopped, and reports whether work remains.
func (s *sender) resume() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	more := s.advance()
	s.backlogged.Store(more)
	return more
}

// progress lets a polling caller do the work of writeLoop.
func (s *sender) progress() {
	if s.backlogged.Load() && s.mu.TryLock() {
		s.backlogged.Store(s.advance())
		s.mu.Unlock()
	}
}

// advance writes and completes what it can. It reports whether it should be
// called again when the socket is writable.
func (s *sender) advance() bool {
	if s.ended() || !s.maySend || s.err != nil {
		return false
	}
	more := true
	if s.writeRest() {
		b := batches.get()
		if err := touch(func() { more = s.writeBatches(b) }); err != nil || errors.Is(s.err, syscall.EFAULT) {
			b.reset()
			s.onUnmapped()
		}
		batches.put(b)
	}
	untransmitted := s.retire()
	return s.err == nil && (more || untransmitted)
}

// writeBatches reports whether work remains.
func (s *sender) writeBatches(b *batch) bool {
	for range maxBatchesPerCall {
		exhausted := b.fill(s)
		if whole := s.writeBatch(b); !whole || exhausted {
			return !whole
		}
	}
	return true
}

// onUnmapped breaks the connection. The stream may stand inside a frame, so no Terminate can follow.
func (s *sender) onUnmapped() {
	s.rest, s.err = nil, errUnmapped
	s.end(endReason{kind: transport.Broken, err: fmt.Errorf("cannot send from a local segment: %w", errUnmapped)})
}

func (s *sender) write(pieces [][]byte) int {
	n, err := s.socket.write(pieces)
	s.written += uint64(n)
	s.err = err
	s.scheduleEmptyWrite()
	return n
}

// writeBatch empties b, and reports whether the socket took all of it. Frames
// that it did not begin are made again later. The rest of one that it began is
// copied, so that the stream stays whole even if the memory is deregistered.
func (s *sender) writeBatch(b *batch) bool {
	defer b.reset()
	if b.size == 0 {
		return true
	}
	n := s.write(b.pieces)
	if n == 0 {
		return false
	}
	last := b.frameAt(n - 1)
	s.sent = last.after
	s.responses.head = s.sent.response
	if n < last.end {
		s.restBuffer = frameBuffers.get()
		s.rest = b.appendRange(s.restBuffer[:0], n, last.end)
	}
	return n == b.size
}

// writeRest reports whether the stream is now between frames.
func (s *sender) writeRest() bool {
	if s.restBuffer == nil {
		return true
	}
	b := batches.get()
	b.pieces = append(b.pieces, s.rest)
	s.rest = s.rest[s.write(b.pieces):]
	b.reset()
	batches.put(b)
	if len(s.rest) > 0 {
		return false
	}
	frameBuffers.put(s.restBuffer)
	s.rest, s.restBuffer = nil, nil
	return true
}

// respond queues the answer to a read, if the peer is within its depth.
func (s *sender) respond(read wire.ReadRequest) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.responses.len() >= s.readsIn {
		return false
	}
	*s.responses.push() = read
	return true
}

// kick sends what the receiver has made ready.
func (s *sender) kick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flush()
}

func (s *sender) socketError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}
