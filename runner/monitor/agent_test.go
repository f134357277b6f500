package monitor

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T) (net.Listener, netip.AddrPort) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener, netip.MustParseAddrPort(listener.Addr().String())
}

// An operator is the connection to an agent that has one soft port.
type operator struct {
	t    *testing.T
	conn *runnerapi.Conn
	port monitorapi.Port
}

func startAgent(t *testing.T) *operator {
	t.Helper()
	identity := runnerapi.NewIdentity()
	listener, address := listen(t)
	acceptor := runnerapi.Acceptor{Operator: identity.Public().Fixed, Token: func() ([]byte, error) { return nil, nil }, Log: slog.New(slog.DiscardHandler)}
	stopped := make(chan error, 1)
	go func() { stopped <- serve(t.Context(), acceptor, listener, 61921) }()
	t.Cleanup(func() { must(t, <-stopped) })
	dialer, err := runnerapi.NewDialer(identity)
	must(t, err)
	conn, err := dialer.Connect(t.Context(), address, func(runnerapi.Credentials) error { return nil })
	must(t, err)
	o := &operator{t: t, conn: conn}
	o.port.Settings = monitorapi.Settings{Slot: "a", IAParams: "127.0.0.1 0 transport=soft", LateAfter: time.Second, Lifetime: time.Minute}
	return o
}

func (o *operator) assign(flows ...monitorapi.Flow) {
	o.port.Flows = flows
	must(o.t, o.conn.Send(monitorapi.Request{Assign: &monitorapi.Assignment{Ports: []monitorapi.Port{o.port}}}))
}

// await adds up reports, with all flows as one, until they are enough.
func (o *operator) await(what string, enough func(monitorapi.PortReport, monitorapi.FlowReport) bool) (monitorapi.PortReport, monitorapi.FlowReport) {
	o.t.Helper()
	var sum monitorapi.FlowReport
	must(o.t, o.conn.SetReadDeadline(time.Now().Add(time.Minute)))
	for ; ; time.Sleep(50 * time.Millisecond) {
		var report monitorapi.Report
		must(o.t, o.conn.Send(monitorapi.Request{Report: true}))
		if err := o.conn.Receive(&report); err != nil {
			o.t.Fatalf("wait for %s, after %+v: %v", what, sum, err)
		}
		for _, flow := range report.Ports[0].Flows {
			sum.Answered, sum.Late, sum.Failing = sum.Answered+flow.Answered, sum.Late+flow.Late, flow.Failing
			sum.Stuck, sum.Unconnected = sum.Stuck+flow.Stuck, sum.Unconnected+flow.Unconnected
		}
		if enough(report.Ports[0], sum) {
			return report.Ports[0], sum
		}
	}
}

func (o *operator) open() monitorapi.Endpoint {
	o.t.Helper()
	o.assign()
	port, _ := o.await("an endpoint", func(port monitorapi.PortReport, _ monitorapi.FlowReport) bool { return port.Endpoint.Address.IsValid() })
	return port.Endpoint
}

func (o *operator) awaitAnswers(count uint16) monitorapi.FlowReport {
	o.t.Helper()
	_, sum := o.await("answers", func(_ monitorapi.PortReport, sum monitorapi.FlowReport) bool { return sum.Answered >= count })
	return sum
}

// A path is a TCP proxy that can hold back all bytes, or only the handshakes of new connections.
type path struct {
	cut, accepting atomic.Bool
	connections    atomic.Int32
}

func newPath(t *testing.T, to monitorapi.Endpoint) (*path, monitorapi.Flow) {
	listener, address := listen(t)
	p := &path{}
	p.accepting.Store(true)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { _ = near.Close() })
			if far, err := new(net.Dialer).DialContext(t.Context(), "tcp", to.Address.String()); err == nil && p.accepting.Load() {
				p.connections.Add(1)
				go p.copy(t.Context(), near, far)
				go p.copy(t.Context(), far, near)
			}
		}
	}()
	return p, monitorapi.Flow{ID: 1, Peer: monitorapi.Endpoint{Address: address, Token: to.Token}, Bytes: 4096}
}

