package conformance

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
)

// wantPrivateData allows for the zeros with which InfiniBand pads.
func (s *suite) wantPrivateData(got, sent []byte) {
	s.Helper()
	s.wantBytes("private data", got, append(sent, make([]byte, max(len(got)-len(sent), 0))...))
}

// wantFailure checks that err is the event kind, in one of the stages.
func (s *suite) wantFailure(err error, kind dapl.EventKind, stage dapl.Stage) {
	s.Helper()
	if e, ok := errors.AsType[*dapl.Error](err); !ok || e.Event != kind || e.Stage != stage {
		s.Fatalf("got error %#v (%v), want %v at stage %s", err, err, kind, stage)
	}
}

func privateDataBothWays(s *suite) {
	attrs := s.client.attrs
	l := s.server.listen(1)
	for _, sizes := range [][2]int{{1, 1}, {attrs.MaxConnectData, attrs.MaxAcceptData}} {
		client, server := s.client.newEndpoint(dapl.EPConfig{}), s.server.newEndpoint(dapl.EPConfig{})
		question, answer := s.randomBytes(sizes[0]), s.randomBytes(sizes[1])

		tooLong := make([]byte, attrs.MaxConnectData+1)
		s.wantCode(client.StartConnect(attrs.Addr, l.Qualifier(), tooLong, 0), dapl.InvalidParameter)
		client.dial(l, question)
		cr := l.request()
		s.wantPrivateData(cr.PrivateData(), question)
		if cr.Peer().Addr() != attrs.Addr || cr.Qualifier() != l.Qualifier() || cr.PSP() != l.PSP {
			s.Fatalf("the request is from %v to %d, want from %v to %d", cr.Peer(), cr.Qualifier(), attrs.Addr, l.Qualifier())
		}

		s.wantCode(cr.StartAccept(server.EP, make([]byte, attrs.MaxAcceptData+1)), dapl.InvalidParameter)
		s.must(cr.Accept(s.ctx, server.EP, answer))
		client.wantEvent(dapl.Established)
		s.wantPrivateData(client.PeerPrivateData(), answer)
		s.wantCode(cr.Reject(nil), dapl.InvalidHandle)
	}
}

func rejectCarriesPrivateData(s *suite) {
	client := s.client.newEndpoint(dapl.EPConfig{})
	l := s.server.listen(1)
	for _, size := range []int{0, s.server.attrs.MaxRejectData} {
		reason := s.randomBytes(size)
		client.recv(1, nil)
		client.dial(l, nil)
		s.must(l.request().Reject(reason))

		s.wantFailure(client.wantEnd(dapl.PeerRejected).Err, dapl.PeerRejected, dapl.StageConnect)
		s.wantPrivateData(client.PeerPrivateData(), reason)
		client.want(client.received, dapl.Event{Op: dapl.Receive, Cookie: 1, Status: dapl.Flushed})
		s.must(client.Reset())
	}
	server := s.server.newEndpoint(dapl.EPConfig{})
	s.connect(client, server)
	s.ping(client, server)
}

func noListener(s *suite) {
	l := s.server.listen(1)
	q := l.Qualifier()
	s.must(l.Close())

	client := s.client.newEndpoint(dapl.EPConfig{})
	_, err := client.Connect(s.ctx, s.server.attrs.Addr, q, nil)
	s.wantFailure(err, dapl.NonPeerRejected, dapl.StageConnect)
	client.wantEnd(dapl.NonPeerRejected)
}

func unansweredConnectTimesOut(s *suite) {
	client, l := s.client.newEndpoint(dapl.EPConfig{}), s.server.listen(1)
	ctx, cancel := context.WithTimeout(s.ctx, 300*time.Millisecond)
	defer cancel()
	_, err := client.Connect(ctx, s.server.attrs.Addr, l.Qualifier(), nil)
	s.wantCode(err, dapl.TimeoutExpired)
	client.wantEnd(dapl.TimedOut)
}

