package iwarp

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A violationTarget has memory of every kind, all zeroed, and one posted receive.
type violationTarget struct {
	*endpoint
	peer *rawPeer
	data []byte // as large as each region

	memory                                                 []byte // holds the regions, with gaps between
	open, readOnly, writeOnly, closed, foreign, recvBuffer *buffer
}

func newViolationTarget(t *testing.T, crc bool, size int) *violationTarget {
	v := &violationTarget{endpoint: newEndpoint(t, crc), data: randomBytes(size), memory: make([]byte, 13*size)}
	region := func(i int) []byte { return v.memory[(2*i+1)*size:][:size] }
	v.open = v.register(region(0), allRights)
	v.readOnly = v.register(region(1), transport.LocalWrite|transport.RemoteRead)
	v.writeOnly = v.register(region(2), transport.LocalWrite|transport.RemoteWrite)
	v.closed = v.register(region(3), allRights)
	v.foreign = (&endpoint{pd: must(v.device.NewPD())}).register(region(4), allRights)
	v.recvBuffer = v.register(region(5), transport.LocalWrite)
	_ = v.closed.mr.Close()
	v.recv(1, v.recvBuffer.all())
	v.peer = connectRaw(v.endpoint)
	return v
}

func (v *violationTarget) writeFrame(s transport.Segment) []byte {
	return v.peer.frame(writeTo(s), v.data)
}
func (v *violationTarget) readFrame(s transport.Segment) []byte { return v.peer.frame(readOf(1, s)) }

// altered changes a byte of a frame, and gives it the CRC that then fits.
func (v *violationTarget) altered(frame []byte, at int, to byte) []byte {
	frame[at] = to
	body := frame[:wire.FrameSize(frame)-wire.TrailerSize(0)]
	sum := wire.Checksum{Enabled: v.peer.crc}
	sum.Add(body)
	return sum.AppendTrailer(body, 0)
}

// response answers a read of v.open wrongly.
func (v *violationTarget) response(corrupt func(h *wire.Header) []byte) []byte {
	v.read(2, transport.Segment{Key: 9}, v.open.all())
	_, payload := v.peer.skipTo(wire.OpReadRequest)
	read := must(wire.ParseReadRequest(payload))
	h := wire.Header{Op: wire.OpReadResponse, Last: true, STag: read.SinkSTag, Offset: read.SinkOffset}
	data := corrupt(&h)
	return v.peer.frame(h, data)
}

func shifted(s transport.Segment, by int) transport.Segment {
	s.Addr += uint64(by)
	return s
}

func rekeyed(s transport.Segment) transport.Segment {
	s.Key ^= 1 << 31 // the same slot of the table
	return s
}

func wrapping(s transport.Segment) transport.Segment {
	s.Addr = math.MaxUint64 - 1
	return s
}

