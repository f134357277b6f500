package service_test

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
	"github.com/kubedapl/kubedapl/runner/runnertest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is one runner on the fake fabric.
type fixture struct {
	runnertest.Fabric

	t        *testing.T
	operator runnerapi.Identity
	address  netip.AddrPort
	ended    chan error
	// stuckOn is the cause that a tool which hangs gives when it is stopped.
	stuckOn cause.Cause
}

func listen(t *testing.T) (net.Listener, netip.AddrPort) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	return listener, netip.MustParseAddrPort(listener.Addr().String())
}

func start(t *testing.T, idle time.Duration) *fixture {
	t.Helper()
	listener, address := listen(t)
	f := &fixture{t: t, operator: runnerapi.NewIdentity(), address: address, ended: make(chan error, 1)}
	server := f.Runner("a", f.operator.Public(), "the token")
	server.Idle = idle
	go func() { f.ended <- server.Serve(t.Context(), listener) }()
	return f
}

func (f *fixture) dial(as runnerapi.Identity, attempt int32, verify func(runnerapi.Credentials) error) (*runnerapi.Session, error) {
	dialer, err := runnerapi.NewDialer(as)
	must(f.t, err)
	return dialer.Dial(f.t.Context(), f.address, runnerapi.Round{Number: 1, Attempt: attempt}, verify)
}

func trust(runnerapi.Credentials) error { return nil }

// hang starts a run that lasts until it is stopped or times out. It returns once that is under way.
func (f *fixture) hang(timeout time.Duration) (session *runnerapi.Session, stopped <-chan struct{}, result <-chan error) {
	running, done, failed := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	f.Behave = func(ctx context.Context, _ runnertest.Run) runnertest.Outcome {
		close(running)
		<-ctx.Done()
		close(done)
		return runnertest.Fail(cause.StageTransfer, cmp.Or(f.stuckOn, cause.Canceled))
	}
	session, err := f.dial(f.operator, 1, trust)
	must(f.t, err)
	f.t.Cleanup(session.Close)
	job := runnerapi.Job{Tool: runnerapi.ToolDapltest, Timeout: timeout, Adapter: runnerapi.Adapter{PodIP: f.address.Addr()}}
	client := job
	client.Client = true
	ready, err := session.Prepare(f.t.Context(), []runnerapi.Job{job, client})
	must(f.t, err)
	go func() {
		replies, err := session.Start(f.t.Context(), []netip.AddrPort{ready[0].Listening, ready[0].Listening})
		if err == nil {
			err = replies[1].Failure
		}
		failed <- err
	}()
	await(f.t, "the run to begin", running)
	return session, done, failed
}

func await[T comparable](t *testing.T, what string, events <-chan T) T {
	t.Helper()
	select {
	case event := <-events:
		return event
	case <-time.After(time.Minute):
		t.Fatal("still waiting for " + what)
		panic("unreachable")
	}
}

func TestOnlyTheOperatorIsShownTheToken(t *testing.T) {
	f := start(t, time.Hour)
	var shown []string
	note := func(runner runnerapi.Credentials) error {
		shown = append(shown, runner.Token)
		return nil
	}
	if _, err := f.dial(runnerapi.NewIdentity(), 1, note); err == nil || shown != nil {
		t.Errorf("another key got %q and %v", shown, err)
	}
	session, err := f.dial(f.operator, 1, note)
	must(t, err)
	if session.Close(); !slices.Equal(shown, []string{"the token"}) {
		t.Errorf("the operator got %q", shown)
	}
}

func TestARunnerOfAnotherVersionIsRefused(t *testing.T) {
	listener, address := listen(t)
	defer listener.Close()
	f := &fixture{t: t, operator: runnerapi.NewIdentity(), address: address}
	config, err := runnerapi.NewIdentity().ServerConfig(f.operator.Public().Fixed)
	must(t, err)
	go func() {
		if conn, err := tls.NewListener(listener, config).Accept(); err == nil {
			defer conn.Close()
			_ = runnerapi.NewConn(conn).Send(runnerapi.Hello{Version: runnerapi.Version + 1, Release: "9.9.9"})
		}
	}()
	if _, err := f.dial(f.operator, 1, trust); !errors.Is(err, runnerapi.ErrVersion) || !strings.Contains(err.Error(), "9.9.9") {
		t.Errorf("got %v", err)
	}
}

func TestLaterAttemptEndsAndLocksOutEarlierOnes(t *testing.T) {
	f := start(t, time.Hour)
	_, stopped, result := f.hang(time.Hour)
	later, err := f.dial(f.operator, 2, trust)
	must(t, err)
	defer later.Close()
	await(t, "the earlier run to stop", stopped)
	if failure, ok := errors.AsType[*runnerapi.Failure](await(t, "the earlier call to end", result)); ok {
		t.Errorf("the interrupted run gave the verdict %#v", failure)
	}
	if _, err := f.dial(f.operator, 1, trust); err == nil || !strings.Contains(err.Error(), "replaced by attempt 2") {
		t.Errorf("got %v", err)
	}
}

func TestJobsStopWithTheirSession(t *testing.T) {
	session, stopped, _ := start(t, time.Hour).hang(time.Hour)
	session.Close()
	await(t, "the run to stop", stopped)
}

func TestTimeoutGivesAVerdict(t *testing.T) {
	for stuckOn, want := range map[cause.Cause]cause.Cause{cause.Canceled: cause.Timeout, cause.PodNetwork: cause.PodNetwork} {
		f := start(t, time.Hour)
		f.stuckOn = stuckOn
		_, _, result := f.hang(time.Millisecond)
		err := await(t, "the call to end", result)
		if failure, ok := errors.AsType[*runnerapi.Failure](err); !ok || failure.Cause != want {
			t.Errorf("got %#v, want %s", err, want)
		}
	}
}

func TestARequestOutOfOrderIsRefused(t *testing.T) {
	f := start(t, time.Hour)
	session, err := f.dial(f.operator, 1, trust)
	must(t, err)
	defer session.Close()
	if _, err := session.Finish(t.Context(), []time.Duration{0}); err == nil || !strings.Contains(err.Error(), "does not fit") {
		t.Errorf("got %v", err)
	}
}

func TestIdleRunnerEnds(t *testing.T) {
	must(t, await(t, "the runner to end", start(t, time.Millisecond).ended))
}
