package iwarp

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

const (
	// A frame is large from this size: worth a system call of its own.
	largeFrame = 4 << 10
	// readSize is how much to read when no large frame is under way.
	readSize = 16 << 10
	// readAhead is how far to read past a large frame: enough for the short
	// one that ends a 64 KiB message, and for the next header.
	readAhead = 1 << 10
	// maxReadsPerPoll is how many reads one Poll may make on a connection.
	maxReadsPerPoll = 8
)

type frameBuffer [wire.MaxFrameSize + readSize]byte

var frameBuffers = make(freeList[frameBuffer], 64)

// A receiver turns the stream into placed bytes. Small frames, and all that
// have a CRC to check, pass through its buffer; others go straight into place.
type receiver struct {
	*conn

	mu     sync.Mutex
	buffer *frameBuffer // borrowed while it holds anything
	unread []byte       // in buffer

	frame struct {
		open    bool
		header  wire.Header
		left    int // of its payload
		trailer int
		list    []transport.Segment // where the payload goes
		offset  uint32              // in list
		need    transport.Access
	}
	messageState
	rnrState

	gotFirstFrame bool
	kick          bool          // the sender has something new to do
	barrier       atomic.Uint32 // see place
}

func (r *receiver) init(c *conn) {
	r.conn = c
	r.receive.list = make([]transport.Segment, 0, maxSegments)
}

// drain receives until the socket is empty or a send must wait.
func (r *receiver) drain() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for more := true; more; {
		more = r.consume() && r.fill() > 0
	}
	r.releaseBuffer()
}

// progress lets a polling caller do the work of readLoop.
func (r *receiver) progress() {
	if !r.mu.TryLock() {
		return
	}
	defer r.mu.Unlock()
	for reads := 0; r.consume() && reads < maxReadsPerPoll; reads++ {
		if reads > 0 && !r.midFrame() || r.fill() == 0 {
			break
		}
	}
	r.releaseBuffer()
}

func (r *receiver) midFrame() bool { return r.frame.open || len(r.unread) > 0 }

func (r *receiver) releaseBuffer() {
	if r.buffer != nil && len(r.unread) == 0 {
		frameBuffers.put(r.buffer)
		r.buffer, r.unread = nil, nil
	}
}

// consume acts on the buffered bytes, and reports whether it wants more.
func (r *receiver) consume() bool {
	for !r.ended() && (r.frame.open || r.openFrame()) && r.place() && len(r.unread) >= r.frame.trailer {
		r.unread, r.frame.open = r.unread[r.frame.trailer:], false
		r.closeFrame()
	}
	if r.kick {
		r.kick = false
		r.tx.kick()
	}
	return !r.ended() && !r.inRNR
}

// openFrame validates the next frame once enough of it is here.
func (r *receiver) openFrame() bool {
	if len(r.unread) < wire.LengthSize {
		return false
	}
	size := wire.FrameSize(r.unread)
	if len(r.unread) < size && (r.crc || size < largeFrame || len(r.unread) < wire.MaxHeaderSize) {
		return false
	}
	frame := r.unread[:min(size, len(r.unread))]
	if r.crc && !wire.ValidCRC(frame) {
		r.rejectFrame(wire.FaultCRC, nil)
		return false
	}
	if !r.gotFirstFrame {
		r.gotFirstFrame = true
		r.tx.onFirstFrame()
	}
	f := &r.frame
	var err error
	if f.header, err = wire.ParseHeader(frame); err == nil {
		f.left, f.trailer = f.header.Length, wire.TrailerSize(f.header.Length)
		r.unread = r.unread[f.header.Size():]
		err = r.validate()
		if r.inRNR {
			r.unread = frame[:len(r.unread)+f.header.Size()]
			return false
		}
	}
	if err != nil {
		fault, _ := errors.AsType[wire.Fault](err)
		r.rejectFrame(fault, frame)
	}
	f.open = !r.ended()
	return f.open
}

// onReadError ends a connection that has nothing more to read. A reset is a
// disconnect too: it is how a peer's kernel closes when data was left unread.
func (r *receiver) onReadError(err error) {
	if errors.Is(err, io.EOF) {
		err = cmp.Or(r.tx.socketError(), err) // the kernel returns a socket's error to only one call
	}
	switch {
	case !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) && !errors.Is(err, syscall.EPIPE):
		r.end(endReason{kind: transport.Broken, err: fmt.Errorf("lost the peer; check its node and the network between: %w", err)})
	case r.midFrame():
		r.end(endReason{kind: transport.Broken, err: fmt.Errorf("the peer died or the stream was cut inside a frame: %w", io.ErrUnexpectedEOF)})
	default:
		r.end(endReason{kind: transport.Disconnected})
	}
}

// stop gives back what the receiver has borrowed.
func (r *receiver) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unread = nil
	r.releaseBuffer()
	r.leaveRNR()
	r.receives.forget(r.conn)
	if r.receiving && r.config.SRQ != nil {
		r.completeReceive(transport.Flushed)
	}
}