func (p *path) copy(ctx context.Context, to io.WriteCloser, from io.Reader) {
	defer to.Close()
	for buffer := make([]byte, 1<<16); ; {
		n, err := from.Read(buffer)
		for p.cut.Load() && sleep(ctx, 10*time.Millisecond) {
			continue
		}
		if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
			return
		}
	}
}

func TestAFlowCountsWhatBecomesOfItsProbes(t *testing.T) {
	t.Parallel()
	client, server := startAgent(t), startAgent(t)
	path, flow := newPath(t, server.open())
	before := client.open()
	client.assign(flow)
	if sum := client.awaitAnswers(2); sum != (monitorapi.FlowReport{Answered: sum.Answered}) {
		t.Errorf("a healthy path gave %+v", sum)
	}

	path.cut.Store(true)
	// That is long enough for the port to be opened again.
	port, sum := client.await("attempts to connect", func(_ monitorapi.PortReport, sum monitorapi.FlowReport) bool { return sum.Unconnected > 0 })
	if sum.Late != 1 || sum.Stuck == 0 || !sum.Failing || port.Endpoint != before {
		t.Errorf("a cut path gave %+v at %+v, which was %+v", sum, port.Endpoint, before)
	}
	path.cut.Store(false)
	if sum := client.awaitAnswers(2); sum.Failing {
		t.Errorf("a repaired path gave %+v", sum)
	}
}

func TestAFlowChangesItsConnectionUnlessItsPeerIsTooBusy(t *testing.T) {
	t.Parallel()
	client, server := startAgent(t), startAgent(t)
	path, flow := newPath(t, server.open())
	client.port.Lifetime = monitorapi.ProbeInterval
	client.assign(flow)
	if sum := client.awaitAnswers(6); path.connections.Load() < 3 || sum.Late+sum.Stuck+sum.Unconnected > 0 {
		t.Errorf("got %+v over %d connections", sum, path.connections.Load())
	}
	path.accepting.Store(false)
	if sum := client.awaitAnswers(4); sum.Late+sum.Stuck+sum.Unconnected > 0 {
		t.Errorf("a peer that is slow to accept gave %+v", sum)
	}
}

func TestTroubleWithSetupIsNoLoss(t *testing.T) {
	t.Parallel()
	peer := startAgent(t).open()
	closed, nobody := listen(t)
	must(t, closed.Close())
	for want, to := range map[cause.Cause]monitorapi.Endpoint{
		cause.Rejected: {Address: peer.Address, Token: peer.Token + 1},
		cause.Refused:  {Address: nobody},
	} {
		client := startAgent(t)
		client.assign(monitorapi.Flow{Peer: to, Bytes: 8})
		port, sum := client.await(fmt.Sprint(want), func(port monitorapi.PortReport, _ monitorapi.FlowReport) bool { return port.Obstacle.Cause != "" })
		if port.Obstacle.Cause != want || sum != (monitorapi.FlowReport{}) {
			t.Errorf("got %+v and %+v, want %s", port.Obstacle, sum, want)
		}
	}

	absent := startAgent(t)
	absent.port.IAParams = "absent0 1"
	absent.assign()
	if port, _ := absent.await("an obstacle", func(port monitorapi.PortReport, _ monitorapi.FlowReport) bool { return port.Obstacle.Cause != "" }); port.Endpoint.Address.IsValid() {
		t.Errorf("a port that does not open gave %+v", port)
	}
}

func TestAStallCountsBeforeItHasEnded(t *testing.T) {
	m := stallMeter{due: time.Now().Add(-time.Minute)}
	done := m.time()
	m.calls[0] = m.calls[0].Add(-time.Hour)
	if stall, call := m.take(); stall < time.Minute || call < time.Hour {
		t.Errorf("got %s and %s", stall, call)
	}
	m.due, m.calls[0] = time.Now().Add(time.Hour), m.calls[0].Add(time.Hour)
	done()
	if stall, _ := m.take(); stall != 0 || len(m.calls) > 0 {
		t.Errorf("then got %s, with %d calls under way", stall, len(m.calls))
	}
}
