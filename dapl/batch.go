package dapl

import (
	"errors"
	"fmt"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A batch is work translated for the back end. Its storage is reused.
type batch struct {
	op          operation // names the caller in errors
	pz          *PZ       // all segments must be in this PZ
	maxSegments int       // in one request or receive

	requests []transport.Request
	segments []transport.Segment
}

func newBatch(what string, pz *PZ, maxSegments int) batch {
	return batch{op: operation{pz.ia, StageTransfer, what}, pz: pz, maxSegments: maxSegments}
}

// A postFunc is one of the back end's posting methods.
type postFunc func([]transport.Request, []transport.Segment) (int, error)

func (b *batch) reset() { b.requests, b.segments = b.requests[:0], b.segments[:0] }

// add appends a zero request, for the caller to fill in place. Copying a value just after setting
// its narrow fields would stall the processor (store forwarding).
func (b *batch) add() *transport.Request {
	b.requests = append(b.requests, transport.Request{})
	return &b.requests[len(b.requests)-1]
}

// addSegments checks and appends the segments that are not empty. Checking
// here, and not in the adapter, keeps inline sends inside their regions too.
func (b *batch) addSegments(segments []Segment, written bool) (length uint32, err error) {
	if len(segments) > b.maxSegments {
		return 0, b.op.fail(InvalidParameter,
			fmt.Errorf("it has %d segments and the queue takes %d; configure more", len(segments), b.maxSegments))
	}
	var total int64
	for i, s := range segments {
		switch l := s.LMR; {
		case s.Length == 0:
			continue
		case l == nil || l.closed.Load():
			return 0, b.op.fail(PrivilegesViolation, fmt.Errorf("segment %d has no open LMR", i))
		case l.pz != b.pz:
			return 0, b.op.fail(ProtectionViolation, fmt.Errorf("the LMR of segment %d is in another PZ", i))
		case s.Offset < 0 || s.Length < 0 || s.Offset > len(l.buf)-s.Length:
			return 0, b.op.fail(InvalidParameter,
				fmt.Errorf("segment %d (%d bytes from %d) lies outside its LMR of %d", i, s.Length, s.Offset, len(l.buf)))
		case written && l.access&LocalWrite == 0:
			return 0, b.op.fail(PrivilegesViolation, fmt.Errorf("the LMR of segment %d lacks LocalWrite", i))
		}
		total += int64(s.Length)
		b.segments = append(b.segments,
			transport.Segment{Addr: s.LMR.addr + uint64(s.Offset), Length: uint32(s.Length), Key: s.LMR.local})
	}
	if limit := b.op.ia.attrs.MaxMessageSize; total > limit {
		return 0, b.op.fail(LengthError, fmt.Errorf("it has %d bytes and the device takes %d; split it", total, limit))
	}
	return uint32(total), nil
}

func (b *batch) addRecv(id uint64, r *Recv) error {
	first := len(b.segments)
	length, err := b.addSegments(r.Segments, true)
	if err == nil {
		out := b.add()
		out.ID, out.Op, out.Length, out.Segments = id, transport.OpRecv, length, uint16(len(b.segments)-first)
	}
	return err
}

func (b *batch) addRequest(id uint64, r *Request) (length uint32, err error) {
	first := len(b.segments)
	if length, err = b.addSegments(r.Segments, r.Op == RDMARead || r.Op == FetchAdd || r.Op == CompareSwap); err != nil {
		return 0, err
	}
	segments := len(b.segments) - first
	if r.Op != Send && r.Op != RDMAWrite && r.Op != RDMARead {
		if err := checkExtension(b.op, r, segments, length); err != nil {
			return 0, err
		}
	}
	out := b.add()
	out.ID, out.Op, out.Flags = id, transport.Op(r.Op), transportFlags(r.Flags)
	out.RemoteAddr, out.RemoteKey = r.Remote.Addr, r.Remote.Key
	out.Immediate, out.Operand, out.Compare = r.Immediate, r.Operand, r.Compare
	out.Length, out.Segments = length, uint16(segments)
	if r.Op == RDMARead {
		b.splitRead(b.segments[first:], b.op.ia.attrs.NativeReadSegments)
	}
	return length, nil
}

// splitRead cuts the last request into pieces that the device takes. They share
// one ID, and only the last is signalled, so the read completes once.
func (b *batch) splitRead(segments []transport.Segment, native int) {
	for ; len(segments) > native; segments = segments[native:] {
		piece := &b.requests[len(b.requests)-1]
		rest := *piece
		piece.Flags &^= transport.Signaled
		piece.Segments, piece.Length = uint16(native), 0
		for _, s := range segments[:native] {
			piece.Length += s.Length
		}

		rest.Flags &^= transport.Fence
		rest.RemoteAddr += uint64(piece.Length)
		rest.Length -= piece.Length
		rest.Segments -= piece.Segments
		b.requests = append(b.requests, rest)
	}
}

func checkExtension(op operation, r *Request, segments int, length uint32) error {
	var supported bool
	switch r.Op {
	case SendImmediate, RDMAWriteImmediate:
		supported = op.ia.attrs.Immediate
	case FetchAdd, CompareSwap:
		supported = op.ia.attrs.Atomics
		if supported && (segments != 1 || length != 8 || r.Remote.Addr%8 != 0) {
			return op.fail(InvalidParameter, errors.New("an atomic needs one segment of 8 bytes and an aligned remote address"))
		}
	default:
		return op.fail(InvalidParameter, fmt.Errorf("%v is not a request", r.Op))
	}
	if !supported {
		return op.fail(NotImplemented, fmt.Errorf("the device has no %v; see the IA's attributes", r.Op))
	}
	return nil
}

func transportFlags(f Flags) (out transport.Flags) {
	if f&Suppress == 0 {
		out |= transport.Signaled
	}
	if f&Solicited != 0 {
		out |= transport.Solicited
	}
	if f&Fence != 0 {
		out |= transport.Fence
	}
	return out
}
