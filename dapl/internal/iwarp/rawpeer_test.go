package iwarp

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"syscall"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A rawPeer is a TCP connection on which a test writes iWARP frames directly.
type rawPeer struct {
	*net.TCPConn
	t   testing.TB
	crc bool
}

func newRawPeer(t testing.TB, tcp *net.TCPConn) *rawPeer {
	t.Cleanup(func() { _ = tcp.Close() })
	_ = tcp.SetDeadline(time.Now().Add(testTimeout))
	return &rawPeer{TCPConn: tcp, t: t}
}

func localPort(port uint64) *net.TCPAddr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(loopback, uint16(port)))
}

func dialRaw(t testing.TB, port uint64) *rawPeer {
	return newRawPeer(t, must(net.DialTCP("tcp", nil, localPort(port))))
}

func listenRaw(t testing.TB) (*net.TCPListener, uint64) {
	l := must(net.ListenTCP("tcp", localPort(0)))
	t.Cleanup(func() { _ = l.Close() })
	return l, uint64(addrPort(l.Addr()).Port())
}

// siwRequest is what Linux's siw sends.
var siwRequest = wire.Startup{Revision: 2, Enhanced: true, IRD: 4, ORD: 4}

// requestRaw has e accept a hand-made request, and returns the reply.
func requestRaw(e *endpoint, request wire.Startup) (*rawPeer, wire.Startup) {
	e.t.Helper()
	port, requests := e.listen()
	p := dialRaw(e.t, port)
	must(p.Write(request.Append(nil)))
	e.accept(requests)
	reply := p.startup()
	p.crc = reply.CRC
	return p, reply
}

// connectRaw makes a connection on which both ends may send.
func connectRaw(e *endpoint) *rawPeer {
	e.t.Helper()
	p, _ := requestRaw(e, siwRequest)
	p.put(emptyWrite, nil)
	e.expectEvent(transport.Established)
	return p
}

// answerRaw has e connect to a hand-made server, which has read the request.
func answerRaw(e *endpoint) *rawPeer {
	e.t.Helper()
	l, port := listenRaw(e.t)
	e.connect(port, nil)
	p := newRawPeer(e.t, must(l.AcceptTCP()))
	p.startup()
	return p
}

func (p *rawPeer) take(prefix []byte, size int) []byte {
	p.t.Helper()
	b := make([]byte, size)
	if _, err := io.ReadFull(p, b[copy(b, prefix):]); err != nil {
		p.t.Fatal(err)
	}
	return b
}

func (p *rawPeer) startup() wire.Startup {
	p.t.Helper()
	header := p.take(nil, wire.StartupHeaderSize)
	return must(wire.ParseStartup(p.take(header, must(wire.StartupSize([wire.StartupHeaderSize]byte(header))))))
}

func (p *rawPeer) frame(h wire.Header, payload []byte) []byte {
	return wire.AppendFrame(nil, h, payload, p.crc)
}

func (p *rawPeer) put(h wire.Header, payload []byte) { must(p.Write(p.frame(h, payload))) }

func (p *rawPeer) get() (wire.Header, []byte) {
	p.t.Helper()
	length := p.take(nil, wire.LengthSize)
	frame := p.take(length, wire.FrameSize(length))
	if p.crc && !wire.ValidCRC(frame) {
		p.t.Fatal("got a frame with a wrong CRC")
	}
	h := must(wire.ParseHeader(frame))
	return h, frame[h.Size():][:h.Length]
}

// skipTo returns the next frame of a kind.
func (p *rawPeer) skipTo(op wire.Opcode) (wire.Header, []byte) {
	p.t.Helper()
	for {
		if h, payload := p.get(); h.Op == op {
			return h, payload
		}
	}
}

func (p *rawPeer) expectTerminate(want wire.Fault) {
	p.t.Helper()
	_, payload := p.skipTo(wire.OpTerminate)
	if got := must(wire.ParseTerminate(payload)).Fault; got != want {
		p.t.Errorf("terminated with %v, want %v", got, want)
	}
	p.expectClose()
}

func (p *rawPeer) expectClose() {
	p.t.Helper()
	if n, err := p.Read(make([]byte, 1)); !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) {
		p.t.Fatalf("read %d bytes and %v, want the end of the stream", n, err)
	}
}

func writeTo(s transport.Segment) wire.Header {
	return wire.Header{Op: wire.OpWrite, Last: true, STag: s.Key, Offset: s.Addr}
}

func sendNumber(msn uint32) wire.Header { return wire.Header{Op: wire.OpSend, Last: true, MSN: msn} }

func readOf(msn uint32, s transport.Segment) (wire.Header, []byte) {
	read := wire.ReadRequest{SinkSTag: 1, Length: s.Length, SourceSTag: s.Key, SourceOffset: s.Addr}
	return wire.Header{Op: wire.OpReadRequest, Last: true, MSN: msn}, read.Append(nil)
}

// eventually waits for a state that no event announces.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testTimeout); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s did not happen in %v", what, testTimeout)
		}
	}
}

func (e *endpoint) awaitReceiver(what string, holds func(*receiver) bool) {
	e.t.Helper()
	r := &e.qp.(*queuePair).conn.Load().rx
	eventually(e.t, what, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return holds(r)
	})
}

func (e *endpoint) awaitRNR() {
	e.t.Helper()
	e.awaitReceiver("a send without a receive", func(r *receiver) bool { return r.inRNR })
}
