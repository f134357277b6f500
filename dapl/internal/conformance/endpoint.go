package conformance

import (
	"slices"

	"github.com/kubedapl/kubedapl/dapl"
)

// An endpoint is an EP with EVDs of its own.
type endpoint struct {
	*dapl.EP
	*host
	sent, received, events *dapl.EVD
}

func (h *host) newEndpoint(config dapl.EPConfig) *endpoint {
	h.s.Helper()
	e := &endpoint{
		host:     h,
		sent:     h.evd(max(config.MaxRequests, 16), dapl.CompletionEvents),
		received: h.evd(max(config.MaxRecvs, 16), dapl.CompletionEvents),
		events:   h.evd(4, dapl.ConnectionEvents),
	}
	config.PZ, config.RequestEVD, config.RecvEVD, config.ConnEVD = h.pz, e.sent, e.received, e.events
	ep, err := h.ia.NewEP(config)
	h.s.must(err)
	e.EP = ep
	return e
}

// pair returns a connected client and server.
func (s *suite) pair(config dapl.EPConfig) (client, server *endpoint) {
	s.Helper()
	client, server = s.client.newEndpoint(config), s.server.newEndpoint(config)
	s.connect(client, server)
	return client, server
}

// connect closes its listener, so every case shows that connections outlive one.
func (s *suite) connect(client, server *endpoint) {
	s.Helper()
	l := server.listen(1)
	client.dial(l, nil)
	s.must(l.request().StartAccept(server.EP, nil))
	client.wantEvent(dapl.Established)
	server.wantEvent(dapl.Established)
	s.must(l.Close())
}

func (e *endpoint) dial(l listener, privateData []byte) {
	e.s.Helper()
	e.s.must(e.StartConnect(l.h.attrs.Addr, l.Qualifier(), privateData, caseTimeout))
}

func (e *endpoint) post(requests ...dapl.Request) {
	e.s.Helper()
	_, err := e.Post(requests...)
	e.s.must(err)
}

func (e *endpoint) send(cookie uint64, segments []dapl.Segment) {
	e.s.Helper()
	e.post(dapl.Request{Op: dapl.Send, Cookie: cookie, Segments: segments})
}

func (e *endpoint) recv(cookie uint64, segments []dapl.Segment) {
	e.s.Helper()
	_, err := e.PostRecv(dapl.Recv{Cookie: cookie, Segments: segments})
	e.s.must(err)
}

func (e *endpoint) wantSent(op dapl.Op, cookie uint64, length int) {
	e.s.Helper()
	e.want(e.sent, dapl.Event{Op: op, Cookie: cookie, Length: length})
}

func (e *endpoint) wantReceived(cookie uint64, length int) {
	e.s.Helper()
	e.want(e.received, dapl.Event{Op: dapl.Receive, Cookie: cookie, Length: length})
}

func (e *endpoint) want(evd *dapl.EVD, completion dapl.Event) {
	e.s.Helper()
	completion.Kind, completion.EP, completion.Received = dapl.Completion, e.EP, evd == e.received
	if got := e.s.next(evd); got != completion {
		e.s.Fatalf("got  %+v\nwant %+v\nthe connection's error is %v", got, completion, e.Err())
	}
}

// wantEvent takes the next connection event, which must be one of kinds.
func (e *endpoint) wantEvent(kinds ...dapl.EventKind) dapl.Event {
	e.s.Helper()
	got := e.s.next(e.events)
	if !slices.Contains(kinds, got.Kind) || got.EP != e.EP {
		e.s.Fatalf("got %v (%v), want one of %v", got.Kind, got.Err, kinds)
	}
	return got
}

// wantEnd checks that the connection ends with exactly one of kinds.
func (e *endpoint) wantEnd(kinds ...dapl.EventKind) dapl.Event {
	e.s.Helper()
	got := e.wantEvent(kinds...)
	if (got.Err == nil) != (got.Kind == dapl.Disconnected) {
		e.s.Fatalf("%v came with the error %v", got.Kind, got.Err)
	}
	if state := e.State(); state != dapl.StateDisconnected {
		e.s.Fatalf("after %v the EP is %v", got.Kind, state)
	}
	e.s.must(e.Abort())
	e.s.wantEmpty(e.events)
	return got
}

// ping shows that bytes get from one end to the other.
func (s *suite) ping(from, to *endpoint) {
	s.Helper()
	out, in := from.randomRegion(64), to.zeroRegion(64)
	to.recv(1, whole(in))
	from.send(2, whole(out))
	from.wantSent(dapl.Send, 2, 64)
	to.wantReceived(1, 64)
	s.wantBytes("message", in.Bytes(), out.Bytes())
}

// flushWrites returns once the peer has placed all of e's earlier writes.
func (e *endpoint) flushWrites(peer *endpoint) {
	e.s.Helper()
	peer.recv(0, nil)
	e.send(0, nil)
	e.wantSent(dapl.Send, 0, 0)
	peer.wantReceived(0, 0)
}
