package executor

import (
	"context"
	"errors"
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
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
	"github.com/kubedapl/kubedapl/controllers/internal/runnerpod"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
	"github.com/kubedapl/kubedapl/runner/runnertest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const lineRateArgs = "-T P --duration 1s --warmup 500ms --endpoints 4 RW 1048576"

// fixture is an Executor with fake runners on nodes a to d, and a clock that stands still.
type fixture struct {
	runnertest.Fabric
	Executor

	t       *testing.T
	clock   *clocktesting.FakeClock
	plan    *planner.Plan
	work    journal.Round
	nodes   map[string]*node
	runners map[string]runnerpod.Runner
}

// node is one runner's listener.
type node struct {
	net.Listener

	stop func()

	mu    sync.Mutex
	conns []net.Conn
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	operator := runnerapi.NewIdentity()
	dialer, err := runnerapi.NewDialer(operator)
	must(t, err)
	f := &fixture{t: t, work: journal.Round{Number: 1}, clock: clocktesting.NewFakeClock(time.Now()), nodes: map[string]*node{}, runners: map[string]runnerpod.Runner{}}
	f.plan = &planner.Plan{Start: f.clock.Now(), Tests: []v1alpha1.Test{{Name: "latency", Args: "-T P -i 200 -p 1 RR 4"}, {Name: "bandwidth", Args: lineRateArgs}}}
	f.Executor = Executor{Dialer: dialer, Clock: f.clock, Verify: func(_ context.Context, pod types.UID, runner runnerapi.Credentials) error {
		if string(pod) != runner.Token {
			return errors.New("another pod answers")
		}
		return nil
	}}
	for _, name := range []string{"a", "b", "c", "d"} {
		tcp, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		must(t, err)
		n, runner := &node{Listener: tcp}, f.Runner(name, operator.Public(), name)
		n.stop = testenv.Background(t, func(ctx context.Context) error { return runner.Serve(ctx, n) })
		f.nodes[name], f.runners[name] = n, runnerpod.Runner{Address: netip.MustParseAddrPort(tcp.Addr().String()), Pod: types.UID(name)}
	}
	return f
}

func (n *node) Accept() (net.Conn, error) {
	conn, err := n.Listener.Accept()
	if err == nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.conns = append(n.conns, conn)
	}
	return conn, err
}

// cut ends the node's connections, and returns how many it has ever had.
func (n *node) cut() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.conns {
		_ = conn.Close()
	}
	return len(n.conns)
}

func pairOn(a, b string, rail int32) *plan.Pair {
	port := func(node string) plan.Port {
		return plan.Port{PortRef: v1alpha1.PortRef{Node: node, Device: fmt.Sprint("mlx5_", rail), Port: 1}, Rail: rail, Transport: v1alpha1.TransportRoCE}
	}
	return &plan.Pair{A: port(a), B: port(b)}
}

// begin starts a round, and returns a way to wait for its outcomes.
func (f *fixture) begin(pairs ...*plan.Pair) (wait func() []journal.Outcome) {
	ended := make(chan struct{})
	f.Ended = func() { close(ended) }
	round := f.newRound(&v1alpha1.DaplTestSpec{}, f.plan, f.work, pairs)
	round.Begin(f.t.Context(), 1, f.runners)
	return func() []journal.Outcome {
		select {
		case <-ended:
		case <-time.After(3 * time.Minute):
			f.t.Fatal("the round has not ended")
		}
		return round.Outcomes(f.runners)
	}
}

// run returns the outcome of one pair, between a and b.
func (f *fixture) run() journal.Outcome { return f.begin(pairOn("a", "b", 0))()[0] }

func (f *fixture) burnIn() {
	f.plan.Duration, f.work.Until = time.Hour, f.clock.Now().Add(time.Hour)
}

