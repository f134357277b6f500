package runner

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start runs Main as a pod would, and returns the operator's session with it.
func start(t *testing.T) *runnerapi.Session {
	t.Helper()
	operator, tokenFile := runnerapi.NewIdentity(), filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(tokenFile, []byte("the token"), 0o600))
	logs, stderr := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- Main(t.Context(), []string{"--address=127.0.0.1", "--port=0", "--operator-key=" + operator.Public().Encode(), "--token-file=" + tokenFile}, stderr)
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
	dialer, err := runnerapi.NewDialer(operator)
	must(t, err)
	session, err := dialer.Dial(t.Context(), address, runnerapi.Round{Number: 1, Attempt: 1}, func(runner runnerapi.Credentials) error {
		if runner.Token != "the token" {
			return fmt.Errorf("the runner shows %q", runner.Token)
		}
		return nil
	})
	must(t, err)
	t.Cleanup(session.Close)
	return session
}

// softEnds returns the server and the client of a run.
func softEnds(arguments string) []runnerapi.Job {
	server := runnerapi.Job{Tool: runnerapi.ToolDapltest, Args: arguments, Timeout: 3 * time.Minute, Adapter: runnerapi.Adapter{
		Device: "soft", Port: 1, Soft: true, IAParams: "transport=soft", PodIP: netip.MustParseAddr("127.0.0.1"),
	}}
	client := server
	client.Client = true
	return []runnerapi.Job{server, client}
}

// connect prepares jobs, in which each client follows its server, and runs them.
func connect(t *testing.T, runner *runnerapi.Session, jobs []runnerapi.Job) []runnerapi.Reply {
	t.Helper()
	ready, err := runner.Prepare(t.Context(), jobs)
	must(t, err)
	var servers []netip.AddrPort
	for ends := range slices.Chunk(ready, 2) {
		if ends[0].Failure != nil {
			t.Fatalf("a server did not start: %+v", ends[0].Failure)
		}
		servers = append(servers, ends[0].Listening, ends[0].Listening)
	}
	replies, err := runner.Start(t.Context(), servers)
	must(t, err)
	return replies
}

func TestQuickSuitePassesOnSoft(t *testing.T) {
	runner := start(t)
	suite, err := args.Suite("quick")
	must(t, err)
	for _, test := range suite {
		jobs := slices.Repeat(softEnds(test.Args), 2) // as on a node with two rails
		clients := connect(t, runner, jobs)
		servers, err := runner.Finish(t.Context(), slices.Repeat([]time.Duration{runnerapi.Grace}, len(jobs)))
		must(t, err)
		for i := 0; i < len(jobs); i += 2 {
			server, client := servers[i], clients[i+1]
			got := client.Measurement
			if client.Failure != nil || got.BitsPerSecond <= 0 || got.MostBytes <= 0 || got.Latency.P50 <= 0 || got.Latency.Max < got.Latency.P50 {
				t.Errorf("%s: the client says %+v", test.Name, client)
			}
			if server.Failure != nil || server.Unfinished || !server.Port.Software || !client.Port.Software {
				t.Errorf("%s: the server says %+v, and the client's port is %+v", test.Name, server, client.Port)
			}
		}
	}
}

func TestMissingServerFailsAtConnect(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	runner := start(t)
	_, err = runner.Prepare(t.Context(), softEnds("-T P RW")[1:])
	must(t, err)
	replies, err := runner.Start(t.Context(), []netip.AddrPort{netip.MustParseAddrPort(listener.Addr().String())})
	must(t, err)
	if got := replies[0].Failure; got == nil || got.Stage != cause.StageConnect || got.Cause != cause.Refused {
		t.Errorf("got %#v", got)
	}
}

func TestWhatCannotBeOpenedFailsAtOpen(t *testing.T) {
	jobs := slices.Repeat(softEnds("-T P RW")[:1], 3)
	jobs[0].Adapter = runnerapi.Adapter{Device: "nonesuch_0", Port: 1, IAParams: "nonesuch_0 1 cm=rdma"}
	jobs[1].Adapter.Slot, jobs[2].Tool = "nowhere-p1", "nonesuch"
	replies, err := start(t).Prepare(t.Context(), jobs)
	must(t, err)
	for i, reply := range replies {
		if reply.Failure == nil || reply.Failure.Stage != cause.StageOpen {
			t.Errorf("job %d: got %#v", i, reply.Failure)
		}
	}
}

func TestTimeoutEndsALongRun(t *testing.T) {
	jobs := softEnds("-T P -i 4000000000 RW 4")
	jobs[1].Timeout = 500 * time.Millisecond
	got := connect(t, start(t), jobs)[1].Failure
	if got == nil || got.Cause != cause.Timeout || !strings.Contains(got.Message, "timeout of 500ms") {
		t.Errorf("got %#v", got)
	}
}

func TestRunnerNeedsTheOperator(t *testing.T) {
	var stderr strings.Builder
	if status := Main(t.Context(), nil, &stderr); status != 2 || !strings.Contains(stderr.String(), "create a DaplTest") {
		t.Errorf("status %d: %s", status, &stderr)
	}
}
