package iwarp

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// beyondBuffers is more than two sockets hold.
const beyondBuffers = 64 << 20

func noRNRTimeout(p *policy) { p.rnrTimeout, p.rnrClosedTimeout = time.Hour, time.Hour }

func TestRNRWaitsForReceive(t *testing.T) {
	withAndWithoutCRC(t, func(t *testing.T, crc bool) {
		client, server := newPair(t, crc, noRNRTimeout)
		for _, size := range []int{10, 1 << 20} {
			data, recvBuffer := client.randomBuffer(size), server.zeroBuffer(size)
			client.send(1, data.all())
			server.awaitRNR()
			server.recv(2, recvBuffer.all())
			client.expect(1, transport.Success) // before the server polls, so its reader must have woken
			server.expect(2, transport.Success)
			if !bytes.Equal(recvBuffer.bytes, data.bytes) {
				t.Errorf("%d bytes changed", size)
			}
		}
	})
}

func TestRNRTimeoutTerminates(t *testing.T) {
	client, server := newPair(t, false, func(p *policy) { p.rnrTimeout, p.rnrClosedTimeout = 20*time.Millisecond, 5*time.Millisecond })
	client.send(1)
	for _, e := range []*endpoint{client, server} {
		if event := e.expectEvent(transport.Broken); !errors.Is(event.Err, wire.FaultNoBuffer) {
			t.Errorf("the event's cause is %v", event.Err)
		}
	}
}

func TestDisconnectIsSeenDuringRNR(t *testing.T) {
	for _, size := range []int{10, beyondBuffers} {
		client, server := newPair(t, false, func(p *policy) {
			p.rnrTimeout, p.rnrClosedTimeout, p.lingerTimeout = time.Hour, 5*time.Millisecond, 20*time.Millisecond
		})
		client.send(1, client.zeroBuffer(size).all())
		server.awaitRNR()
		client.qp.Disconnect()
		client.expectEvent(transport.Disconnected)
		server.expectEvent(transport.Disconnected)
	}
}

func TestPeerThatAcknowledgesNothingTimesOut(t *testing.T) {
	server := newEndpoint(t, false, func(p *policy) { p.ackTimeout = time.Second })
	connectRaw(server)
	server.send(1, server.zeroBuffer(beyondBuffers).all())
	server.expectEvent(transport.Broken)
}

func TestRegionClosesWhileWriteIsStalled(t *testing.T) {
	server := newEndpoint(t, false)
	p, target := connectRaw(server), server.zeroBuffer(40_000)
	frame := p.frame(writeTo(target.all()), randomBytes(40_000))
	must(p.Write(frame[:20_000]))
	server.awaitReceiver("half a write", func(r *receiver) bool { return r.frame.open && r.frame.left < 21_000 })
	_ = target.mr.Close()
	clear(target.bytes)
	_, _ = p.Write(frame[20_000:])
	p.expectTerminate(wire.FaultSinkSTag)
	server.expectEvent(transport.Broken)
	if !target.untouched() {
		t.Error("memory was written after Close")
	}
}

func TestRegionClosesWhileSendingIsStalled(t *testing.T) {
	for name, c := range map[string]struct {
		start func(*endpoint, *rawPeer, *buffer)
		want  wire.Fault
	}{
		"send":     {func(e *endpoint, _ *rawPeer, b *buffer) { e.send(1, b.all()) }, wire.FaultLocal},
		"response": {func(_ *endpoint, p *rawPeer, b *buffer) { p.put(readOf(1, b.all())) }, wire.FaultSourceSTag},
	} {
		t.Run(name, func(t *testing.T) {
			server := newEndpoint(t, false, func(p *policy) { p.lingerTimeout = testTimeout })
			p, source := connectRaw(server), server.zeroBuffer(beyondBuffers)
			c.start(server, p, source)
			p.get()
			_ = source.mr.Close()
			copy(source.bytes, bytes.Repeat([]byte{1}, beyondBuffers))
			h, payload := p.get()
			for ; h.Op != wire.OpTerminate; h, payload = p.get() {
				if bytes.IndexByte(payload, 1) >= 0 {
					t.Fatal("memory was read after Close")
				}
			}
			if got := must(wire.ParseTerminate(payload)).Fault; got != c.want {
				t.Errorf("terminated with %v, want %v", got, c.want)
			}
			if name == "send" {
				server.expect(1, transport.LocalProtection)
			}
		})
	}
}

func TestReaderWorksWhileSendingIsStalled(t *testing.T) {
	server := newEndpoint(t, false)
	p := connectRaw(server)
	server.recv(1)
	p.put(readOf(1, server.zeroBuffer(beyondBuffers).all()))
	p.put(sendNumber(1), nil)
	server.expect(1, transport.Success)
}

// The peer reads nothing until the sender has gone, and has sent bytes that the
// sender has not read. So the connection is reset, as when a process exits.
func TestCompletedSendsSurviveReset(t *testing.T) {
	server := newEndpoint(t, false, noRNRTimeout, func(p *policy) { p.lingerTimeout = 0 })
	p, data := connectRaw(server), server.randomBuffer(30_000)
	p.put(sendNumber(1), randomBytes(50_000))
	server.awaitRNR()
	server.send(1, data.all())
	server.expect(1, transport.Success)
	completed := 0
	for ok := true; ok; _, ok = server.poll() {
		completed++
		server.send(1, data.all())
	}
	_ = server.qp.Close()
	_ = server.device.Close()
	for range completed {
		if _, payload := p.skipTo(wire.OpSend); !bytes.Equal(payload, data.bytes) {
			t.Fatal("a send changed")
		}
	}
}
