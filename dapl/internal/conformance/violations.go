package conformance

import (
	"bytes"

	"github.com/kubedapl/kubedapl/dapl"
)

func shortReceiveBreaks(s *suite) {
	client, server := s.pair(dapl.EPConfig{})
	in := server.zeroRegion(1000)
	server.recv(1, part(in, 0, 100))
	client.send(2, whole(client.randomRegion(1000)))

	if e := s.next(server.received); e.Cookie != 1 || e.Status == dapl.Success || e.Status == dapl.Flushed {
		s.Fatalf("got %+v, want receive 1 to fail", e)
	}
	server.wantEnd(dapl.Broken)
	client.wantEnd(dapl.Broken, dapl.Disconnected)
	s.wantBytes("memory past the receive", in.Bytes()[100:], make([]byte, 900))
}

func remoteViolationsTouchNothing(s *suite) {
	const size = 512
	foreign, err := s.server.ia.NewPZ()
	s.must(err)
	for _, v := range []struct {
		name   string
		pz     *dapl.PZ
		access dapl.Access
		offset int
		closed bool
	}{
		{name: "past the end", pz: s.server.pz, access: dapl.FullAccess, offset: 1},
		{name: "before the start", pz: s.server.pz, access: dapl.FullAccess, offset: -1},
		{name: "without the right", pz: s.server.pz, access: dapl.LocalWrite},
		{name: "in another zone", pz: foreign, access: dapl.FullAccess},
		{name: "deregistered", pz: s.server.pz, access: dapl.FullAccess, closed: true},
	} {
		for _, op := range []dapl.Op{dapl.RDMAWrite, dapl.RDMARead} {
			s.Logf("%v %s", op, v.name)
			client, server := s.pair(dapl.EPConfig{})
			memory := s.randomBytes(3 * size)
			target, err := v.pz.Register(memory[size:2*size], v.access)
			s.must(err)
			if v.closed {
				s.must(target.Close())
			}
			local := client.randomRegion(size)
			remoteBefore, localBefore := bytes.Clone(memory), bytes.Clone(local.Bytes())

			client.post(dapl.Request{Op: op, Cookie: 1, Segments: whole(local), Remote: target.Remote(v.offset)})
			client.wantEnd(dapl.Broken, dapl.Disconnected)
			server.wantEnd(dapl.Broken, dapl.Disconnected)

			// On iWARP a write has completed before the peer sees it.
			if e := s.next(client.sent); e.Cookie != 1 || op == dapl.RDMARead && e.Status == dapl.Success {
				s.Fatalf("got %+v, want request 1 to fail", e)
			}
			s.wantBytes("the target's memory", memory, remoteBefore)
			s.wantBytes("the initiator's memory", local.Bytes(), localBefore)
		}
	}
}
