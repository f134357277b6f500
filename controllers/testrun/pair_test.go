package testrun

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const lineRateArgs = "-T P --duration 1s --warmup 500ms --endpoints 4 RW 1048576"

// twoNodes is a driver whose nodes a and b have real runnerapi servers, with an engine that moves no data.
type twoNodes struct {
	*driver

	// behave decides how a run ends. Nil passes it.
	behave func(ctx context.Context, node string, job runnerapi.Job) runnerapi.Reply
	// port is what a node reports of its port.
	port func(node string) runnerapi.PortReport
	// cannotOpen is the node whose server fails at once.
	cannotOpen string

	nodes   map[string]*fakeNode
	servers sync.Map // a channel that ends each server, by its address
	next    atomic.Int32
}

// fakeNode is one runner's engine and listener.
type fakeNode struct {
	net.Listener
	*twoNodes

	name string
	stop func()

	connsMu sync.Mutex
	conns   []net.Conn
}

func newTwoNodes(t *testing.T) *twoNodes {
	t.Helper()
	two := &twoNodes{nodes: map[string]*fakeNode{}, driver: &driver{
		plan: &testPlan{Tests: []v1alpha1.Test{{Name: "latency", Args: "-T P -i 200 -p 1 RR 4"}, {Name: "bandwidth", Args: lineRateArgs}}},
		key:  runnerapi.Key{Test: "uid"}, identity: runnerapi.NewIdentity(), links: map[string]*link{}, runners: map[string]runner{},
	}}
	for _, name := range []string{"a", "b"} {
		tcp, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		must(t, err)
		node := &fakeNode{Listener: tcp, twoNodes: two, name: name}
		server := runnerapi.Server{
			Engine: node, Watch: node.watch, Identity: two.identity.Runner("uid", name), Operator: two.identity.Public(), Test: "uid", Idle: time.Hour,
		}
		node.stop = testenv.Background(t, func(ctx context.Context) error { return server.Serve(ctx, node) })
		two.nodes[name], two.runners[name] = node, runner{address: netip.MustParseAddrPort(tcp.Addr().String())}
	}
	t.Cleanup(two.closeLinks)
	return two
}

func (n *fakeNode) Accept() (net.Conn, error) {
	conn, err := n.Listener.Accept()
	if err == nil {
		n.connsMu.Lock()
		defer n.connsMu.Unlock()
		n.conns = append(n.conns, conn)
	}
	return conn, err
}

// cut ends the node's connections, and returns how many it has ever had.
func (n *fakeNode) cut() int {
	n.connsMu.Lock()
	defer n.connsMu.Unlock()
	for _, conn := range n.conns {
		_ = conn.Close()
	}
	return len(n.conns)
}

func (n *fakeNode) watch(context.Context, runnerapi.Job) runnerapi.Watch {
	if n.port == nil {
		return runnerapi.FixedWatch(runnerapi.PortReport{})
	}
	return runnerapi.FixedWatch(n.port(n.name))
}

func (n *fakeNode) Serve(ctx context.Context, job runnerapi.Job, listening func(netip.AddrPort)) *runnerapi.Failure {
	if n.cannotOpen == n.name {
		return &runnerapi.Failure{Stage: cause.StageOpen, Cause: cause.NoAddress}
	}
	at, served := netip.AddrPortFrom(job.Adapter.PodIP, uint16(n.next.Add(1)%65535+1)), make(chan struct{})
	n.servers.Store(at, served)
	listening(at)
	select {
	case <-served:
	case <-ctx.Done():
	}
	return nil
}

func (n *fakeNode) Run(ctx context.Context, job runnerapi.Job) runnerapi.Reply {
	if n.cannotOpen == n.name {
		return runnerapi.Reply{Failure: &runnerapi.Failure{Stage: cause.StageOpen, Cause: cause.NoAddress}}
	}
	reply := measured
	if n.behave != nil {
		reply = n.behave(ctx, n.name, job)
	}
	if served, ok := n.servers.LoadAndDelete(job.Server); ok && (reply.Failure == nil || reply.Failure.Stage != cause.StageConnect) {
		close(served.(chan struct{}))
	}
	return reply
}

func pairOn(rail int32) plan.Pair {
	port := func(node string) plan.Port {
		return plan.Port{PortRef: v1alpha1.PortRef{Node: node, Device: fmt.Sprint("mlx5_", rail), Port: 1}, Rail: rail, Transport: v1alpha1.TransportRoCE}
	}
	return plan.Pair{A: port("a"), B: port("b")}
}

