package conformance

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/kubedapl/kubedapl/dapl"
)

func abortFlushesInOrder(s *suite) {
	const count = 5
	client, server := s.client.newEndpoint(dapl.EPConfig{}), s.server.newEndpoint(dapl.EPConfig{})
	s.wantCode(client.Abort(), dapl.InvalidState)
	_, err := client.Post(dapl.Request{Op: dapl.Send})
	s.wantCode(err, dapl.InvalidState)

	s.connect(client, server)
	for i := range uint64(count) {
		client.recv(i, whole(client.zeroRegion(8)))
		server.recv(i, whole(server.zeroRegion(8)))
	}
	s.must(client.Abort())

	for _, e := range []*endpoint{client, server} {
		e.wantEnd(dapl.Disconnected)
		if n := e.received.Len(); n != count {
			s.Fatalf("%d of %d receives had completed before the connection event", n, count)
		}
		e.recv(count, nil)
		e.send(9, nil)
		for i := range uint64(count + 1) {
			e.want(e.received, dapl.Event{Op: dapl.Receive, Cookie: i, Status: dapl.Flushed})
		}
		e.want(e.sent, dapl.Event{Op: dapl.Send, Cookie: 9, Status: dapl.Flushed})
		s.wantEmpty(e.received)
		s.wantEmpty(e.sent)
	}
}

func gracefulDisconnectFinishesRequests(s *suite) {
	const count, size = 16, 32768
	for _, flags := range []dapl.Flags{0, dapl.Suppress} {
		client, server := s.pair(dapl.EPConfig{})
		out, target := client.randomRegion(count*size), server.zeroRegion(count*size)
		client.post(writes(count, flags, out, target)...)
		s.must(client.Disconnect(s.ctx))

		client.wantEnd(dapl.Disconnected)
		server.wantEnd(dapl.Disconnected)
		for i := 0; i < count && flags == 0; i++ {
			client.wantSent(dapl.RDMAWrite, uint64(i), size)
		}
		s.wantEmpty(client.sent)
		s.wantBytes("writes", target.Bytes(), out.Bytes())
	}
}

// completedSendsSurviveAbort reuses its EPs, and so covers Reset too.
func completedSendsSurviveAbort(s *suite) {
	const size = 20000
	client, server := s.client.newEndpoint(dapl.EPConfig{}), s.server.newEndpoint(dapl.EPConfig{})
	for round := range 10 {
		from, to := client, server
		if round%2 == 1 {
			from, to = server, client
		}
		out, in := from.randomRegion(size), to.zeroRegion(size)
		to.recv(1, whole(in))
		s.connect(client, server)

		from.send(2, whole(out))
		from.wantSent(dapl.Send, 2, size)
		s.must(from.Abort())

		to.wantReceived(1, size)
		s.wantBytes("last message", in.Bytes(), out.Bytes())
		for _, e := range []*endpoint{from, to} {
			e.wantEnd(dapl.Disconnected)
			s.must(e.Reset())
		}
	}
}

func bothSidesDisconnectAtOnce(s *suite) {
	for range 5 {
		client, server := s.pair(dapl.EPConfig{})
		s.must(client.Abort())
		s.must(server.Abort())
		client.wantEnd(dapl.Disconnected)
		server.wantEnd(dapl.Disconnected)
	}
}

// wantPeerLoss checks the remaining endpoint, which has receive 1 posted.
func (e *endpoint) wantPeerLoss() {
	e.s.Helper()
	select {
	case <-e.Done():
	case <-e.s.ctx.Done():
		e.s.Fatal("the loss of the peer went unnoticed")
	}
	e.wantEnd(dapl.Disconnected, dapl.Broken)
	e.want(e.received, dapl.Event{Op: dapl.Receive, Cookie: 1, Status: dapl.Flushed})
}

func peerCloses(s *suite) {
	for _, leave := range []func(*endpoint) error{(*endpoint).Close, func(e *endpoint) error { return e.ia.Close() }} {
		client, server := s.pair(dapl.EPConfig{})
		s.ping(client, server)
		server.recv(1, nil)
		s.must(leave(client))
		server.wantPeerLoss()
	}
}

// childVariable gives the qualifier to a copy of the test binary, which then acts as the peer that
// is killed.
const childVariable = "KUBEDAPL_CONFORMANCE_CHILD"

func peerIsKilled(s *suite) {
	const connected = "the child is connected"
	if q, err := strconv.ParseUint(os.Getenv(childVariable), 10, 64); err == nil {
		_, err := s.client.newEndpoint(dapl.EPConfig{}).Connect(s.ctx, s.server.attrs.Addr, dapl.Qualifier(q), nil)
		s.must(err)
		_, _ = fmt.Fprintln(os.Stdout, connected)
		<-s.ctx.Done()
		return
	}

	server, l := s.server.newEndpoint(dapl.EPConfig{}), s.server.listen(1)
	self, err := os.Executable()
	s.must(err)
	child := exec.CommandContext(s.ctx, self, "-test.run=^"+strings.ReplaceAll(regexp.QuoteMeta(s.Name()), "/", "$/^")+"$")
	child.Env = append(os.Environ(), fmt.Sprintf("%s=%d", childVariable, l.Qualifier()))
	output, err := child.StdoutPipe()
	s.must(err)
	s.must(child.Start())
	defer func() {
		_ = child.Process.Kill()
		_ = child.Wait() // always reports the signal
	}()

	server.recv(1, nil)
	s.must(l.request().StartAccept(server.EP, nil))
	server.wantEvent(dapl.Established)
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != connected+"\n" {
		s.Fatalf("the child printed %q", line)
	}
	s.must(child.Process.Kill())
	server.wantPeerLoss()
}
