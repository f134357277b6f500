package wire

import (
	"bytes"
	"encoding/hex"
	"errors"
	"reflect"
	"strings"
	"testing"
)

func unhex(s string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

var startups = map[string]struct {
	frame Startup
	tail  string
}{
	"siw's request":  {Startup{Revision: 2, Enhanced: true, IRD: 1, ORD: 1, PrivateData: []byte{}}, "10 02 0004 0001 0001"},
	"revision 1":     {Startup{Revision: 1, CRC: true, PrivateData: []byte("hi")}, "40 01 0002 6869"},
	"write RTR":      {Startup{Revision: 2, Enhanced: true, IRD: 4, ORD: 5, PeerToPeer: true, WriteRTR: true, PrivateData: []byte{7}}, "10 02 0005 8004 8005 07"},
	"the other RTRs": {Startup{Revision: 2, Enhanced: true, PeerToPeer: true, SendRTR: true, ReadRTR: true, PrivateData: []byte{}}, "10 02 0004 c000 4000"},
	"rejection":      {Startup{Reply: true, Revision: 2, Markers: true, Rejected: true, PrivateData: []byte{}}, "a0 02 0000"},
}

func TestStartupEncoding(t *testing.T) {
	for name, c := range startups {
		want := append([]byte(map[bool]string{false: "MPA ID Req Frame", true: "MPA ID Rep Frame"}[c.frame.Reply]), unhex(c.tail)...)
		if got := c.frame.Append(nil); !bytes.Equal(got, want) {
			t.Errorf("%s: encoded as %x, want %x", name, got, want)
		}
		if got, err := ParseStartup(want); err != nil || !reflect.DeepEqual(got, c.frame) {
			t.Errorf("%s: decoded as %+v, %v", name, got, err)
		}
	}
}

func TestBadStartupIsRefused(t *testing.T) {
	for _, tail := range []string{"00 00 0000", "00 03 0000", "10 02 0002 0001", "00 02 0001", "00 02 0201" + strings.Repeat("00", 513), "00"} {
		if s, err := ParseStartup(append([]byte(requestKey), unhex(tail)...)); err == nil {
			t.Errorf("%.20s decoded as %+v", tail, s)
		}
	}
	if _, err := ParseStartup([]byte("GET / HTTP/1.1\r\nHost")); !errors.Is(err, ErrNotMPA) {
		t.Errorf("got %v for HTTP, want %v", err, ErrNotMPA)
	}
}

var frames = map[string]struct {
	header  Header
	payload []byte
	want    string
}{
	"write": {Header{Op: OpWrite, STag: 0x01020304, Offset: 0x1122334455667788}, []byte{9}, "000f 81 40 01020304 1122334455667788 09 000000 00000000"},
	"send":  {Header{Op: OpSendSolicited, Last: true, MSN: 7, Offset: 5}, []byte{1, 2}, "0014 41 45 00000000 00000000 00000007 00000005 0102 0000 00000000"},
	"read": {
		Header{Op: OpReadRequest, Last: true, MSN: 1}, (&ReadRequest{1, 2, 3, 4, 5}).Append(nil),
		"002e 41 41 00000000 00000001 00000001 00000000 00000001 0000000000000002 00000003 00000004 0000000000000005 00000000",
	},
	"terminate": {
		Header{Op: OpTerminate, Last: true, MSN: 1}, (&Terminate{FaultSinkBounds, unhex("000f 81 40 01020304 1122334455667788 09")}).Append(nil),
		"0026 41 47 00000000 00000002 00000001 00000000 1101 c000 000f 81 40 01020304 1122334455667788 00000000",
	},
}

func TestFrameEncoding(t *testing.T) {
	for name, c := range frames {
		want := unhex(c.want)
		if got := AppendFrame(nil, c.header, c.payload, false); !bytes.Equal(got, want) {
			t.Errorf("%s: encoded as %x, want %x", name, got, want)
		}
		c.header.Length = len(c.payload)
		if got, err := ParseHeader(want); err != nil || got != c.header || FrameSize(want) != len(want) {
			t.Errorf("%s: decoded as %+v in %d bytes, %v", name, got, FrameSize(want), err)
		}
	}
}

// The CRC of 32 zeros, as iSCSI (RFC 3720 appendix B.4) and MPA put it on the wire.
func TestCRCByteOrder(t *testing.T) {
	if !ValidCRC(append(make([]byte, 32), 0xaa, 0x36, 0x91, 0x8a)) {
		t.Error("the standard's example is refused")
	}
}

func TestCRCCatchesEveryFlippedBit(t *testing.T) {
	frame := AppendFrame(nil, Header{Op: OpSend}, []byte("odd"), true)
	if !ValidCRC(frame) {
		t.Fatal("an intact frame is refused")
	}
	for i := range 8 * len(frame) {
		damaged := bytes.Clone(frame)
		damaged[i/8] ^= 1 << (i % 8)
		if ValidCRC(damaged) {
			t.Errorf("bit %d is not covered", i)
		}
	}
}

// FuzzCodecs checks that whatever decodes survives being encoded again.
func FuzzCodecs(f *testing.F) {
	for _, c := range startups {
		f.Add(c.frame.Append(nil))
	}
	for _, c := range frames {
		f.Add(unhex(c.want))
		f.Add(c.payload)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if s, err := ParseStartup(b); err == nil {
			if again, err := ParseStartup(s.Append(nil)); err != nil || !reflect.DeepEqual(again, s) {
				t.Errorf("%+v became %+v, %v", s, again, err)
			}
		}
		if h, err := ParseHeader(b); err == nil {
			frame := AppendFrame(nil, h, make([]byte, h.Length), true)
			if again, err := ParseHeader(frame); err != nil || again != h || len(frame) != FrameSize(b) || !ValidCRC(frame) {
				t.Errorf("%+v became %+v in %d bytes, %v", h, again, len(frame), err)
			}
		}
		if r, err := ParseReadRequest(b); err == nil && !bytes.Equal(r.Append(nil), b) {
			t.Errorf("%x became %x", b, r.Append(nil))
		}
		if m, err := ParseTerminate(b); err == nil {
			again, err := ParseTerminate(m.Append(nil))
			if err != nil || again.Fault != m.Fault || !bytes.HasPrefix(m.BadFrame, again.BadFrame) || m.Fault.Error() == "" {
				t.Errorf("%+v became %+v, %v", m, again, err)
			}
		}
	})
}
