package iwarp

import (
	"bytes"
	"encoding/binary"
	"io"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A capture turns what a proxy relays into a pcap file of made-up IPv4 packets,
// one for each frame, since tshark wants frames to begin their segments.
type capture struct {
	mu     sync.Mutex
	file   []byte
	seq    [2]uint32
	frames int
}

func newCapture() *capture {
	const magic, version, snapLength, rawIPv4 = 0xa1b2c3d4, 2<<16 | 4, 1 << 18, 228
	return &capture{file: must(binary.Append(nil, binary.BigEndian, [6]uint32{magic, version, 0, 0, snapLength, rawIPv4}))}
}

func (c *capture) record(side int, payload []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	const pushAck = 0x5018
	size, from, to := uint32(40+len(payload)), uint32(side), uint32(1-side)
	c.file = append(must(binary.Append(c.file, binary.BigEndian, [...]uint32{
		0, 0, size, size,
		0x4500<<16 | size, 0, 0x4006 << 16, 0x7f000001 + from, 0x7f000001 + to,
		(50000+from)<<16 | (50000 + to), c.seq[from], c.seq[to], pushAck<<16 | 0xffff, 0,
	})), payload...)
	c.seq[side] += uint32(len(payload))
	c.frames++
}

func (c *capture) relay(side int) relay {
	return func(dst io.Writer, src io.Reader) {
		prefix, sizeOf := wire.StartupHeaderSize, func(b []byte) int { return must(wire.StartupSize([wire.StartupHeaderSize]byte(b))) }
		for ; ; prefix, sizeOf = wire.LengthSize, wire.FrameSize {
			var frame bytes.Buffer
			if _, err := io.CopyN(&frame, src, int64(prefix)); err != nil {
				return
			}
			if _, err := io.CopyN(&frame, src, int64(sizeOf(frame.Bytes())-prefix)); err != nil {
				return
			}
			c.record(side, frame.Bytes())
			_, _ = frame.WriteTo(dst)
		}
	}
}

func TestTsharkDecodesEveryFrame(t *testing.T) {
	if _, err := exec.LookPath("tshark"); err != nil {
		t.Skip("tshark is not installed")
	}
	for name, c := range map[string]struct {
		crc     bool
		violate func(client, server *endpoint)
		want    string
	}{
		"plain": {false, func(c, s *endpoint) { c.write(1, shifted(s.zeroBuffer(8).all(), 1), c.zeroBuffer(8).all()) }, "Base or bounds violation"},
		"crc":   {true, func(c, s *endpoint) { c.read(1, rekeyed(s.zeroBuffer(8).all()), c.zeroBuffer(8).all()) }, "Invalid STag"},
	} {
		t.Run(name, func(t *testing.T) {
			recorded := newCapture()
			client, server := newEndpoint(t, c.crc), newEndpoint(t, c.crc)
			connectPair(client, server, proxy(t, recorded.relay(0), recorded.relay(1)))
			transferAndCheck(t, client, server, 3, 4, 5, 6, 1<<16)
			c.violate(client, server)
			client.expectEvent(transport.Broken)

			recorded.mu.Lock()
			defer recorded.mu.Unlock()
			// The payloads are random, which these would take for their own protocols.
			tshark := exec.CommandContext(t.Context(), "tshark", "-n", "-V", "-r", "-",
				"--disable-protocol", "rpcordma", "--disable-protocol", "smb_direct")
			tshark.Stdin = bytes.NewReader(recorded.file)
			out := string(must(tshark.Output()))

			fpdus := recorded.frames - 2
			want := map[string]int{
				"Malformed": 0, "Bad CRC32": 0, "Expert Info (Error": 0,
				"Request frame header": 1, "Reply frame header": 1, "RDMAP control field": fpdus,
				"OpCode: Send (": 6, "OpCode: Read Response": 6, "OpCode: Terminate": 1, c.want: 1,
			}
			if c.crc {
				want["Good CRC32"] = fpdus
			}
			for text, n := range want {
				if got := strings.Count(out, text); got != n {
					t.Errorf("tshark printed %q %d times, want %d", text, got, n)
				}
			}
		})
	}
}
