package runner

import (
	"bufio"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

var loopback = netip.MustParseAddr("127.0.0.1")

// start runs Main as a pod would, and returns the operator's client for it.
func start(t *testing.T) *runnerapi.Client {
	t.Helper()
	operator := runnerapi.NewIdentity()
	identity := operator.Runner("uid", "node")
	t.Setenv(runnerapi.EnvTest, "uid")
	t.Setenv(runnerapi.EnvIdentity, identity.Encode())
	t.Setenv(runnerapi.EnvOperatorKey, operator.Public().Encode())

	logs, stderr := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- Main(t.Context(), []string{"--address=127.0.0.1", "--port=0"}, stderr)
		_ = stderr.Close()
	}()
	t.Cleanup(func() {
		if got := <-status; got != 0 {
			t.Errorf("exit status %d", got)
		}
	})
	first, _ := bufio.NewReader(logs).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, logs) }()
	_, at, _ := strings.Cut(strings.TrimSpace(first), "address=")
	address, err := netip.ParseAddrPort(at)
	if err != nil {
		t.Fatalf("the runner began with %q", first)
	}
	client, err := runnerapi.NewClient(operator, identity.Public(), address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func softJob(arguments string) runnerapi.Job {
	return runnerapi.Job{
		Key:     runnerapi.Key{Test: "uid", Round: 1, Attempt: 1},
		Adapter: runnerapi.Adapter{PortID: runnerapi.PortID{Device: "soft", Port: 1}, Soft: true, IAParams: "transport=soft", PodIP: loopback},
		Args:    arguments,
		Timeout: 3 * time.Minute,
	}
}

// listen starts job's server and returns its first reply.
func listen(t *testing.T, runner *runnerapi.Client, job runnerapi.Job) (*runnerapi.Call, runnerapi.Reply) {
	t.Helper()
	server, err := runner.Serve(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server, next(t, server)
}

func next(t *testing.T, call *runnerapi.Call) runnerapi.Reply {
	t.Helper()
	reply, err := call.Next()
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func connect(t *testing.T, runner *runnerapi.Client, job runnerapi.Job, server runnerapi.Reply) runnerapi.Reply {
	t.Helper()
	if server.Failure != nil {
		t.Fatalf("the server did not start: %+v", server.Failure)
	}
	job.Server = server.Listening
	reply, err := runner.Run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func wantFailure(t *testing.T, got runnerapi.Reply, stage cause.Stage, reason cause.Cause) {
	t.Helper()
	if got.Failure == nil || got.Failure.Stage != stage || got.Failure.Cause != reason || got.BitsPerSecond != 0 {
		t.Errorf("got %+v with failure %+v, want %s at stage %s", got, got.Failure, reason, stage)
	}
}

func TestQuickSuitePassesOnSoft(t *testing.T) {
	runner := start(t)
	suite, err := args.Suite("quick")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range suite {
		// Several at once, as on a node with several rails.
		t.Run(test.Name, func(t *testing.T) {
			t.Parallel()
			job := softJob(test.Args)
			server, ready := listen(t, runner, job)
			got := connect(t, runner, job, ready)
			if got.Failure != nil || got.BitsPerSecond <= 0 || got.MostBytes <= 0 || !got.Port.Software || got.Port.Busy || got.Latency.P50 <= 0 || got.Latency.Max < got.Latency.P50 {
				t.Fatalf("client: %+v with failure %+v", got, got.Failure)
			}
			if failure := next(t, server).Failure; failure != nil {
				t.Errorf("server: %+v", failure)
			}
		})
	}
}

func TestMissingServerFailsAtConnect(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = listener.Close()
	closed := runnerapi.Reply{Listening: netip.MustParseAddrPort(listener.Addr().String())}
	wantFailure(t, connect(t, start(t), softJob("-T P RW"), closed), "connect", "Refused")
}

func TestMissingDeviceFailsAtOpen(t *testing.T) {
	job := softJob("-T P RW")
	job.Adapter = runnerapi.Adapter{PortID: runnerapi.PortID{Device: "nonesuch_0", Port: 1}, IAParams: "nonesuch_0 1 cm=rdma"}
	if _, got := listen(t, start(t), job); got.Failure == nil || got.Failure.Stage != "open" {
		t.Errorf("got %+v", got.Failure)
	}
}

func TestTimeoutEndsALongRun(t *testing.T) {
	runner, job := start(t), softJob("-T P -i 4000000000 RW 4")
	_, ready := listen(t, runner, job)
	job.Timeout = 500 * time.Millisecond
	got := connect(t, runner, job, ready).Failure
	if got == nil || got.Cause != "Timeout" || !strings.Contains(got.Message, "timeout of 500ms") {
		t.Errorf("got %+v", got)
	}
}

func TestRunnerNeedsTheOperator(t *testing.T) {
	t.Setenv(runnerapi.EnvTest, "")
	var stderr strings.Builder
	if status := Main(t.Context(), nil, &stderr); status != 2 || !strings.Contains(stderr.String(), "create a DaplTest") {
		t.Errorf("status %d: %s", status, &stderr)
	}
}