// wantOutcome compares results as "client test outcome cause raisedBy", and then the nodes without a runner.
func wantOutcome(t *testing.T, outcome journal.Outcome, want ...string) {
	t.Helper()
	var got []string
	for _, r := range outcome.Results {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(r.Client.Node, r.Test, r.Outcome, r.Cause, r.RaisedBy)), " "))
	}
	for _, skipped := range outcome.Skipped {
		got = append(got, "without "+skipped.Node)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("results (-want +got):\n%s", diff)
	}
}

func wantPass(t *testing.T, outcome journal.Outcome) {
	t.Helper()
	wantOutcome(t, outcome, "a latency Passed", "a bandwidth Passed", "b latency Passed", "b bandwidth Passed")
}

// Each timed run waits for those of the other rails, which would never come if a rail could fall a test behind.
func TestANodesRailsRunEachTestTogether(t *testing.T) {
	const rails = 8
	f := newFixture(t)
	var mu sync.Mutex
	var ended, timed int
	together := [2]chan struct{}{make(chan struct{}), make(chan struct{})}
	f.Behave = func(ctx context.Context, run runnertest.Run) runnertest.Outcome {
		if run.Job.Args != lineRateArgs {
			if run.Uses("a", "mlx5_0") {
				time.Sleep(50 * time.Millisecond)
			}
			mu.Lock()
			defer mu.Unlock()
			ended++
			return runnertest.Pass()
		}
		mu.Lock()
		all := together[timed/rails]
		if timed++; timed%rails == 0 {
			close(all)
		}
		if ended != 2*rails {
			t.Errorf("a timed run began after only %d light ones", ended)
		}
		mu.Unlock()
		select {
		case <-all:
		case <-ctx.Done():
		}
		return runnertest.Pass()
	}
	var pairs []*plan.Pair
	for rail := range int32(rails) {
		pairs = append(pairs, pairOn("a", []string{"b", "c"}[rail%2], rail))
	}
	wantPass(t, f.begin(pairs...)()[0])
	if got := f.nodes["a"].cut(); got != 1 {
		t.Errorf("the round took %d connections to one runner, want 1", got)
	}
}

func TestPairsOfOtherNodesDoNotWait(t *testing.T) {
	f := newFixture(t)
	last := make(chan struct{})
	f.Behave = func(ctx context.Context, run runnertest.Run) runnertest.Outcome {
		if run.Client == "d" && run.Job.Args == lineRateArgs {
			close(last)
		}
		if run.Client == "a" {
			select {
			case <-last:
			case <-ctx.Done():
			}
		}
		return runnertest.Pass()
	}
	wantPass(t, f.begin(pairOn("a", "b", 0), pairOn("c", "d", 0))()[0])
}

func TestABusyPortGetsOnlyLightTests(t *testing.T) {
	f := newFixture(t)
	f.Port = func(node string, job runnerapi.Job) runnerapi.PortReport {
		return runnerapi.PortReport{Busy: node == "b" && job.Adapter.Device == "mlx5_0"}
	}
	f.Behave = func(_ context.Context, run runnertest.Run) runnertest.Outcome {
		if run.Job.Args == lineRateArgs && run.Uses("b", "mlx5_0") {
			t.Error("the heavy test ran")
		}
		return runnertest.Pass()
	}
	outcomes := f.begin(pairOn("a", "b", 0), pairOn("a", "b", 1))()
	wantOutcome(t, outcomes[0], "a latency Passed", "a bandwidth NotRun Busy Server", "b latency Passed", "b bandwidth NotRun Busy Client")
	wantPass(t, outcomes[1])
	for _, r := range outcomes[0].Results {
		if r.ClientPort.Busy != (r.Client.Node == "b") || r.ServerPort.Busy != (r.Server.Node == "b") || r.Traffic == "" {
			t.Errorf("want traffic, and only b busy: %+v", r)
		}
	}

	f.plan.Tests[1].Expect.MinLinkPercent = 90
	wantOutcome(t, f.run(), "a latency Passed", "a bandwidth NotRun Unchecked Server", "b latency Passed", "b bandwidth NotRun Unchecked Client")
}

