package iwarp

import (
	"errors"
	"fmt"

	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A cursor is how far a sender has come. A batch works on a copy, and the
// sender adopts it only as far as the socket takes the frames.
type cursor struct {
	request, response uint64 // the next of each to finish
	offset            uint32 // in the message under way
	responding        bool   // that message, or else the last, is a response
	sends, reads      uint32 // messages so far, from which MSNs follow
	emptyWriteDue     bool
}

func (at *cursor) midMessage() bool { return at.offset > 0 }

// step passes a frame of a message that has length bytes.
func (at *cursor) step(h *wire.Header, length uint32) {
	h.Length = int(min(length-at.offset, wire.MaxPayload))
	at.offset += uint32(h.Length)
	if h.Last = at.offset == length; h.Last {
		at.offset = 0
	}
}

// fill adds frames, and reports whether it stopped because no work was left, and not because the
// batch was full. Requests and responses alternate after each message, as siw cannot receive two
// tagged messages at once.
func (b *batch) fill(s *sender) (exhausted bool) {
	at := s.sent
	for b.hasRoom() {
		request, response := s.mayStart(&at), at.response != s.responses.tail
		if !at.midMessage() {
			at.responding = response && (!request || !at.responding)
		}
		switch {
		case at.emptyWriteDue && !at.midMessage():
			at.emptyWriteDue = false
			b.addFrame(emptyWrite, nil, s.crc)
		case at.responding:
			if !b.addResponse(s, &at) {
				return true
			}
		case !request || !b.addRequest(s, &at):
			return true
		}
		b.frames = append(b.frames, frameEnd{end: b.size, after: at})
	}
	return false
}

// mayStart reports whether a request is posted and need not wait for reads.
func (s *sender) mayStart(at *cursor) bool {
	if at.request == s.queue.tail {
		return false
	}
	w, reading := s.queue.at(at.request), int(at.reads-s.readsDone)
	return reading == 0 || w.Flags&transport.Fence == 0 && (w.Op != transport.OpRead || reading < s.readsOut)
}

var errNoReads = errors.New("the connection allows none; raise the endpoint's outgoing reads and the peer's incoming reads")

func (b *batch) addRequest(s *sender, at *cursor) bool {
	w := s.queue.at(at.request)
	if w.Op == transport.OpRead {
		return b.addRead(s, at, w)
	}
	h := wire.Header{Op: wire.OpSend, MSN: at.sends + 1, Offset: uint64(at.offset)}
	switch {
	case w.Op == transport.OpWrite:
		h = wire.Header{Op: wire.OpWrite, STag: w.RemoteKey, Offset: w.RemoteAddr + uint64(at.offset)}
	case w.Flags&transport.Solicited != 0:
		h.Op = wire.OpSendSolicited
	}
	from := source{list: w.list, offset: at.offset}
	at.step(&h, w.Length)
	if err := b.gatherFrame(s.pd, &h, from, s.crc); err != nil {
		return s.fail(w, transport.LocalProtection, fmt.Errorf("cannot send from a local segment: %w", err))
	}
	if h.Last {
		w.end = s.written + uint64(b.size)
		at.request++
		if w.Op == transport.OpSend {
			at.sends++
		}
	}
	return true
}

// addRead names no real sink. The receiver scatters the response itself, which
// is why a read may have several segments.
func (b *batch) addRead(s *sender, at *cursor, w *workRequest) bool {
	if s.readsOut == 0 {
		return s.fail(w, transport.LocalQP, fmt.Errorf("cannot post an RDMA read: %w", errNoReads))
	}
	at.request++
	at.reads++
	read := wire.ReadRequest{SinkSTag: s.sinkSTag, Length: w.Length, SourceSTag: w.RemoteKey, SourceOffset: w.RemoteAddr}
	var payload [wire.ReadRequestSize]byte
	b.addFrame(wire.Header{Op: wire.OpReadRequest, Last: true, MSN: at.reads}, read.Append(payload[:0]), s.crc)
	return true
}

// fail ends the connection, and reports that no frame was added.
func (s *sender) fail(w *workRequest, status transport.Status, err error) bool {
	w.failure = status
	s.terminate(wire.FaultLocal, nil, err)
	return false
}

func (b *batch) addResponse(s *sender, at *cursor) bool {
	read := s.responses.at(at.response)
	h := wire.Header{Op: wire.OpReadResponse, STag: read.SinkSTag, Offset: read.SinkOffset + uint64(at.offset)}
	list := [...]transport.Segment{sourceOf(read)}
	from := source{list: list[:], offset: at.offset, need: transport.RemoteRead, volatile: true}
	at.step(&h, read.Length)
	if err := b.gatherFrame(s.pd, &h, from, s.crc); err != nil { // closed since the request came
		s.rejectFrame(sourceFaults[err], nil)
		return false
	}
	if h.Last {
		at.response++
	}
	return true
}

func sourceOf(read *wire.ReadRequest) transport.Segment {
	return transport.Segment{Addr: read.SourceOffset, Length: read.Length, Key: read.SourceSTag}
}