var violations = map[string]struct {
	want  wire.Fault
	frame func(v *violationTarget) []byte
}{
	"WriteWithWrongSTag":     {wire.FaultSinkSTag, func(v *violationTarget) []byte { return v.writeFrame(rekeyed(v.open.all())) }},
	"WriteToClosedRegion":    {wire.FaultSinkSTag, func(v *violationTarget) []byte { return v.writeFrame(v.closed.all()) }},
	"WriteToOtherDomain":     {wire.FaultSinkSTag, func(v *violationTarget) []byte { return v.writeFrame(v.foreign.all()) }},
	"WriteBeforeRegionStart": {wire.FaultSinkBounds, func(v *violationTarget) []byte { return v.writeFrame(shifted(v.open.all(), -1)) }},
	"WritePastRegionEnd":     {wire.FaultSinkBounds, func(v *violationTarget) []byte { return v.writeFrame(shifted(v.open.all(), 1)) }},
	"WriteThatWraps":         {wire.FaultSinkWrap, func(v *violationTarget) []byte { return v.writeFrame(wrapping(v.open.all())) }},
	"WriteWithoutRight":      {wire.FaultRights, func(v *violationTarget) []byte { return v.writeFrame(v.readOnly.all()) }},

	"ReadWithWrongSTag":     {wire.FaultSourceSTag, func(v *violationTarget) []byte { return v.readFrame(rekeyed(v.open.all())) }},
	"ReadOfClosedRegion":    {wire.FaultSourceSTag, func(v *violationTarget) []byte { return v.readFrame(v.closed.all()) }},
	"ReadOfOtherDomain":     {wire.FaultSourceSTag, func(v *violationTarget) []byte { return v.readFrame(v.foreign.all()) }},
	"ReadBeforeRegionStart": {wire.FaultSourceBounds, func(v *violationTarget) []byte { return v.readFrame(shifted(v.open.all(), -1)) }},
	"ReadPastRegionEnd":     {wire.FaultSourceBounds, func(v *violationTarget) []byte { return v.readFrame(shifted(v.open.all(), 1)) }},
	"ReadThatWraps":         {wire.FaultSourceWrap, func(v *violationTarget) []byte { return v.readFrame(wrapping(v.open.all())) }},
	"ReadWithoutRight":      {wire.FaultRights, func(v *violationTarget) []byte { return v.readFrame(v.writeOnly.all()) }},
	"ReadOutOfSequence":     {wire.FaultMSN, func(v *violationTarget) []byte { return v.peer.frame(readOf(2, v.open.all())) }},
	"ReadOfWrongLength": {wire.FaultMalformed, func(v *violationTarget) []byte {
		h, _ := readOf(1, v.open.all())
		return v.peer.frame(h, v.data)
	}},

	"SendOutOfSequence":     {wire.FaultMSN, func(v *violationTarget) []byte { return v.peer.frame(sendNumber(2), v.data) }},
	"SendLongerThanReceive": {wire.FaultTooLong, func(v *violationTarget) []byte { return v.peer.frame(sendNumber(1), append(v.data, 1)) }},
	"SendAtWrongOffset":     {wire.FaultOffset, func(v *violationTarget) []byte { return v.altered(v.peer.frame(sendNumber(1), v.data), 19, 8) }},
	"SendOnWrongQueue":      {wire.FaultQueue, func(v *violationTarget) []byte { return v.altered(v.peer.frame(sendNumber(1), v.data), 11, 3) }},
	"SendWithInvalidate":    {wire.FaultInvalidate, func(v *violationTarget) []byte { return v.altered(v.peer.frame(sendNumber(1), v.data), 3, 0x44) }},

	"ResponseToNoRead": {wire.FaultOpcode, func(v *violationTarget) []byte { return v.altered(v.writeFrame(v.open.all()), 3, 0x42) }},
	"ResponseWithWrongSTag": {wire.FaultSinkSTag, func(v *violationTarget) []byte {
		return v.response(func(h *wire.Header) []byte { h.STag = v.open.key; return v.data })
	}},
	"ResponseAtWrongOffset": {wire.FaultSinkBounds, func(v *violationTarget) []byte {
		return v.response(func(h *wire.Header) []byte { h.Offset++; return v.data[1:] })
	}},
	"ResponseTooLong": {wire.FaultSinkBounds, func(v *violationTarget) []byte {
		return v.response(func(*wire.Header) []byte { return append(v.data, 1) })
	}},
	"ResponseTooShort": {wire.FaultMalformed, func(v *violationTarget) []byte {
		return v.response(func(*wire.Header) []byte { return v.data[1:] })
	}},

	"UnknownOpcode":           {wire.FaultOpcode, func(v *violationTarget) []byte { return v.altered(v.peer.frame(sendNumber(1), v.data), 3, 0x4f) }},
	"WrongRDMAPVersion":       {wire.FaultRDMAPVersion, func(v *violationTarget) []byte { return v.altered(v.writeFrame(v.open.all()), 3, 0x80) }},
	"WrongTaggedDDPVersion":   {wire.FaultTaggedVersion, func(v *violationTarget) []byte { return v.altered(v.writeFrame(v.open.all()), 2, 0xc2) }},
	"WrongUntaggedDDPVersion": {wire.FaultUntaggedVersion, func(v *violationTarget) []byte { return v.altered(v.peer.frame(sendNumber(1), v.data), 2, 0x42) }},
	"FrameShorterThanHeader":  {wire.FaultMalformed, func(v *violationTarget) []byte { return v.altered(v.peer.frame(sendNumber(1), nil), 1, 10) }},
}

// expectRefusal follows a bad frame with a good one, which must have no effect.
func (v *violationTarget) expectRefusal(frame []byte, want wire.Fault) {
	v.t.Helper()
	must(v.peer.Write(slices.Concat(frame, v.writeFrame(v.open.all()))))
	v.peer.expectTerminate(want)
	if event := v.expectEvent(transport.Broken); !errors.Is(event.Err, want) {
		v.t.Errorf("the event's cause is %v, want %v", event.Err, want)
	}
	if !bytes.Equal(v.memory, make([]byte, len(v.memory))) {
		v.t.Error("memory was touched")
	}
	for c, ok := v.poll(); ok; c, ok = v.poll() {
		if c.Status == transport.Success {
			v.t.Errorf("got completion %+v", c)
		}
	}
}

// Large frames take another path into memory than small ones.
var violationSizes = []int{64, 40_000}

func TestViolationTerminates(t *testing.T) {
	for name, c := range violations {
		t.Run(name, func(t *testing.T) {
			for _, size := range violationSizes {
				for _, crc := range []bool{false, true} {
					v := newViolationTarget(t, crc, size)
					v.expectRefusal(c.frame(v), c.want)
				}
			}
		})
	}
}

func TestWrongCRCTerminates(t *testing.T) {
	for _, size := range violationSizes {
		for _, frame := range []func(*violationTarget) []byte{
			func(v *violationTarget) []byte { return v.writeFrame(v.open.all()) },
			func(v *violationTarget) []byte { return v.peer.frame(sendNumber(1), v.data) },
			func(v *violationTarget) []byte { return v.response(func(*wire.Header) []byte { return v.data }) },
		} {
			v := newViolationTarget(t, true, size)
			damaged := frame(v)
			damaged[size] ^= 1
			v.expectRefusal(damaged, wire.FaultCRC)
		}
	}
}

func TestReadsBeyondAgreedDepthTerminate(t *testing.T) {
	v := newViolationTarget(t, false, 64)
	huge := v.zeroBuffer(256 << 20) // so that no response can finish
	var frames []byte
	for msn := range uint32(siwRequest.ORD) + 1 {
		frames = append(frames, v.peer.frame(readOf(msn+1, huge.all()))...)
	}
	v.expectRefusal(frames, wire.FaultNoBuffer)
}

func TestRefusedReadFailsAtTheReader(t *testing.T) {
	client, server := newPair(t, false)
	client.read(1, rekeyed(server.zeroBuffer(8).all()), client.zeroBuffer(8).all())
	client.expect(1, transport.RemoteAccess)
	if event := client.expectEvent(transport.Broken); !errors.Is(event.Err, wire.FaultSourceSTag) {
		t.Errorf("the event's cause is %v", event.Err)
	}
}
