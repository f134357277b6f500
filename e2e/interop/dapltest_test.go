//go:build lab

package interop

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/dapltest/stock"
	"github.com/kubedapl/kubedapl/e2e/lab"
)

// A dapltestPath is an entry of the guests' dat.conf that both programs open, and the rail that it uses.
type dapltestPath struct {
	ia   string
	rail lab.Rail
}

var (
	cmaOnRxe      = dapltestPath{"cma-rxe", lab.RoCE}
	scmOnRxe      = dapltestPath{"scm-rxe", lab.RoCE}
	cmaOnSiw      = dapltestPath{"cma-siw", lab.IWARP}
	dapltestPaths = []dapltestPath{cmaOnRxe, scmOnRxe, cmaOnSiw}
)

// stockCommands is regress.sh and cl.sh, with few iterations, then the flags that they leave out.
func stockCommands(t *testing.T, path dapltestPath) []args.Test {
	t.Helper()
	const (
		mixed = " client RW 4096 1 server RW 2048 4 server RR 1024 1 client RR 2048 1 client SR 1024 3 -f server SR 256 3 -f"
		sends = " client SR 8192 3 server SR 8192 3"
	)
	maxEndpoints := " -t 10 -w 10"
	if path == cmaOnSiw {
		maxEndpoints = " -t 10 -w 3" // stock dapltest cannot make many more there: see docs/dapltest.md
	}
	tests, err := args.Suite("regress")
	if err != nil {
		t.Fatal(err)
	}
	for i := range tests {
		tests[i] = args.Test{Name: "regress-" + tests[i].Name, Args: tests[i].Args + " -i 3"}
	}
	for _, test := range [][2]string{
		{"conn", "-T T -i 1 client SR 4096 server SR 4096"},
		{"trans", "-T T -i 10 client SR 4096 server SR 4096"},
		{"transm", "-T T -P -i 2" + mixed},
		{"transmx", "-T T -P -i 2 client RW 32768 4 server RW 32768 4 server RR 32768 1 client RR 32768 1 " +
			"client SR 16384 4 -f server SR 16384 4 -f"},
		{"transme", "-T T -P -i 2 -w 4" + mixed},
		{"transmet", "-T T -P -i 2 -t 2 -w 4" + mixed},
		{"transmete", "-T T -P -i 2 -t 4 -w 4" + mixed},
		{"transt", "-T T -i 2 -t 4" + sends},
		{"threads", "-T T -i 2 -t 6" + sends},
		{"threadsm", "-T T -i 2 -t 4 -w 4" + sends},
		{"epa", "-T T -i 1" + maxEndpoints + sends},
		{"perf", "-T P -i 16 -m b RW 4096 2"},
		{"rdma-read", "-T P -i 8 RR 32768 1"},
		{"rdma-write", "-T P -i 4 RW 32768 4"},
		{"bw", "-T P -i 4 -p 16 -m b RW 65536 2"},
		{"latb", "-T P -i 16 -p 1 -m b RW 4 1"},
		{"latp", "-T P -i 16 -p 1 -m p RW 4 1"},
		{"validate-rsp", "-T T -i 3 -V -r -w 2" + mixed},
	} {
		tests = append(tests, args.Test{Name: test[0], Args: test[1]})
	}
	return tests
}

// A dapltestServer runs on node1, for clients on node2.
type dapltestServer struct {
	*lab.Process
	path dapltestPath
	port int
}

var dapltestServers atomic.Int32

// serveDapltest gives each server ports of its own, as stock dapltest gives up on any that an
// earlier connection still holds. They lie below the ephemeral ports.
func serveDapltest(t *testing.T, program string, path dapltestPath, options ...string) dapltestServer {
	t.Helper()
	port := 2000 + 2500*int(dapltestServers.Add(1)%12)
	words := append([]string{program, "-T", "S", "-D", path.ia, "-n", strconv.Itoa(port)}, options...)
	return dapltestServer{serve(t, node1, stock.Ready, words...), path, port}
}

// clientCommand returns the command of a client of s. The text is "-T Q" or a test.
func (s dapltestServer) clientCommand(t *testing.T, text string) args.Command {
	t.Helper()
	cmd, err := args.Parse(strings.Fields(fmt.Sprintf("%s -s %s -D %s -n %d", text, node1.Addr(s.path.rail), s.path.ia, s.port)))
	if err != nil {
		t.Fatal(err)
	}
	return cmd
}

