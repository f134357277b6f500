package iwarp

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A fakeStream returns fixed input, and accepts output, a few bytes at a time.
type fakeStream struct {
	in, out []byte
	piece   int
}

func (s *fakeStream) read(first, second []byte) (int, error) {
	if len(s.in) == 0 {
		return 0, io.EOF
	}
	piece := s.in[:min(s.piece, len(s.in))]
	n := copy(first, piece)
	n += copy(second, piece[n:])
	s.in = s.in[n:]
	return n, nil
}

func (s *fakeStream) write(pieces [][]byte) (int, error) {
	all := slices.Concat(pieces...)
	n := min(s.piece, len(all))
	s.out = append(s.out, all[:n]...)
	return n, nil
}

func (*fakeStream) unsent() int          { return 0 }
func (*fakeStream) peerClosed() bool     { return false }
func (*fakeStream) suppressWakeups(bool) {}
func (*fakeStream) interrupt()           {}

// The regions of a fuzzed endpoint have fixed keys and addresses, for seeds to name.
const (
	fuzzSize   = 3 * largeFrame
	fuzzSink   = 0x51
	secretByte = 0xa5
)

var (
	fuzzWritable   = transport.Segment{Addr: 0x10000, Length: fuzzSize, Key: 1}
	fuzzReadable   = transport.Segment{Addr: 0x20000, Length: fuzzSize, Key: 2}
	fuzzRecvBuffer = transport.Segment{Addr: 0x30000, Length: fuzzSize, Key: 3}
	fuzzReadSink   = transport.Segment{Addr: 0x40000, Length: fuzzSize, Key: 4}
	fuzzPrivate    = transport.Segment{Addr: 0x50000, Length: fuzzSize, Key: 5}
)

// An outcome is all that a stream did to an endpoint.
type outcome struct {
	memory      []byte
	completions []transport.Completion
	kind        transport.ConnKind
}

// runStream gives a stream to an endpoint that has receives posted and a read in flight.
func runStream(t *testing.T, d *device, in []byte, piece int, crc bool) outcome {
	e := (&endpoint{t: t, device: d, pd: must(d.NewPD())}).sibling(nil)
	defer e.qp.Close()
	const gap = 64
	memory := bytes.Repeat([]byte{secretByte}, 5*(fuzzSize+gap)+gap)
	regionAt := func(s transport.Segment) []byte { return memory[gap+int(s.Key-1)*(fuzzSize+gap):][:fuzzSize] }
	for s, access := range map[transport.Segment]transport.Access{
		fuzzWritable: transport.RemoteWrite, fuzzReadable: transport.RemoteRead,
		fuzzRecvBuffer: transport.LocalWrite, fuzzReadSink: transport.LocalWrite, fuzzPrivate: transport.LocalWrite,
	} {
		pd := e.pd.(*protectionDomain)
		pd.table.Load().slot(s.Key).Store(&region{pd: pd, buf: regionAt(s), base: s.Addr, key: s.Key, access: access})
	}
	clear(regionAt(fuzzReadable))

	s := &fakeStream{in: in, piece: piece}
	c := newConn(e.qp.(*queuePair), s, connParams{crc: crc, readsIn: len(in) / wire.ReadRequestSize, readsOut: 1}) // never too many reads
	c.sinkSTag, c.tx.gotFirstFrame, c.tx.maySend = fuzzSink, true, true
	c.setConn(c)
	half := fuzzRecvBuffer
	half.Length /= 2
	e.recv(1, shifted(half, fuzzSize/2), half)
	e.recv(2, half)
	e.read(3, fuzzReadable, fuzzReadSink)
	for more := true; more; {
		more = c.tx.resume()
	}
	c.rx.drain()
	if !c.ended() && !c.rx.inRNR {
		t.Fatal("the receiver stopped before the end of the stream")
	}
	_ = e.qp.Close()

	result := outcome{memory: bytes.Clone(memory), kind: c.endReason.Load().kind}
	for c, ok := e.poll(); ok; c, ok = e.poll() {
		c.QP = 0
		result.completions = append(result.completions, c)
	}
	if bytes.Count(regionAt(fuzzReadable), []byte{0}) != fuzzSize {
		t.Error("a read-only region was written")
	}
	for _, s := range []transport.Segment{fuzzWritable, fuzzReadable, fuzzRecvBuffer, fuzzReadSink} {
		copy(regionAt(s), regionAt(fuzzPrivate))
	}
	if bytes.Count(memory, []byte{secretByte}) != len(memory) {
		t.Error("memory outside the granted regions was written")
	}
	for out := slices.Concat(s.out, c.tx.rest); len(out) > 0; out = out[wire.FrameSize(out):] {
		h := must(wire.ParseHeader(out))
		if h.Op == wire.OpReadResponse && bytes.Count(out[h.Size():][:h.Length], []byte{0}) != h.Length {
			t.Error("memory outside the readable region was sent")
		}
	}
	return result
}

// FuzzReceive checks that no stream reaches memory it was not granted, and that
// how a stream is split changes nothing.
func FuzzReceive(f *testing.F) {
	for _, crc := range []bool{false, true} {
		p := &rawPeer{crc: crc}
		for _, size := range []int{5, largeFrame + 100} {
			data := randomBytes(size)
			f.Add(slices.Concat(p.frame(writeTo(fuzzWritable), data), p.frame(readOf(1, fuzzReadable))), uint16(7), crc)
			f.Add(slices.Concat(p.frame(wire.Header{Op: wire.OpSend, MSN: 1}, data),
				p.frame(wire.Header{Op: wire.OpSend, MSN: 1, Offset: uint64(size), Last: true}, data[:3]),
				p.frame(sendNumber(2), nil), p.frame(sendNumber(3), nil)), uint16(30), crc)
			f.Add(p.frame(wire.Header{Op: wire.OpReadResponse, STag: fuzzSink}, data), uint16(500), crc)
		}
		f.Add(p.frame(wire.Header{Op: wire.OpReadResponse, STag: fuzzSink, Last: true}, randomBytes(fuzzSize)), uint16(100), crc)
		terminate := wire.Terminate{Fault: wire.FaultRights, BadFrame: p.frame(readOf(1, fuzzPrivate))}
		f.Add(p.frame(wire.Header{Op: wire.OpTerminate, MSN: 1, Last: true}, terminate.Append(nil)), uint16(0), crc)
		f.Add(p.frame(writeTo(fuzzPrivate), randomBytes(9)), uint16(3), crc)
	}
	d := newEndpoint(f, false, noRNRTimeout).device
	f.Fuzz(func(t *testing.T, in []byte, piece uint16, crc bool) {
		whole, split := runStream(t, d, in, 1<<20, crc), runStream(t, d, in, 1+int(piece), crc)
		if whole.kind != split.kind || !slices.Equal(whole.completions, split.completions) || !bytes.Equal(whole.memory, split.memory) {
			t.Errorf("whole, the stream ended as %d with %+v; split, as %d with %+v, or in other memory",
				whole.kind, whole.completions, split.kind, split.completions)
		}
	})
}
