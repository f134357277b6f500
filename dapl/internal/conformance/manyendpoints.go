package conformance

import (
	"github.com/kubedapl/kubedapl/dapl"
)

// An endpointGroup is many EPs that share their EVDs, as in an MPI rank. Each has its
// index as its tag, and one byte of each region.
type endpointGroup struct {
	s                   *suite
	eps                 []*dapl.EP
	completions, events *dapl.EVD
	out, in             *dapl.LMR
}

func (h *host) newEndpointGroup(count int) *endpointGroup {
	c := &endpointGroup{
		s:           h.s,
		completions: h.evd(2*count, dapl.CompletionEvents),
		events:      h.evd(count, dapl.ConnectionEvents),
		out:         h.randomRegion(count),
		in:          h.zeroRegion(count),
	}
	for i := range count {
		ep, err := h.ia.NewEP(dapl.EPConfig{
			PZ: h.pz, RequestEVD: c.completions, RecvEVD: c.completions, ConnEVD: c.events,
			MaxRequests: 1, MaxRecvs: 1, Tag: uint64(i),
		})
		h.s.must(err)
		_, err = ep.PostRecv(dapl.Recv{Segments: part(c.in, i, 1)})
		h.s.must(err)
		c.eps = append(c.eps, ep)
	}
	return c
}

// wantFromEach takes the given number of successful events for every EP.
func (c *endpointGroup) wantFromEach(evd *dapl.EVD, kind dapl.EventKind, times int) {
	c.s.Helper()
	seen := make([]int, len(c.eps))
	for range times * len(c.eps) {
		e := c.s.next(evd)
		if e.Kind != kind || e.Status != dapl.Success {
			c.s.Fatalf("got %+v, want %v", e, kind)
		}
		if seen[e.EP.Tag()]++; seen[e.EP.Tag()] > times {
			c.s.Fatalf("EP %d got %v too often", e.EP.Tag(), kind)
		}
	}
	c.s.wantEmpty(evd)
}

func manyEndpointsAtOnce(s *suite) {
	const count = 256
	clients, servers := s.client.newEndpointGroup(count), s.server.newEndpointGroup(count)
	both := []*endpointGroup{clients, servers}
	l := s.server.listen(count)

	for i, ep := range clients.eps {
		s.must(ep.StartConnect(s.server.attrs.Addr, l.Qualifier(), []byte{byte(i)}, caseTimeout))
	}
	for range count {
		cr := l.request()
		s.must(cr.StartAccept(servers.eps[cr.PrivateData()[0]], nil))
	}
	for _, c := range both {
		c.wantFromEach(c.events, dapl.Established, 1)
	}

	for _, c := range both {
		for i, ep := range c.eps {
			_, err := ep.Post(dapl.Request{Op: dapl.Send, Segments: part(c.out, i, 1)})
			s.must(err)
		}
	}
	for _, c := range both {
		c.wantFromEach(c.completions, dapl.Completion, 2)
	}
	s.wantBytes("the clients' messages", servers.in.Bytes(), clients.out.Bytes())
	s.wantBytes("the servers' messages", clients.in.Bytes(), servers.out.Bytes())

	for _, ep := range clients.eps {
		s.must(ep.StartDisconnect())
	}
	for _, c := range both {
		c.wantFromEach(c.events, dapl.Disconnected, 1)
	}
}