// awaitLines returns once the server has printed text count times.
func (s dapltestServer) awaitLines(t *testing.T, text string, count int) {
	t.Helper()
	err := lab.Poll(t.Context(), commandTimeout, "the server's "+text, func(context.Context) error {
		if got := strings.Count(s.Output(), text); got < count {
			return fmt.Errorf("it has printed %d of %d", got, count)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// A dapltestReport is what the tests read of dapltest --json.
type dapltestReport struct {
	Outcome, Stage, Cause, Message string
	StockServer                    bool
	Bytes, CheckedBytes            int64
	BitsPerSecond                  int64
	Endpoints                      int

	restarted bool // after stock's start-up race on siw
}

func startOurClient(t *testing.T, cmd args.Command) *lab.Process {
	t.Helper()
	cmd.JSON = true
	return start(t, node2, append([]string{ourDapltest(t)}, cmd.Words()...)...)
}

// awaitReport returns a client's report, and logs any notice that came before it, such as of a retry.
func awaitReport(t *testing.T, client *lab.Process) (report dapltestReport) {
	t.Helper()
	exit := client.Wait()
	for line := range strings.Lines(client.Output()) {
		if !strings.HasPrefix(line, "{") {
			t.Log(strings.TrimSpace(line))
			report.restarted = report.restarted || strings.Contains(line, "starting again")
		} else if err := json.Unmarshal([]byte(line), &report); err != nil {
			t.Fatal(err)
		}
	}
	if report.Outcome == "" || (exit == nil) != (report.Outcome == "Passed") {
		t.Fatalf("the outcome is %q, but the client ended with: %v", report.Outcome, exit)
	}
	return report
}

func passOurClient(t *testing.T, cmd args.Command) dapltestReport {
	t.Helper()
	report := awaitReport(t, startOurClient(t, cmd))
	if report.Outcome != "Passed" {
		t.Fatal(report.Message)
	}
	return report
}

// passStockClient returns how many runs failed by a race among the client's own threads, before one
// passed.
func passStockClient(t *testing.T, cmd args.Command) (racedRuns int) {
	t.Helper()
	runs := 0
	_, err := stock.Retry(stock.ErrThreadStartRace, func() (stock.Figures, error) {
		if runs++; runs > 1 {
			t.Log(stock.ErrThreadStartRace)
		}
		return stock.Judge(cmd, run(t, node2, append([]string{stockDapltest}, cmd.StockWords()...)...))
	})
	if err != nil {
		t.Fatal(err)
	}
	return runs - 1
}

func TestOurClientAgainstStockServer(t *testing.T) {
	for _, path := range dapltestPaths {
		t.Run(path.ia, func(t *testing.T) {
			server := serveDapltest(t, stockDapltest, path)
			// The server reports each attempt that hit its start-up race as a failed test.
			judged, transactions := 0, 0
			judgeServer := func(t *testing.T, expectFailure bool) {
				output := server.Output()
				if err := stock.JudgeServer(stock.Ready + "\n" + output[judged:]); err != nil && !expectFailure {
					t.Error(err)
				}
				judged = len(output)
			}
			// Stock dapltest fails this against itself: see docs/dapltest.md.
			odd := args.Test{Name: "validate-odd-segments", Args: "-T T -i 3 -V client RW 100 3 client RR 1000 2 client SR 7 3 server SR 9 2"}
			timedWrite := args.Test{Name: "timed-write", Args: "-T P -i 4 --endpoints 4 --warmup 50ms --duration 200ms RW 65536"}
			timedRead := args.Test{Name: "timed-read", Args: "-T P -i 4 --duration 100ms RR 4096"}
			for _, test := range append(stockCommands(t, path), odd, timedWrite, timedRead) {
				ok := t.Run(test.Name, func(t *testing.T) {
					cmd := server.clientCommand(t, test.Args)
					report := passOurClient(t, cmd)
					if !report.StockServer || report.BitsPerSecond <= 0 {
						t.Errorf("got %+v, want a bandwidth from a stock server", report)
					}
					if cmd.Mode == args.Transaction {
						transactions++
						server.awaitLines(t, "Transaction Test Finished", transactions)
					}
					judgeServer(t, report.restarted)
				})
				if !ok {
					t.FailNow() // a stock server rarely recovers
				}
			}
			passOurClient(t, server.clientCommand(t, "-T Q"))
			if err := server.Wait(); err != nil {
				t.Fatal(err)
			}
			judgeServer(t, false)
		})
	}
}

func TestStockClientAgainstOurServer(t *testing.T) {
	for _, path := range dapltestPaths {
		t.Run(path.ia, func(t *testing.T) {
			server := serveDapltest(t, ourDapltest(t), path)
			tests, racedRuns := stockCommands(t, path), 0
			for _, test := range tests {
				if !t.Run(test.Name, func(t *testing.T) { racedRuns += passStockClient(t, server.clientCommand(t, test.Args)) }) {
					t.FailNow()
				}
			}
			passStockClient(t, server.clientCommand(t, "-T Q"))
			if err := server.Wait(); err != nil {
				t.Fatal(err)
			}
			passed, failed := strings.Count(server.Output(), "PASSED"), strings.Count(server.Output(), "FAILED")
			if passed != len(tests) || failed != racedRuns {
				t.Errorf("the server passed %d clients and failed %d, want %d and %d", passed, failed, len(tests), racedRuns)
			}
		})
	}
}
