package dapltest

import (
	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// alignment is where stock dapltest starts each segment.
const alignment = 256

func aligned(n int) int { return (n + alignment - 1) &^ (alignment - 1) }

// A buffer is one side's memory for one operation on one endpoint.
//
// The target of RDMA is one contiguous range. Any other segments lie apart, so that an adapter
// which mistakes them for one range is caught.
type buffer struct {
	op             args.Op
	initiator      bool
	offset, stride int // in the endpoint's memory
	key            uint64
}

// layOut places the buffers of one side's ops from offset onward, and returns where they end.
func layOut(ops []args.Op, server bool, offset int) (buffers []buffer, end int) {
	for _, op := range ops {
		b := buffer{op: op, initiator: op.ByServer == server, offset: aligned(offset), stride: op.Size}
		if !b.isTarget() && op.Segments > 1 {
			b.stride = aligned(op.Size + 1)
		}
		buffers, offset = append(buffers, b), b.offset+b.stride*op.Segments
	}
	return buffers, offset
}

func (b *buffer) isTarget() bool { return !b.initiator && b.op.Kind != args.SendRecv }

// isSink reports whether the operation's data arrives in this buffer.
func (b *buffer) isSink() bool { return b.initiator == (b.op.Kind == args.Read) }

// segments lists the first size bytes of each segment.
func (b *buffer) segments(memory *dapl.LMR, size int) []dapl.Segment {
	segments := make([]dapl.Segment, b.op.Segments)
	for i := range segments {
		segments[i] = memory.Segment(b.offset+i*b.stride, size)
	}
	return segments
}

func (b *buffer) segment(memory []byte, i int) []byte {
	return memory[b.offset+i*b.stride:][:b.op.Size]
}

func (b *buffer) fill(memory []byte, round byte) {
	for i := range b.op.Segments {
		pattern{subkey(b.key, i), round}.fill(b.segment(memory, i))
	}
}

func (b *buffer) check(memory []byte, round byte) error {
	for i := range b.op.Segments {
		want, got := pattern{subkey(b.key, i), round}, b.segment(memory, i)
		if wrong, first := want.compare(got); wrong > 0 {
			return causeErrorf(cause.DataMismatch, "%d of the %d bytes of segment %d are wrong: byte %d is %#02x, not %#02x; "+
				"the transfer reported success, so suspect an adapter, its driver or the memory",
				wrong, len(got), i+1, first, got[first], want.at(first))
		}
	}
	return nil
}