// wantOutcome compares results as "client test outcome cause raisedBy", and then the nodes without a runner.
func wantOutcome(t *testing.T, outcome pairOutcome, want ...string) {
	t.Helper()
	var got []string
	for _, r := range outcome.results {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(r.Client.Node, r.Test, r.Outcome, r.Cause, r.RaisedBy)), " "))
	}
	for _, skipped := range outcome.skippedNodes {
		got = append(got, "without "+skipped.Node)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("results (-want +got):\n%s", diff)
	}
}

func busyOn(busy string) func(string) runnerapi.PortReport {
	return func(node string) runnerapi.PortReport { return runnerapi.PortReport{Busy: node == busy} }
}

func TestABusyPortGetsOnlyLightTests(t *testing.T) {
	two := newTwoNodes(t)
	two.port = busyOn("b")
	two.behave = func(_ context.Context, _ string, job runnerapi.Job) runnerapi.Reply {
		if job.Args == lineRateArgs {
			t.Error("the heavy test ran")
		}
		return measured
	}
	outcome := two.runPair(t.Context(), pairOn(0))
	wantOutcome(t, outcome, "a latency Passed", "a bandwidth NotRun Busy Server", "b latency Passed", "b bandwidth NotRun Busy Client")
	for _, r := range outcome.results {
		if r.ClientPort.Busy != (r.Client.Node == "b") || r.ServerPort.Busy != (r.Server.Node == "b") || r.Traffic == "" {
			t.Errorf("want traffic, and only b busy: %+v", r)
		}
	}

	two = newTwoNodes(t)
	two.port, two.plan.Tests[1].Expect.MinLinkPercent = busyOn("b"), 90
	wantOutcome(t, two.runPair(t.Context(), pairOn(0)),
		"a latency Passed", "a bandwidth NotRun Unchecked Server", "b latency Passed", "b bandwidth NotRun Unchecked Client")
}

func TestALostCallIsTriedAgainOnANewConnection(t *testing.T) {
	for _, node := range []string{"a", "b"} {
		two := newTwoNodes(t)
		var once sync.Once
		two.behave = func(context.Context, string, runnerapi.Job) runnerapi.Reply {
			once.Do(func() { two.nodes[node].cut() })
			return measured
		}
		wantOutcome(t, two.runPair(t.Context(), pairOn(0)), "a latency Passed", "a bandwidth Passed", "b latency Passed", "b bandwidth Passed")
		if got := two.nodes[node].cut(); got != 2 {
			t.Errorf("%s had %d connections, want 2", node, got)
		}
	}
}

func TestARunnerThatDiesIsNoFailureOfTheFabric(t *testing.T) {
	two := newTwoNodes(t)
	two.behave = func(context.Context, string, runnerapi.Job) runnerapi.Reply {
		two.nodes["b"].stop()
		return runnerapi.Reply{Failure: &runnerapi.Failure{Stage: cause.StageTransfer, Cause: cause.TransferError}}
	}
	wantOutcome(t, two.runPair(t.Context(), pairOn(0)),
		"a latency NotRun RunnerUnavailable Server", "a bandwidth NotRun RunnerUnavailable Server",
		"b latency NotRun RunnerUnavailable Client", "b bandwidth NotRun RunnerUnavailable Client", "without b")
}

// droppingAddress returns a loopback address that drops connection requests as a firewall would, since its queue is full.
func droppingAddress(t *testing.T) netip.AddrPort {
	t.Helper()
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	t.Cleanup(func() { _ = unix.Close(socket) })
	must(t, unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	must(t, unix.Listen(socket, 0))
	bound, err := unix.Getsockname(socket)
	must(t, err)
	address := netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), uint16(bound.(*unix.SockaddrInet4).Port))
	filler, err := new(net.Dialer).DialContext(t.Context(), "tcp", address.String())
	must(t, err)
	t.Cleanup(func() { _ = filler.Close() })
	return address
}

func TestARunnerBehindAFirewallIsThePodNetworksTrouble(t *testing.T) {
	t.Parallel()
	two := newTwoNodes(t)
	two.runners["b"] = runner{address: droppingAddress(t)}
	outcomes := make([]pairOutcome, 8)
	var pairs sync.WaitGroup
	for rail := range outcomes {
		pairs.Go(func() { outcomes[rail] = two.runPair(t.Context(), pairOn(int32(rail))) })
	}
	pairs.Wait()
	for _, outcome := range outcomes {
		wantOutcome(t, outcome, "a latency NotRun PodNetwork Server", "a bandwidth NotRun PodNetwork Server",
			"b latency NotRun PodNetwork Client", "b bandwidth NotRun PodNetwork Client", "without b")
	}
	if tries, message := len(two.links["b"].clients), outcomes[0].results[0].Message; tries != 2 || !strings.Contains(message, "NetworkPolicy") {
		t.Errorf("want 2 tries for all pairs and a remedy, got %d and %q", tries, message)
	}
}