func TestALostCallIsTriedAgainOnANewConnection(t *testing.T) {
	for _, node := range []string{"a", "b"} {
		f := newFixture(t)
		var once sync.Once
		f.Behave = func(context.Context, runnertest.Run) runnertest.Outcome {
			once.Do(func() { f.nodes[node].cut() })
			return runnertest.Pass()
		}
		wantPass(t, f.run())
		if got := f.nodes[node].cut(); got != 2 {
			t.Errorf("%s had %d connections, want 2", node, got)
		}
	}
}

func TestARunThatLosesARaceIsRepeatedAFewTimes(t *testing.T) {
	t.Parallel()
	for races, want := range map[int32]v1alpha1.Outcome{raceTries - 1: v1alpha1.OutcomePassed, raceTries: v1alpha1.OutcomeFailed} {
		f := newFixture(t)
		var tries atomic.Int32
		f.Behave = func(_ context.Context, run runnertest.Run) runnertest.Outcome {
			if run.Client == "a" && tries.Add(1) <= races {
				return runnertest.Outcome{ClientErr: &runnerapi.Failure{Stage: cause.StageExchange, Cause: cause.Refused, Race: true}}
			}
			return runnertest.Pass()
		}
		if got := f.run().Results[0]; got.Outcome != want {
			t.Errorf("after %d races, got %+v", races, got)
		}
	}
}

func wantWithoutB(t *testing.T, outcome journal.Outcome, why, message string) {
	t.Helper()
	wantOutcome(t, outcome, "a latency NotRun "+why+" Server", "a bandwidth NotRun "+why+" Server",
		"b latency NotRun "+why+" Client", "b bandwidth NotRun "+why+" Client", "without b")
	if got := outcome.Results[0].Message; !strings.Contains(got, message) {
		t.Errorf("%q does not say %q", got, message)
	}
}

func TestARunnerThatDiesIsNoFailureOfTheFabric(t *testing.T) {
	f := newFixture(t)
	f.Behave = func(_ context.Context, run runnertest.Run) runnertest.Outcome {
		if run.Server != "b" {
			return runnertest.Pass()
		}
		f.nodes["b"].stop()
		return runnertest.Fail(cause.StageTransfer, cause.TransferError)
	}
	outcomes := f.begin(pairOn("a", "b", 0), pairOn("a", "c", 1))()
	wantWithoutB(t, outcomes[0], "RunnerUnavailable", "check that the pod is running")
	wantOutcome(t, outcomes[1], "a latency Passed", "a bandwidth Passed", "c latency Passed", "c bandwidth Passed")
}

func TestARunnerThatIsNotVerifiedGetsNoJob(t *testing.T) {
	f := newFixture(t)
	f.runners["b"] = runnerpod.Runner{Address: f.runners["c"].Address, Pod: "b"}
	wantWithoutB(t, f.run(), "RunnerUnavailable", "another pod answers")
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
	f := newFixture(t)
	f.runners["b"] = runnerpod.Runner{Address: droppingAddress(t)}
	for _, outcome := range f.begin(pairOn("a", "b", 0), pairOn("a", "b", 1))() {
		wantWithoutB(t, outcome, "PodNetwork", "NetworkPolicy")
	}
}

func TestTheEndThatCannotOpenItsPortIsNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Open = func(node string, _ runnerapi.Job) error {
		if node == "b" {
			return runnerapi.OpenFailure(cause.NoAddress, errors.New("no address"))
		}
		return nil
	}
	wantOutcome(t, f.run(), "a latency Failed NoAddress Server", "a bandwidth NotRun EarlierFailure",
		"b latency Failed NoAddress Client", "b bandwidth NotRun EarlierFailure")
}

func TestAServerThatWasNeverReachedStillReportsItsPort(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Behave = func(context.Context, runnertest.Run) runnertest.Outcome {
		return runnertest.Fail(cause.StageConnect, cause.Timeout)
	}
	f.Port = func(string, runnerapi.Job) runnerapi.PortReport {
		return runnerapi.PortReport{Errors: map[string]int64{"rx_crc_errors": 9}}
	}
	if got := f.run().Results[0]; got.Cause != cause.Timeout || got.ServerPort.Errors["rx_crc_errors"] != 9 {
		t.Errorf("got %+v", got)
	}
}

