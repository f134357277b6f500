package runnerapi

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
)

// patientEngine's servers wait until they are stopped, as do its clients if their args are "hang".
type patientEngine struct {
	calls   atomic.Int32
	stopped chan struct{}
}

var somewhere = netip.MustParseAddrPort("192.0.2.1:20000")

func (e *patientEngine) Serve(ctx context.Context, _ Job, listening func(netip.AddrPort)) *Failure {
	e.calls.Add(1)
	listening(somewhere)
	<-ctx.Done()
	e.stopped <- struct{}{}
	return &Failure{Stage: cause.StageConnect}
}

func (e *patientEngine) Run(ctx context.Context, job Job) Reply {
	e.calls.Add(1)
	if job.Args == "hang" {
		<-ctx.Done()
		return Reply{Failure: &Failure{Stage: cause.StageTransfer, Cause: cause.Timeout}}
	}
	return Reply{BitsPerSecond: 42}
}

type fixture struct {
	engine   *patientEngine
	operator Identity
	address  netip.AddrPort
	ended    chan error
}

func start(t *testing.T, idle time.Duration) fixture {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	f := fixture{
		&patientEngine{stopped: make(chan struct{}, 1)}, NewIdentity(),
		netip.MustParseAddrPort(listener.Addr().String()), make(chan error, 1),
	}
	server := Server{Engine: f.engine, Identity: f.operator.Runner("uid", "a"), Operator: f.operator.Public(), Test: "uid", Idle: idle}
	go func() { f.ended <- server.Serve(t.Context(), listener) }()
	return f
}

func (f fixture) client(t *testing.T, as Identity, node string) *Client {
	t.Helper()
	client, err := NewClient(as, f.operator.Runner("uid", node).Public(), f.address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func (f fixture) listen(t *testing.T, job Job) *Call {
	t.Helper()
	call, err := f.client(t, f.operator, "a").Serve(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(call.Close)
	if reply, err := call.Next(); err != nil || reply.Listening != somewhere {
		t.Fatalf("first reply %+v, %v", reply, err)
	}
	return call
}

func jobOf(attempt int32) Job { return Job{Key: Key{"uid", 1, attempt}, Timeout: time.Hour} }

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

func TestEachEndAcceptsOnlyTheExpectedKey(t *testing.T) {
	f := start(t, time.Hour)
	for name, client := range map[string]*Client{
		"a stranger calls":           f.client(t, NewIdentity(), "a"),
		"the runner's own key calls": f.client(t, f.operator.Runner("uid", "a"), "a"),
		"another runner answers":     f.client(t, f.operator, "b"),
	} {
		if _, err := client.Run(t.Context(), jobOf(1)); err == nil || f.engine.calls.Load() != 0 {
			t.Errorf("%s: error %v after %d jobs", name, err, f.engine.calls.Load())
		}
	}
	if reply, err := f.client(t, f.operator, "a").Run(t.Context(), jobOf(1)); err != nil || reply.BitsPerSecond != 42 {
		t.Errorf("the operator calls: %+v, %v", reply, err)
	}
}

func TestLaterAttemptEndsAndLocksOutEarlierOnes(t *testing.T) {
	f := start(t, time.Hour)
	earlier := f.listen(t, jobOf(1))
	client := f.client(t, f.operator, "a")
	if _, err := client.Run(t.Context(), jobOf(2)); err != nil {
		t.Fatal(err)
	}
	await(t, "the earlier server to stop", f.engine.stopped)
	if reply, err := earlier.Next(); err == nil {
		t.Errorf("the interrupted server gave the verdict %+v", reply)
	}
	for want, key := range map[string]Key{"given way to attempt 2": {"uid", 1, 1}, "belongs to test uid": {"other", 1, 3}} {
		if _, err := client.Run(t.Context(), Job{Key: key}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", key, err, want)
		}
	}
}

func TestServerStopsWithItsCall(t *testing.T) {
	f := start(t, time.Hour)
	f.listen(t, jobOf(1)).Close()
	await(t, "the server to stop", f.engine.stopped)
}

func TestTimeoutGivesAVerdict(t *testing.T) {
	f := start(t, time.Hour)
	job := jobOf(1)
	job.Args, job.Timeout = "hang", time.Millisecond
	reply, err := f.client(t, f.operator, "a").Run(t.Context(), job)
	if err != nil || reply.Failure == nil || reply.Failure.Cause != cause.Timeout {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestIdleRunnerEnds(t *testing.T) {
	if err := await(t, "the runner to end", start(t, time.Millisecond).ended); err != nil {
		t.Error(err)
	}
}
