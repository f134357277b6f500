package wire

import (
	"encoding/binary"
	"fmt"
)

// A Fault is the reason in a Terminate message: a layer and an error type of
// four bits each, then a code (RFC 5040 section 4.8).
type Fault uint16

// Faults of RDMAP (RFC 5040 section 4.8), DDP (RFC 5041 section 7.2) and MPA
// (RFC 5044 section 8).
const (
	FaultLocal Fault = 0x0000

	FaultSourceSTag   Fault = 0x0100
	FaultSourceBounds Fault = 0x0101
	FaultRights       Fault = 0x0102
	FaultSourceWrap   Fault = 0x0104
	FaultInvalidate   Fault = 0x0109

	FaultRDMAPVersion Fault = 0x0205
	FaultOpcode       Fault = 0x0206
	FaultMalformed    Fault = 0x0207 // "catastrophic error, localized to RDMAP stream"

	FaultSinkSTag      Fault = 0x1100
	FaultSinkBounds    Fault = 0x1101
	FaultSinkWrap      Fault = 0x1103
	FaultTaggedVersion Fault = 0x1104

	FaultQueue           Fault = 0x1201
	FaultNoBuffer        Fault = 0x1202
	FaultMSN             Fault = 0x1203
	FaultOffset          Fault = 0x1204
	FaultTooLong         Fault = 0x1205
	FaultUntaggedVersion Fault = 0x1206

	FaultCRC Fault = 0x2002
)

var faultText = map[Fault]string{
	FaultLocal:           "local failure",
	FaultSourceSTag:      "RDMA read with an unknown remote key",
	FaultSourceBounds:    "RDMA read outside the region",
	FaultRights:          "the region does not allow this remote access",
	FaultSourceWrap:      "RDMA read wraps around the address space",
	FaultInvalidate:      "keys cannot be invalidated remotely",
	FaultRDMAPVersion:    "unknown RDMAP version",
	FaultOpcode:          "unexpected RDMAP opcode",
	FaultMalformed:       "message of the wrong length",
	FaultSinkSTag:        "data for an unknown remote key",
	FaultSinkBounds:      "data outside the region",
	FaultSinkWrap:        "data wraps around the address space",
	FaultTaggedVersion:   "unknown DDP version",
	FaultQueue:           "wrong DDP queue number",
	FaultNoBuffer:        "no receive was posted, or too many RDMA reads were in flight",
	FaultMSN:             "message out of sequence",
	FaultOffset:          "segment out of sequence",
	FaultTooLong:         "message longer than the posted receive",
	FaultUntaggedVersion: "unknown DDP version",
	FaultCRC:             "wrong CRC, so the path corrupts data",
}

func (f Fault) Error() string {
	code := fmt.Sprintf("iWARP layer %d, type %d, code %d", uint16(f>>12), uint16(f>>8&0xf), uint8(f))
	if text, ok := faultText[f]; ok {
		return text + " (" + code + ")"
	}
	return code
}

// Protection reports whether the fault lies in a key, bounds or rights.
func (f Fault) Protection() bool {
	return f>>8 == FaultSourceSTag>>8 || f>>8 == FaultSinkSTag>>8 && f != FaultTaggedVersion
}

const (
	terminateControlSize = 4

	hasLength      = 0x80
	hasDDPHeader   = 0x40
	hasReadRequest = 0x20
)

// A Terminate is the payload of [OpTerminate].
type Terminate struct {
	Fault Fault
	// BadFrame is the start of the FPDU that caused the error, if there is one. Only its
	// headers are sent.
	BadFrame []byte
}

// Append appends the message to b.
func (t *Terminate) Append(b []byte) []byte {
	var flags byte
	size := headerSize(t.BadFrame)
	if size > 0 {
		flags = hasLength | hasDDPHeader
	}
	if h, err := ParseHeader(t.BadFrame); err == nil && h.Op == OpReadRequest &&
		h.Length == ReadRequestSize && len(t.BadFrame) >= size+ReadRequestSize {
		flags |= hasReadRequest
		size += ReadRequestSize
	}
	b = binary.BigEndian.AppendUint16(b, uint16(t.Fault))
	return append(append(b, flags, 0), t.BadFrame[:size]...)
}

// ParseTerminate decodes a whole payload. BadFrame aliases b.
func ParseTerminate(b []byte) (Terminate, error) {
	if len(b) < terminateControlSize {
		return Terminate{}, FaultMalformed
	}
	t := Terminate{Fault: Fault(binary.BigEndian.Uint16(b))}
	if b[2]&hasDDPHeader != 0 {
		t.BadFrame = b[terminateControlSize:]
	}
	return t, nil
}