func TestTheEndThatCannotOpenItsPortIsNamed(t *testing.T) {
	t.Parallel()
	two := newTwoNodes(t)
	two.cannotOpen = "b"
	wantOutcome(t, two.runPair(t.Context(), pairOn(0)), "a latency Failed NoAddress Server", "a bandwidth NotRun EarlierFailure",
		"b latency Failed NoAddress Client", "b bandwidth NotRun EarlierFailure")
}

func TestAServerThatWasNeverReachedStillReportsItsPort(t *testing.T) {
	t.Parallel()
	two := newTwoNodes(t)
	two.behave = func(context.Context, string, runnerapi.Job) runnerapi.Reply {
		return runnerapi.Reply{Failure: &runnerapi.Failure{Stage: cause.StageConnect, Cause: cause.Timeout}}
	}
	two.port = func(string) runnerapi.PortReport {
		return runnerapi.PortReport{Errors: map[string]int64{"rx_crc_errors": 9}}
	}
	if got := two.runPair(t.Context(), pairOn(0)).results[0]; got.Cause != cause.Timeout || got.ServerPort.Errors["rx_crc_errors"] != 9 {
		t.Errorf("got %+v", got)
	}
}

func TestABurnInKeepsItsPassesWhenARunnerIsLost(t *testing.T) {
	two := newTwoNodes(t)
	two.until = time.Now().Add(time.Hour)
	two.port = func(string) runnerapi.PortReport {
		return runnerapi.PortReport{Errors: map[string]int64{"symbol_error": 2}}
	}
	rates := []int64{91e9, 60e9, 93e9, 90e9, 92e9}
	var runs atomic.Int32
	two.behave = func(_ context.Context, node string, job runnerapi.Job) runnerapi.Reply {
		if node != "a" || job.Args != lineRateArgs {
			return measured
		}
		if n := int(runs.Add(1)); n <= len(rates) {
			return runnerapi.Reply{BitsPerSecond: rates[n-1]}
		}
		two.nodes["b"].stop()
		return measured
	}
	outcome := two.runPair(t.Context(), pairOn(0))
	wantOutcome(t, outcome, "a latency Passed", "a bandwidth Passed", "b latency Passed", "b bandwidth Passed", "without b")
	if r := outcome.results[1]; r.BitsPerSecond != 60e9 || r.Repeats != 4 || r.MedianBitsPerSecond != 91e9 || r.ServerPort.Errors["symbol_error"] != 10 {
		t.Errorf("got %+v", r)
	}
}

func TestABurnInOutlastsABusyPortWithoutSpinning(t *testing.T) {
	t.Parallel()
	two := newTwoNodes(t)
	two.until = time.Now().Add(time.Hour)
	var lightRuns atomic.Int32
	var firstRun atomic.Pointer[time.Time]
	two.port = func(node string) runnerapi.PortReport {
		return runnerapi.PortReport{Busy: node == "b" && lightRuns.Load() <= 2}
	}
	two.behave = func(_ context.Context, node string, job runnerapi.Job) runnerapi.Reply {
		firstRun.CompareAndSwap(nil, new(time.Now()))
		switch {
		case job.Args != lineRateArgs:
			lightRuns.Add(1)
		case time.Since(*firstRun.Load()) < busyPause:
			t.Error("the pair ran again without a pause")
		case node == "b":
			return runnerapi.Reply{Failure: &runnerapi.Failure{Stage: cause.StageTransfer, Cause: cause.DataMismatch}}
		}
		return measured
	}
	wantOutcome(t, two.runPair(t.Context(), pairOn(0)),
		"a latency Passed", "a bandwidth Passed", "b latency Passed", "b bandwidth Failed DataMismatch Client")
}

func TestPairsOfANodeShareOneConnection(t *testing.T) {
	two := newTwoNodes(t)
	var pairs sync.WaitGroup
	for rail := range int32(16) {
		pairs.Go(func() { two.runPair(t.Context(), pairOn(rail)) })
	}
	pairs.Wait()
	if got := two.nodes["a"].cut(); got != 1 {
		t.Errorf("the runner accepted %d connections, want 1", got)
	}
}