func TestTheDeadlineCutsARoundShort(t *testing.T) {
	f := newFixture(t)
	f.Behave = func(ctx context.Context, run runnertest.Run) runnertest.Outcome {
		if run.Job.Args != lineRateArgs {
			return runnertest.Pass()
		}
		f.clock.Step(time.Hour)
		<-ctx.Done()
		return runnertest.Fail(cause.StageTransfer, cause.Timeout)
	}
	wantOutcome(t, f.run(), "a latency Passed", "a bandwidth NotRun DeadlineExceeded", "b latency Passed", "b bandwidth NotRun DeadlineExceeded")
}

func TestAPortsWarningsAreGivenOnceForAPair(t *testing.T) {
	f, pair := newFixture(t), pairOn("a", "b", 0)
	f.plan.Warnings = map[v1alpha1.PortRef][]v1alpha1.PortWarning{pair.B.PortRef: {{Reason: v1alpha1.WarningZeroGUID}}}
	for i, result := range f.run().Results {
		if got := len(result.ClientPort.Warnings) > 0; got != (i == 2) {
			t.Errorf("result %d is %+v", i, result)
		}
	}
}

func TestABurnInKeepsItsPassesWhenARunnerIsLost(t *testing.T) {
	f := newFixture(t)
	f.burnIn()
	f.Port = func(string, runnerapi.Job) runnerapi.PortReport {
		return runnerapi.PortReport{Errors: map[string]int64{"symbol_error": 2}}
	}
	rates := []int64{91e9, 60e9, 93e9, 90e9, 92e9}
	var runs atomic.Int32
	f.Behave = func(_ context.Context, run runnertest.Run) runnertest.Outcome {
		outcome := runnertest.Pass()
		if run.Client != "a" || run.Job.Args != lineRateArgs {
			return outcome
		}
		if n := int(runs.Add(1)); n <= len(rates) {
			outcome.BitsPerSecond = rates[n-1]
			return outcome
		}
		f.nodes["b"].stop()
		f.clock.SetTime(f.work.Until)
		return outcome
	}
	outcome := f.run()
	wantOutcome(t, outcome, "a latency Passed", "a bandwidth Passed", "b latency Passed", "b bandwidth Passed", "without b")
	if r := outcome.Results[1]; r.BitsPerSecond != 60e9 || r.Repeats != 4 || r.MedianBitsPerSecond != 91e9 || r.ServerPort.Errors["symbol_error"] != 10 {
		t.Errorf("got %+v", r)
	}
}

func TestABurnInOutlastsABusyPortWithoutSpinning(t *testing.T) {
	f := newFixture(t)
	f.burnIn()
	f.Port = func(node string, _ runnerapi.Job) runnerapi.PortReport {
		return runnerapi.PortReport{Busy: node == "b" && f.clock.Now().Equal(f.plan.Start)}
	}
	var runs atomic.Int32
	f.Behave = func(_ context.Context, run runnertest.Run) runnertest.Outcome {
		if runs.Add(1); run.Client == "b" && run.Job.Args == lineRateArgs {
			f.clock.SetTime(f.work.Until)
			return runnertest.Fail(cause.StageTransfer, cause.DataMismatch)
		}
		return runnertest.Pass()
	}
	wait := f.begin(pairOn("a", "b", 0))
	testenv.Eventually(t, func() error {
		if timers := f.clock.Waiters(); timers != 2 { // the deadline and the pause
			return fmt.Errorf("%d timers are set", timers)
		}
		return nil
	})
	if got := runs.Load(); got != 2 {
		t.Errorf("%d runs came before the pause, want the 2 light ones", got)
	}
	f.clock.Step(busyPause)
	wantOutcome(t, wait()[0], "a latency Passed", "a bandwidth Passed", "b latency Passed", "b bandwidth Failed DataMismatch Client")
}
