package conformance

import (
	"encoding/binary"

	"github.com/kubedapl/kubedapl/dapl"
)

// wantUnsupported checks that each request is refused at once, and harmlessly.
func (s *suite) wantUnsupported(client, server *endpoint, requests []dapl.Request) {
	s.Helper()
	for _, r := range requests {
		_, err := client.Post(r)
		s.wantCode(err, dapl.NotImplemented)
	}
	s.ping(client, server)
}

func immediateData(s *suite) {
	client, server := s.pair(dapl.EPConfig{})
	out, in, target := client.randomRegion(500), server.zeroRegion(500), server.zeroRegion(500)
	requests := []dapl.Request{
		{Op: dapl.SendImmediate, Cookie: 1, Immediate: 0x01020304, Segments: whole(out)},
		{Op: dapl.RDMAWriteImmediate, Cookie: 2, Immediate: 0x05060708, Segments: whole(out), Remote: target.Remote(0)},
	}
	if !client.attrs.Immediate {
		s.wantUnsupported(client, server, requests)
		return
	}
	server.recv(1, whole(in))
	server.recv(2, nil)
	client.post(requests...)
	for _, r := range requests {
		client.wantSent(r.Op, r.Cookie, 500)
		server.want(server.received, dapl.Event{Op: r.Op, Cookie: r.Cookie, Length: 500, Immediate: r.Immediate})
	}
	s.wantBytes("message", in.Bytes(), out.Bytes())
	s.wantBytes("write", target.Bytes(), out.Bytes())
}

func atomics(s *suite) {
	client, server := s.pair(dapl.EPConfig{})
	old, word := client.zeroRegion(8), server.zeroRegion(8)
	binary.NativeEndian.PutUint64(word.Bytes(), 100)
	requests := []dapl.Request{
		{Op: dapl.FetchAdd, Operand: 11},
		{Op: dapl.CompareSwap, Compare: 100, Operand: 5}, // no longer matches
		{Op: dapl.CompareSwap, Compare: 111, Operand: 7},
		{Op: dapl.FetchAdd},
	}
	for i := range requests {
		requests[i].Segments, requests[i].Remote = whole(old), word.Remote(0)
	}
	if !client.attrs.Atomics {
		s.wantUnsupported(client, server, requests)
		return
	}
	for i, want := range []uint64{100, 111, 111, 7} {
		client.post(requests[i])
		client.wantSent(requests[i].Op, 0, 8)
		if got := binary.NativeEndian.Uint64(old.Bytes()); got != want {
			s.Fatalf("atomic %d found %d, want %d", i, got, want)
		}
	}
}

func sharedReceiveQueue(s *suite) {
	const depth, size = 4, 256
	srq, err := s.server.pz.NewSRQ(depth, 1)
	if s.server.attrs.MaxSRQs == 0 {
		s.wantCode(err, dapl.NotImplemented)
		return
	}
	s.must(err)
	in := s.server.zeroRegion(depth * size)
	refill := func(n uint64) {
		_, err := srq.PostRecv(dapl.Recv{Cookie: n, Segments: part(in, int(n)*size, size)})
		s.must(err)
	}
	for n := range uint64(depth) {
		refill(n)
	}

	var clients, servers [2]*endpoint
	for i := range clients {
		clients[i], servers[i] = s.client.newEndpoint(dapl.EPConfig{}), s.server.newEndpoint(dapl.EPConfig{SRQ: srq})
		s.connect(clients[i], servers[i])
	}
	_, err = servers[0].PostRecv(dapl.Recv{})
	s.wantCode(err, dapl.InvalidState)

	for i := range 3 * depth {
		client, server, n := clients[i%2], servers[i%2], uint64(i%depth)
		out := client.randomRegion(size)
		client.send(9, whole(out))
		client.wantSent(dapl.Send, 9, size)
		server.wantReceived(n, size)
		s.wantBytes("message", gather(part(in, int(n)*size, size)), out.Bytes())
		refill(n)
	}

	s.must(clients[0].Disconnect(s.ctx))
	servers[0].wantEnd(dapl.Disconnected)
	if e := s.next(s.server.ia.AsyncEVD()); e.Kind != dapl.EPStopped || e.EP != servers[0].EP {
		s.Fatalf("got %+v, want the EP's last event", e)
	}
	if n := srq.Len(); n != depth {
		s.Fatalf("the SRQ holds %d receives after a disconnect, want all %d", n, depth)
	}
	s.wantCode(srq.Close(), dapl.InvalidState)
}
