package iwarp

import (
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

func noFirstFrameTimeout(p *policy) { p.firstFrameTimeout = time.Hour }

func TestResponderWaitsForFirstFrameOfSIW(t *testing.T) {
	server := newEndpoint(t, false, noFirstFrameTimeout)
	p, _ := requestRaw(server, siwRequest)
	server.expectEvent(transport.Established)
	server.send(1)
	if c, ok := server.poll(); ok {
		t.Fatalf("a send left at once: %+v", c)
	}
	p.put(emptyWrite, nil)
	p.skipTo(wire.OpSend)
	server.expect(1, transport.Success)
}

func TestResponderSendsFirstAfterTimeout(t *testing.T) {
	server := newEndpoint(t, false)
	p, _ := requestRaw(server, siwRequest)
	server.expectEvent(transport.Established)
	server.send(1)
	if h, _ := p.get(); h.Op != wire.OpSend {
		t.Errorf("the first frame is %+v", h)
	}
}

func TestTwoSoftEndpointsStartWithoutDelay(t *testing.T) {
	client, server := newPair(t, false, noFirstFrameTimeout)
	transferAndCheck(t, server, client, 100)
}

func TestSilentPeerGetsEmptyWrites(t *testing.T) {
	client := newEndpoint(t, false)
	p := answerRaw(client)
	must(p.Write((&wire.Startup{Reply: true, Revision: 2, Enhanced: true, PeerToPeer: true, WriteRTR: true}).Append(nil)))
	client.expectEvent(transport.Established)
	for range 3 {
		if h, _ := p.get(); h != emptyWrite {
			t.Fatalf("got %+v, want an empty write", h)
		}
	}
	client.send(1)
	client.expect(1, transport.Success)
	client.qp.Disconnect()
	p.skipTo(wire.OpSend)
	if h, _ := p.get(); h != emptyWrite {
		t.Errorf("got %+v after the last send, want an empty write", h)
	}
}
