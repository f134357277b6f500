//go:build lab

package interop

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/e2e/lab"
	"github.com/kubedapl/kubedapl/internal/cause"
)

func TestDapltestValidatesOnEveryPath(t *testing.T) {
	for _, path := range dapltestPaths {
		t.Run(path.ia, func(t *testing.T) {
			server := serveDapltest(t, ourDapltest(t), path)
			passOurClient(t, server.clientCommand(t, "-T T -i 3 -V -r -t 2 -w 2 client RW 1001 3 server RW 257 4 client RR 333 4 server RR 4097 2 "+
				"client SR 0 -f server SR 77 3 -f"))
			// The unprivileged user can lock 8 MiB.
			words := append([]string{ourDapltest(t), "suite", "quick"}, server.clientCommand(t, "-T Q").Words()[2:]...)
			client := startCommand(t, node2, lab.Command{Args: words, UID: lab.User})
			if err := client.Wait(); err != nil {
				t.Fatal(err)
			}
			t.Log(client.Output())
		})
	}
}

// receivedBytes returns how many bytes the guest's interface on rail has received.
func receivedBytes(t *testing.T, g *lab.Guest, rail lab.Rail) (bytes int64) {
	t.Helper()
	if _, err := fmt.Sscan(run(t, g, "cat", "/sys/class/net/"+rail.Netdev+"/statistics/rx_bytes"), &bytes); err != nil {
		t.Fatal(err)
	}
	return bytes
}

// The client overwrites its buffer before each read of the second pass, and compares it afterwards.
// The network's own count shows that the pipelined reads were whole too.
func TestFieldFailureTwoSegmentReadOnIWARP(t *testing.T) {
	const reads, size = 100, 8192
	for _, program := range []string{ourDapltest(t), stockDapltest} {
		server := serveDapltest(t, program, cmaOnSiw)
		before := receivedBytes(t, node2, lab.IWARP)
		report := passOurClient(t, server.clientCommand(t, "-T P -i 100 RR 4096 2"))
		if arrived := receivedBytes(t, node2, lab.IWARP) - before; report.Bytes != reads*size || report.CheckedBytes != (reads+1)*size || arrived < 2*reads*size {
			t.Errorf("against %s: got %+v, and %d bytes arrived", program, report, arrived)
		}
	}
}

