package iwarp

import (
	"errors"
	"net/netip"
	"reflect"
	"syscall"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

func TestReplyFitsRequest(t *testing.T) {
	p2p := func(send, write, read bool, ord uint16) wire.Startup {
		return wire.Startup{Revision: 2, Enhanced: true, IRD: ord, ORD: ord, PeerToPeer: true, SendRTR: send, WriteRTR: write, ReadRTR: read}
	}
	for name, c := range map[string]struct{ request, want wire.Startup }{
		"siw":         {siwRequest, siwRequest},
		"revision 1":  {wire.Startup{Revision: 1, CRC: true}, wire.Startup{Revision: 1, CRC: true}},
		"deep reads":  {wire.Startup{Revision: 2, Enhanced: true, IRD: 999, ORD: 999}, wire.Startup{Revision: 2, Enhanced: true, IRD: maxReads, ORD: 4}},
		"any RTR":     {p2p(true, true, true, 1), p2p(false, true, false, 1)},
		"read RTR":    {p2p(false, false, true, 1), p2p(false, false, true, 1)},
		"only a send": {p2p(true, false, false, 1), p2p(false, true, false, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			c.want.Reply, c.want.PrivateData = true, []byte{}
			if _, reply := requestRaw(newEndpoint(t, false), c.request); !reflect.DeepEqual(reply, c.want) {
				t.Errorf("got %+v, want %+v", reply, c.want)
			}
		})
	}
}

func TestReadAsReadyToReceiveIsAnswered(t *testing.T) {
	server := newEndpoint(t, false)
	p, _ := requestRaw(server, wire.Startup{Revision: 2, Enhanced: true, PeerToPeer: true, ReadRTR: true})
	p.put(readOf(1, transport.Segment{}))
	server.expectEvent(transport.Established)
	if h, _ := p.skipTo(wire.OpReadResponse); h.Length != 0 || !h.Last {
		t.Errorf("got response %+v", h)
	}
}

func TestEitherEndTurnsCRCOn(t *testing.T) {
	for _, clientAsks := range []bool{false, true} {
		client, server := newEndpoint(t, clientAsks), newEndpoint(t, !clientAsks)
		connectPair(client, server)
		if !client.qp.(*queuePair).conn.Load().crc || !server.qp.(*queuePair).conn.Load().crc {
			t.Errorf("no CRC when the client's setting is %t and the server's the opposite", clientAsks)
		}
		transferAndCheck(t, client, server, 100)
	}
}

func TestMarkersAreRejected(t *testing.T) {
	port, _ := newEndpoint(t, false).listen()
	p := dialRaw(t, port)
	must(p.Write((&wire.Startup{Revision: 1, Markers: true}).Append(nil)))
	if reply := p.startup(); !reply.Rejected {
		t.Errorf("got %+v", reply)
	}
	p.expectClose()
}

func TestRejectionHasTheStockForm(t *testing.T) {
	port, requests := newEndpoint(t, false).listen()
	p := dialRaw(t, port)
	must(p.Write(siwRequest.Append(nil)))
	_ = await(t, requests, "request").Reject([]byte("busy"))
	if reply := p.startup(); !reply.Rejected || string(reply.PrivateData) != "\x02\x00\x02\x00busy" {
		t.Errorf("got %+v", reply)
	}
}

func TestBadRequestIsDroppedAndOthersAreServed(t *testing.T) {
	server := newEndpoint(t, false)
	port, requests := server.listen()
	for _, text := range []string{"GET / HTTP/1.1\r\nHost: a\r\n\r\n", "MPA ID Req Frame\x00\x02\xff\xff", "MPA ID Rep Frame\x00\x01\x00\x00"} {
		p := dialRaw(t, port)
		must(p.Write([]byte(text)))
		p.expectClose()
	}
	newEndpoint(t, false).connect(port, []byte("good"))
	if got := string(await(t, requests, "request").PrivateData()); got != "good" {
		t.Errorf("the first request carries %q", got)
	}
}

func TestBadReplyIsRefused(t *testing.T) {
	for name, reply := range map[string][]byte{
		"none":                    nil,
		"rejection by no program": (&wire.Startup{Reply: true, Revision: 2, Rejected: true}).Append(nil),
		"HTTP":                    []byte("HTTP/1.1 400 Bad Request\r\n\r\n"),
		"markers":                 (&wire.Startup{Reply: true, Revision: 2, Markers: true}).Append(nil),
		"wrong RTR":               (&wire.Startup{Reply: true, Revision: 2, Enhanced: true, PeerToPeer: true, SendRTR: true}).Append(nil),
	} {
		t.Run(name, func(t *testing.T) {
			client := newEndpoint(t, false)
			p := answerRaw(client)
			must(p.Write(reply))
			_ = p.Close()
			if client.expectEvent(transport.Refused).Err == nil {
				t.Error("no cause was given")
			}
		})
	}
}

func shortHandshakeTimeout(p *policy) { p.handshakeTimeout = 200 * time.Millisecond }

func TestStalledRequestTimesOut(t *testing.T) {
	port, _ := newEndpoint(t, false, shortHandshakeTimeout).listen()
	p := dialRaw(t, port)
	_, _ = p.Write([]byte("MPA ID"))
	p.expectClose()
}

func TestMissingReadyToReceiveTimesOut(t *testing.T) {
	server := newEndpoint(t, false)
	port, requests := server.listen()
	must(dialRaw(t, port).Write((&wire.Startup{Revision: 2, Enhanced: true, PeerToPeer: true, WriteRTR: true}).Append(nil)))
	request := await(t, requests, "request")
	shortHandshakeTimeout(&server.device.policy)
	_ = request.Accept(server.qp, nil)
	server.expectEvent(transport.AcceptFailed)
}

func TestHandshakesBeyondLimitAreQueued(t *testing.T) {
	server := newEndpoint(t, false, func(p *policy) { p.maxHandshakes = 1 })
	port, requests := server.listen()
	first, second := dialRaw(t, port), dialRaw(t, port)
	must(second.Write(siwRequest.Append(nil)))
	select {
	case <-requests:
		t.Fatal("a second handshake ran beside the first")
	case <-time.After(50 * time.Millisecond):
	}
	_ = first.Close()
	await(t, requests, "request")
}

func TestConnectionLimit(t *testing.T) {
	client, server := newPair(t, false, func(p *policy) { p.maxConnections = 1 })
	port, _ := server.listen()
	dialRaw(t, port).expectClose()
	if err := client.sibling(nil).qp.Connect(loopback, port, nil); !errors.Is(err, syscall.EMFILE) {
		t.Errorf("got %v from a second connect, want %v", err, syscall.EMFILE)
	}
	client.qp.Disconnect()
	eventually(t, "the release of both sockets", func() bool { return client.device.sockets.Load()+server.device.sockets.Load() == 0 })
	connectPair(client.sibling(nil), server.sibling(nil))
}

func TestOpenNeedsLocalAddress(t *testing.T) {
	for _, addr := range []netip.Addr{{}, netip.IPv4Unspecified(), netip.MustParseAddr("224.0.0.1"), netip.MustParseAddr("192.0.2.1")} {
		if _, err := Open(Config{Addr: addr}); !errors.Is(err, transport.ErrNoAddress) {
			t.Errorf("got %v for %v, want %v", err, addr, transport.ErrNoAddress)
		}
	}
}

func TestAnyAddrListensEverywhere(t *testing.T) {
	for anyAddr, want := range map[bool]transport.ConnKind{false: transport.Refused, true: transport.Established} {
		client, server := newEndpoint(t, false), newEndpoint(t, false)
		server.device.config.AnyAddr = anyAddr
		port, requests := server.listen()
		_ = client.qp.Connect(loopback.Next(), port, nil)
		if anyAddr {
			server.accept(requests)
		}
		client.expectEvent(want)
	}
}
