package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/dapltest/stock"
)

// invoke runs a command line, and checks its exit status and that its output matches each pattern.
func invoke(t *testing.T, line string, status int, patterns ...string) string {
	t.Helper()
	var output strings.Builder
	if got := (program{stdout: &output, stderr: &output}).run(t.Context(), strings.Fields(line)); got != status {
		t.Fatalf("%s: exit status %d, want %d:\n%s", line, got, status, &output)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(output.String()) {
			t.Errorf("%s: no match for %q in:\n%s", line, pattern, &output)
		}
	}
	return output.String()
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

// useLoopback makes the name lo open a loopback address of its own, and returns that.
func useLoopback(t *testing.T) string {
	t.Helper()
	addr := fmt.Sprintf("127.%d.%d.1", 1+rand.IntN(250), rand.IntN(256))
	t.Setenv(datconf.OverrideVariable, writeFile(t, datconf.NewEntry("lo", datconf.Go, addr+" 0 transport=soft").String()+"\n"))
	return addr
}

// startServer returns once the server is ready. The channel gets its exit status.
func startServer(ctx context.Context, t *testing.T, line string) <-chan int {
	t.Helper()
	reader, writer := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer writer.Close()
		status <- program{stdout: writer, stderr: writer}.run(ctx, strings.Fields(line))
	}()
	for lines := bufio.NewScanner(reader); lines.Scan(); {
		if lines.Text() == stock.Ready+" - lo" {
			go io.Copy(io.Discard, reader) //nolint:errcheck // it ends with the server
			return status
		}
		t.Log(lines.Text())
	}
	t.Fatal("the server ended before it was ready")
	return nil
}

func TestServerClientsAndQuit(t *testing.T) {
	to := " -D lo -n 20000 -s " + useLoopback(t)
	server := startServer(t.Context(), t, "-T S -D lo -n 20000")
	invoke(t, "-T T -i 100 -w 2 client SR 5000 server RW 10000 2 server SR 50"+to, exitPassed,
		`^----- Stats ---- : 1 threads, 2 EPs$`, `^Total WQE        : +\d+\.\d\d WQE/Sec$`, `^Total Time       : +\d+\.\d\d sec$`,
		`^Total Send       :       1\.00 MB - +\d+\.\d\d MB/Sec$`, `^Total Recv       :       0\.01 MB`,
		`^Total RDMA Read  :       0\.00 MB`, `^Total RDMA Write :       4\.00 MB`, `^PASSED: .* over soft`)
	invoke(t, "-f "+writeFile(t, "\ufeff# a script\r\n-T P -i 128 -p 4\r\nRW 4096 2\r\n")+to, exitPassed,
		`^    Total Data Exchanged : 1\.00 MB$`, `^    Bandwidth            : \d+\.\d\d MB/sec$`, `^raw: RW, 128, 4096, 2, 4(, \d+\.\d\d){6}$`)
	invoke(t, "suite quick"+to, exitPassed, `^bandwidth +Passed .*b/s`, `^PASSED: 3 of 3`)
	invoke(t, "-T Q"+to, exitPassed)
	if status := <-server; status != exitPassed {
		t.Errorf("the server's exit status is %d", status)
	}
	invoke(t, "-T Q"+to, exitFailed, `^FAILED: connect failed \(Refused\)`)
	invoke(t, "suite quick"+to, exitFailed, `^validate +Failed`, `^latency +NotRun$`, `^FAILED: 0 of 3`)
}

func TestInterruptEndsTheServerCleanly(t *testing.T) {
	useLoopback(t)
	ctx, interrupt := context.WithCancel(t.Context())
	server := startServer(ctx, t, "-T S -D lo -n 20000")
	interrupt()
	if status := <-server; status != exitPassed {
		t.Errorf("the server's exit status is %d", status)
	}
}