func TestFieldFailureServerNeverEndsOnSocketConnections(t *testing.T) {
	server := serveDapltest(t, ourDapltest(t), scmOnRxe)
	killed := startEndless(t, server)
	if err := killed.Signal(syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	if err := server.AwaitOutput("(PeerLost)"); err != nil {
		t.Fatal(err)
	}
	passOurClient(t, server.clientCommand(t, "-T T -i 10 client SR server SR"))
	passOurClient(t, server.clientCommand(t, "-T Q"))
	if err := server.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestFieldFailureManyEndpointsOnRDMACM(t *testing.T) {
	for _, path := range []dapltestPath{cmaOnRxe, cmaOnSiw} {
		server := serveDapltest(t, ourDapltest(t), path)
		passOurClient(t, server.clientCommand(t, "-T T -i 2 -t 16 -w 16 client SR 256 server SR 256"))
	}
}

// startEndless returns a client whose server has accepted its test.
func startEndless(t *testing.T, server dapltestServer, options ...string) *lab.Process {
	t.Helper()
	client := startOurClient(t, server.clientCommand(t, "-T T -d -i 4000000000 client SR 64 server SR 64 "+strings.Join(options, " ")))
	if err := client.AwaitOutput("running the test"); err != nil {
		t.Fatal(err)
	}
	return client
}

func TestDapltestEndsOnANetworkPartition(t *testing.T) {
	for _, path := range []dapltestPath{cmaOnRxe, cmaOnSiw} {
		t.Run(path.ia, func(t *testing.T) {
			server := serveDapltest(t, ourDapltest(t), path, "--timeout", "8s")
			client := startEndless(t, server, "--timeout", "8s")
			forward := func(ctx context.Context, on bool) {
				if err := node1.SetForwarding(ctx, path.rail, on); err != nil {
					t.Fatal(err)
				}
			}
			forward(t.Context(), false)
			t.Cleanup(func() { forward(context.WithoutCancel(t.Context()), true) })

			report := awaitReport(t, client)
			t.Log(report.Message)
			ends := regexp.MustCompile(node2.Addr(path.rail) + ".*" + node1.Addr(path.rail))
			if report.Outcome != "Failed" || report.Cause == "Internal" || !ends.MatchString(report.Message) {
				t.Errorf("got %+v, want a failure that names a cause and both ends", report)
			}
			if err := server.AwaitOutput("FAILED"); err != nil {
				t.Fatal(err)
			}
		})
	}
}

// siw connects inside rdma_connect, and TCP would go on trying there for two minutes.
func TestDapltestEndsWhenItsRequestIsDropped(t *testing.T) {
	server := serveDapltest(t, ourDapltest(t), cmaOnSiw)
	defer drop(t, "iifname "+lab.IWARP.Netdev)()
	client := append([]string{"timeout", "--signal=KILL", "60", ourDapltest(t), "--timeout", "2s"}, server.clientCommand(t, "-T Q").Words()...)
	p := start(t, node2, client...)
	if exit, ok := errors.AsType[*lab.ExitError](p.Wait()); !ok || exit.Status != 1 || !strings.Contains(p.Output(), "connect failed (Timeout)") {
		t.Errorf("got %v, want status 1 and a timeout at stage connect", exit)
	}
}

// drop makes node1 drop the packets that match as they arrive. One dropped as it leaves would fail
// rxe's send, which no fabric does.
func drop(t *testing.T, match string) (restore func()) {
	t.Helper()
	run(t, node1, "nft", "table ip cut { chain in { type filter hook input priority 0; "+match+" drop; }; }")
	return func() { run(t, node1, "nft", "delete table ip cut") }
}

func quickTest(t *testing.T, name string) string {
	t.Helper()
	tests, err := args.Suite("quick")
	if err != nil {
		t.Fatal(err)
	}
	return tests[slices.IndexFunc(tests, func(test args.Test) bool { return test.Name == name })].Args
}

// The network's own count shows that the bytes of a timed run were sent.
func TestTimedRunCountsWhatArrived(t *testing.T) {
	for _, path := range dapltestPaths {
		server, before := serveDapltest(t, ourDapltest(t), path), receivedBytes(t, node1, path.rail)
		report := passOurClient(t, server.clientCommand(t, quickTest(t, "bandwidth")))
		if arrived := receivedBytes(t, node1, path.rail) - before; report.Endpoints != 4 || report.Bytes <= 0 || arrived < report.Bytes {
			t.Errorf("%s: got %+v, and %d bytes arrived", path.ia, report, arrived)
		}
	}
}

func TestQuickTellsLargePacketsFromSmall(t *testing.T) {
	server := serveDapltest(t, ourDapltest(t), cmaOnRxe)
	defer drop(t, "iifname "+lab.RoCE.Netdev+" meta length > 1000")()
	passOurClient(t, server.clientCommand(t, quickTest(t, "latency")))
	report := awaitReport(t, startOurClient(t, server.clientCommand(t, quickTest(t, "validate"))))
	if report.Stage != "transfer" || cause.Cause(report.Cause).Class() != cause.Fabric {
		t.Errorf("got %+v, want a transfer that the fabric failed", report)
	}
}

func TestBlockedTCPBlamesTheNetworkThatItUses(t *testing.T) {
	const port, node1Management = 1500, "10.10.0.1"
	defer drop(t, fmt.Sprint("tcp dport ", port+1000))()
	for server, want := range map[string]cause.Cause{node1.Addr(lab.RoCE): cause.Timeout, node1Management: cause.PodNetwork} {
		cmd := dapltestServer{path: scmOnRxe, port: port}.clientCommand(t, "-T Q --timeout 2s")
		cmd.Server = server
		if report := awaitReport(t, startOurClient(t, cmd)); report.Cause != string(want) {
			t.Errorf("got %+v, want %s", report, want)
		}
	}
}

func TestDapltestReportsTheServersLockedMemoryLimit(t *testing.T) {
	server := dapltestServer{path: cmaOnRxe, port: 1500}
	server.Process = startCommand(t, node1, lab.Command{Args: []string{ourDapltest(t), "-T", "S", "-D", cmaOnRxe.ia, "-n", "1500"}, UID: lab.User})
	if err := server.AwaitOutput("Ready"); err != nil {
		t.Fatal(err)
	}
	if report := awaitReport(t, startOurClient(t, server.clientCommand(t, "-T P -i 1 RW 16777216"))); report.Cause != "Memlock" {
		t.Errorf("got %+v, want Memlock", report)
	}
	passOurClient(t, server.clientCommand(t, "-T P -i 1 RW"))
}

func TestDapltestLimitsAndCheck(t *testing.T) {
	for _, path := range dapltestPaths {
		output := startCommand(t, node1, lab.Command{Args: []string{ourDapltest(t), "-T", "L", "-D", path.ia, "-w", "8", "-m", "20"}, UID: lab.User})
		if err := output.Wait(); err != nil {
			t.Fatal(err)
		}
		if got := output.Output(); strings.Count(got, ": 20\n") != 9 || !strings.Contains(got, "Largest LMR was 0x") || !strings.Contains(got, "locked") {
			t.Errorf("%s: want 20 of everything, and regions up to the locked-memory limit", path.ia)
		}
	}
	// The entries for libdaplgo are left out, as only some tests install it.
	output := run(t, node1, "sh", "-c", "grep -v ^go- /etc/dat.conf >/tmp/stock.conf && "+ourDapltest(t)+" check /tmp/stock.conf")
	t.Log(output)
	if !strings.Contains(output, "these names open: cma-rxe, cma-siw, scm-rxe") {
		t.Error("want every stock entry to open")
	}
}