func cancelledConnect(s *suite) {
	l := s.server.listen(4)
	late := s.client.newEndpoint(dapl.EPConfig{})
	late.dial(l, nil)
	l.request()
	s.must(late.Abort())
	late.wantEnd(dapl.Disconnected)

	early := s.client.newEndpoint(dapl.EPConfig{})
	ctx, cancel := context.WithCancel(s.ctx)
	cancel()
	_, err := early.Connect(ctx, s.server.attrs.Addr, l.Qualifier(), nil)
	if !errors.Is(err, context.Canceled) {
		s.Fatalf("got error %v, want the context's", err)
	}
	early.wantEvent(dapl.Disconnected)
}

func acceptAfterPeerLeft(s *suite) {
	client, server := s.client.newEndpoint(dapl.EPConfig{}), s.server.newEndpoint(dapl.EPConfig{})
	l := s.server.listen(1)
	client.dial(l, nil)
	cr := l.request()
	s.must(client.Close())

	s.must(cr.StartAccept(server.EP, nil))
	// iWARP's handshake has no third step, so it may finish before the peer's close arrives.
	if server.wantEvent(dapl.AcceptFailed, dapl.Established).Kind == dapl.Established {
		server.wantEnd(dapl.Disconnected, dapl.Broken)
	}
	s.must(server.Reset())
	s.wantEmpty(server.events)
}

func badAddresses(s *suite) {
	attrs := s.client.attrs
	// The first is for documentation only (RFC 5737), so nothing routes it.
	for _, text := range []string{"192.0.2.1", "240.255.255.255", "255.255.255.255", "224.0.0.1", "0.0.0.0"} {
		client := s.client.newEndpoint(dapl.EPConfig{})
		_, err := client.Connect(s.ctx, netip.MustParseAddr(text), 7000, nil)
		e, ok := errors.AsType[*dapl.Error](err)
		if !ok || e.Stage != dapl.StageResolve || e.Code != dapl.InvalidAddress {
			s.Fatalf("connecting to %s gave %#v (%v), want an invalid address at stage resolve", text, err, err)
		}
		for _, name := range []string{attrs.Addr.String(), text, attrs.Name, attrs.Device} {
			if !strings.Contains(err.Error(), name) {
				s.Errorf("the error %q does not name %s", err, name)
			}
		}
	}
}

func qualifierInUse(s *suite) {
	l := s.server.listen(1)
	q := l.Qualifier()
	_, err := s.server.ia.Listen(q, l.requests)
	s.wantCode(err, dapl.QualifierInUse)

	s.must(l.Close())
	_, err = s.server.ia.Listen(q, l.requests)
	s.must(err)
}

func reservedServicePoint(s *suite) {
	client, server := s.client.newEndpoint(dapl.EPConfig{}), s.server.newEndpoint(dapl.EPConfig{})
	requests := s.server.evd(2, dapl.RequestEvents)
	rsp, err := s.server.ia.ListenReserved(0, requests, server.EP)
	s.must(err)
	s.wantCode(server.Close(), dapl.InvalidState)

	s.must(client.StartConnect(s.server.attrs.Addr, rsp.Qualifier(), nil, caseTimeout))
	cr := s.next(requests).CR
	if state := server.State(); state != dapl.StateRequested || cr.RSP() != rsp {
		s.Fatalf("with a request waiting the EP is %v", state)
	}
	s.must(cr.Accept(s.ctx, nil, nil))
	client.wantEvent(dapl.Established)

	_, err = s.client.newEndpoint(dapl.EPConfig{}).Connect(s.ctx, s.server.attrs.Addr, rsp.Qualifier(), nil)
	s.wantFailure(err, dapl.PeerRejected, dapl.StageConnect)
	s.must(rsp.Close())
	s.ping(client, server)
}

func modifyThenConnect(s *suite) {
	const depth = 40
	client, server := s.client.newEndpoint(dapl.EPConfig{MaxRequests: depth}), s.server.newEndpoint(dapl.EPConfig{})
	config := client.Config()
	for _, config.MaxRequests = range []int{1, depth} {
		s.must(client.Modify(config))
	}
	config.MaxRequests = s.client.attrs.MaxRequests + 1
	s.wantCode(client.Modify(config), dapl.InvalidParameter)

	s.connect(client, server)
	s.wantCode(client.Modify(client.Config()), dapl.InvalidState)
	client.post(writes(depth, 0, client.randomRegion(depth), server.zeroRegion(depth))...)
	for i := range uint64(depth) {
		client.wantSent(dapl.RDMAWrite, i, 1)
	}
}
