package iwarp

import (
	"fmt"

	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// messageState is what a receiver keeps between frames.
type messageState struct {
	sends, reads uint32 // finished so far, from which MSNs follow

	receiving bool
	receive   workRequest
	received  uint32 // bytes of the send under way

	read     *workRequest // ours, whose response is under way
	readData uint32       // bytes of that response

	target [1]transport.Segment // of the write under way
}

// DDP checks where tagged data goes, and RDMAP where a read takes it from
// (RFC 5041 section 7.1, RFC 5040 section 7.2).
var (
	sinkFaults = map[error]wire.Fault{
		errKey: wire.FaultSinkSTag, errUnmapped: wire.FaultSinkSTag, errRights: wire.FaultRights, errWrap: wire.FaultSinkWrap, errBounds: wire.FaultSinkBounds,
	}
	sourceFaults = map[error]wire.Fault{
		errKey: wire.FaultSourceSTag, errRights: wire.FaultRights, errWrap: wire.FaultSourceWrap, errBounds: wire.FaultSourceBounds,
	}
)

// validate checks the frame's header and sets the sink of its payload, before any
// of it is placed. Its error is a [wire.Fault].
func (r *receiver) validate() error {
	switch h := &r.frame.header; h.Op {
	case wire.OpWrite:
		return r.validateWrite(h)
	case wire.OpSend, wire.OpSendSolicited:
		return r.validateSend(h)
	case wire.OpReadRequest:
		return r.validateReadRequest(h)
	case wire.OpReadResponse:
		return r.validateReadResponse(h)
	case wire.OpTerminate:
		r.onTerminate(r.controlPayload())
		return nil
	default:
		return wire.FaultInvalidate
	}
}

func (r *receiver) setSink(list []transport.Segment, offset uint32, need transport.Access) {
	r.frame.list, r.frame.offset, r.frame.need = list, offset, need
}

// controlPayload consumes a payload that is for us rather than for memory. It
// is nil for a large frame, which cannot be valid and may not all be here.
func (r *receiver) controlPayload() []byte {
	if r.frame.header.Size()+r.frame.left+r.frame.trailer >= largeFrame {
		return nil
	}
	payload := r.unread[:r.frame.left]
	r.unread, r.frame.left = r.unread[len(payload):], 0
	return payload
}

func (r *receiver) validateWrite(h *wire.Header) error {
	if h.Length == 0 {
		return nil
	}
	r.target[0] = transport.Segment{Addr: h.Offset, Length: uint32(h.Length), Key: h.STag}
	if err := r.pd.check(r.target[0], transport.RemoteWrite); err != nil {
		return sinkFaults[err]
	}
	r.setSink(r.target[:], 0, transport.RemoteWrite)
	return nil
}

func (r *receiver) validateSend(h *wire.Header) error {
	if h.MSN != r.sends+1 {
		return wire.FaultMSN
	}
	if h.Offset != uint64(r.received) {
		return wire.FaultOffset
	}
	if !r.receiving {
		if !r.receives.take(&r.receive, r.conn) {
			r.enterRNR()
			return nil
		}
		r.receiving = true
		r.leaveRNR()
	}
	if uint32(h.Length) > r.receive.Length-r.received {
		r.completeReceive(transport.LocalLength)
		return wire.FaultTooLong
	}
	r.setSink(r.receive.list, r.received, transport.LocalWrite)
	r.received += uint32(h.Length)
	return nil
}

func (r *receiver) validateReadRequest(h *wire.Header) error {
	switch {
	case h.MSN != r.reads+1:
		return wire.FaultMSN
	case h.Offset != 0:
		return wire.FaultOffset
	case h.Length != wire.ReadRequestSize || !h.Last:
		return wire.FaultMalformed
	}
	read, err := wire.ParseReadRequest(r.controlPayload())
	if err != nil {
		return err
	}
	if read.Length > 0 { // RFC 5040 section 5.2.1
		if err := r.pd.check(sourceOf(&read), transport.RemoteRead); err != nil {
			return sourceFaults[err]
		}
	}
	if !r.tx.respond(read) {
		return wire.FaultNoBuffer
	}
	r.reads++
	r.kick = true
	return nil
}

// validateReadResponse takes only the next bytes of our oldest read.
func (r *receiver) validateReadResponse(h *wire.Header) error {
	if r.read == nil {
		if r.read = r.tx.oldestRead(); r.read == nil {
			return wire.FaultOpcode
		}
	}
	var fault wire.Fault
	switch missing := r.read.Length - r.readData; {
	case h.STag != r.sinkSTag:
		fault = wire.FaultSinkSTag
	case h.Offset != uint64(r.readData) || uint32(h.Length) > missing:
		fault = wire.FaultSinkBounds
	case h.Last && uint32(h.Length) < missing:
		fault = wire.FaultMalformed
	default:
		r.setSink(r.read.list, r.readData, transport.LocalWrite)
		r.readData += uint32(h.Length)
		return nil
	}
	r.tx.failRead(transport.BadResponse)
	return fault
}

// closeFrame completes the message that a placed frame ends, if any.
func (r *receiver) closeFrame() {
	h := &r.frame.header
	if !h.Last {
		return
	}
	switch h.Op {
	case wire.OpReadResponse:
		r.tx.finishRead()
		r.read, r.readData, r.kick = nil, 0, true
	case wire.OpSend, wire.OpSendSolicited:
		r.completeReceive(transport.Success)
		r.sends++
	}
}

func (r *receiver) completeReceive(status transport.Status) {
	r.recvCQ.add(transport.Completion{ID: r.receive.ID, QP: r.number, Length: r.received, Status: status, Op: transport.OpRecv})
	r.receiving, r.received = false, 0
}

// onSinkError ends a connection whose open frame can no longer be placed.
func (r *receiver) onSinkError(err error) {
	switch h := &r.frame.header; h.Op {
	case wire.OpWrite:
		r.terminate(sinkFaults[err], h.Append(nil), fmt.Errorf("refused a write from the peer: %w: %w", sinkFaults[err], err))
		return
	case wire.OpReadResponse:
		r.tx.failRead(transport.LocalProtection)
	default:
		r.completeReceive(transport.LocalProtection)
	}
	r.terminate(wire.FaultLocal, nil, fmt.Errorf("cannot receive into a local segment: %w", err))
}

// onTerminate handles the peer's Terminate, which is never answered with another.
func (r *receiver) onTerminate(payload []byte) {
	message, err := wire.ParseTerminate(payload)
	if err == nil {
		err = message.Fault
		r.tx.failTerminatedRead(message)
	}
	r.end(endReason{kind: transport.Broken, err: fmt.Errorf("the peer terminated the connection: %w", err)})
}