func TestJSONReport(t *testing.T) {
	var got struct {
		Args, Outcome, Transport             string
		Bytes, CheckedBytes, BitsPerSecond   int64
		LatencyNanoseconds, SetupNanoseconds map[string]int64
	}
	if err := json.Unmarshal([]byte(invoke(t, "self --json -T P -i 100 RR 4096 2", exitPassed)), &got); err != nil {
		t.Fatal(err)
	}
	if got.Args != "-T P -i 100 RR 4096 2" || got.Outcome != "Passed" || got.Transport != "soft" || got.Bytes != 100*8192 ||
		got.CheckedBytes != 101*8192 || got.BitsPerSecond <= 0 || got.LatencyNanoseconds["p99"] <= 0 || got.SetupNanoseconds["connect"] <= 0 {
		t.Errorf("got %+v", got)
	}
	useLoopback(t)
	invoke(t, "-T Q -s 127.0.0.1 -D nope --json", exitFailed, `^{"outcome":"Failed","stage":"open","cause":"NoAdapter","message":".*nope.*"}$`)
	invoke(t, "self --json", exitPassed, `^{"suite":"quick","outcome":"Passed","tests":\[{"test":"validate",`)
}

func TestLimitsKeepStockLines(t *testing.T) {
	useLoopback(t)
	invoke(t, "-T L -D lo -w 8 -m 15 limit_ia limit_ep limit_rpost", exitPassed,
		`^LimitTest: IAs opened: 15$`, `^LimitTest: EPs created: 15$`, `^LimitTest: recv buffers posted per EP: 15$`)
	invoke(t, "-T L -D nope", exitFailed, "nope")
}

func TestWrongUsage(t *testing.T) {
	for line, want := range map[string]string{
		"-T F -f hwconn":        "dapltest check",
		"slef":                  "give self, suite or check",
		"–T S":                  "typographic dash",
		"suite -s h":            "one of quick, regress",
		"suite fast -s h":       `unknown suite "fast"`,
		"suite quick":           "add -s HOST",
		"suite quick -s h -i 5": "no option -i",
		"self -s h":             "remove -s",
		"self -T L":             "-T T or -T P",
		"check a b":             `unexpected "b"`,
		"-f":                    "name of a script",
	} {
		invoke(t, line, exitUsage, regexp.QuoteMeta(want))
	}
}

func TestHelpStatesTheLimitsAndSuites(t *testing.T) {
	for _, line := range []string{"--help", "help", "-T P -h", "suite --help", "self --help", "check --help"} {
		invoke(t, line, exitPassed, "^Exit status")
	}
	text := strings.Join(strings.Fields(help), " ")
	for _, want := range append(args.SuiteNames(),
		fmt.Sprintf("at most %d operations, %d threads, %d endpoints, %d segments and %d GiB in an operation, and %d GiB of buffers",
			args.MaxOps, args.MaxThreads, args.MaxConnections, args.MaxSegments, args.MaxTransfer>>30, args.MaxMemory>>30),
		fmt.Sprintf("%d clients, %d threads and %d endpoints at once, and gives their buffers %d GiB",
			dapltest.MaxClients, dapltest.MaxThreads, dapltest.MaxConnections, dapltest.MaxMemory>>30),
	) {
		if !strings.Contains(text, want) {
			t.Errorf("the help lacks %q", want)
		}
	}
}

// cancelOnWrite acts as a user who presses Ctrl-C on seeing the progress line.
type cancelOnWrite struct {
	strings.Builder
	cancel context.CancelFunc
}

func (w *cancelOnWrite) Write(p []byte) (int, error) {
	w.cancel()
	return w.Builder.Write(p)
}

func TestProgressLineIsErasedOnInterrupt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	terminal := &cancelOnWrite{cancel: cancel}
	status := program{stdout: io.Discard, stderr: terminal, terminal: true}.run(ctx, strings.Fields("self -T P -i 4000000000 RW"))
	if want := "  0% \r\x1b[KFAILED: "; status != exitFailed || !strings.Contains(terminal.String(), want) {
		t.Errorf("got status %d and %q", status, terminal)
	}
}

func TestVersion(t *testing.T) {
	invoke(t, "--version", exitPassed, `^dapltest version \d+\.\d+\.\d+ \(.*go1\.`)
}
