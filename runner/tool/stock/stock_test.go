package stock

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
	"github.com/kubedapl/kubedapl/runner/tool/internal/portrange"
)

const (
	sayReady   = `echo "Dapltest: Service Point Ready - dapl0"; `
	sayDone    = `echo "lo: End of Work -- Client Exiting"; `
	sayFigures = `printf 'Operation Throughput : 1000.0\nLatency\n Arithmetic mean : 2.50 us\n maximum : 9.0 us\n'; `
	sayFlushed = `echo "Test Error: Client_Sync_Send-reaping DTO problem, status = FAILURE"; `
	hang       = "exec sleep 600"
)

// fakeStock puts a script in place of stock dapltest, and returns the folder in which it notes its calls.
// The server and the client run their scripts; -T Q makes the file quit.
func fakeStock(t *testing.T, server, client string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	script := "#!/bin/sh\ncd " + dir + `
echo "$* with $DAPL_IB_SL via $DAPL_SCM_NETDEV: $(grep dapl0 "$DAT_OVERRIDE")" >>calls
case $2 in
S) ` + server + ` ;;
Q) touch quit; ` + sayDone + ` ;;
*) ` + client + ` ;;
esac
`
	if err := os.WriteFile(filepath.Join(dir, program), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return dir
}

var loopback = netip.MustParseAddr("127.0.0.1")

func stockJob(provider string) runnerapi.Job {
	return runnerapi.Job{Log: io.Discard, Args: "-T P RW 1000", Adapter: runnerapi.Adapter{
		Device: "mlx5_0", Port: 1, Provider: provider, Interface: "lo", PodIP: loopback,
		IAParams: map[string]string{"cma": "lo 0", "scm": "mlx5_0 1"}[provider], Environment: []string{"DAPL_IB_SL=3"},
	}}
}

// listen starts a server, which lasts until t ends at most. Its address is not valid if it ended without listening.
func listen(t *testing.T, job runnerapi.Job) (at netip.AddrPort, wait func() error) {
	listening, ended := make(chan netip.AddrPort, 1), make(chan error, 1)
	go func() {
		defer close(listening)
		ended <- new(Tool).Serve(t.Context(), job, func(at netip.AddrPort) { listening <- at })
	}()
	wait = sync.OnceValue(func() error { return <-ended })
	t.Cleanup(func() { _ = wait() })
	return <-listening, wait
}

func wantFailure(t *testing.T, err error, stage cause.Stage, why cause.Cause, message string) {
	t.Helper()
	if got, ok := errors.AsType[*runnerapi.Failure](err); !ok || got.Stage != stage || got.Cause != why || !strings.Contains(got.Message, message) {
		t.Errorf("got %#v, want %s at stage %s with %q", err, why, stage, message)
	}
}

func TestStockGetsItsOwnDatConf(t *testing.T) {
	for provider, entry := range map[string]string{"cma": `libdaplofa.so.2 dapl.2.0 "lo 0"`, "scm": `libdaploscm.so.2 dapl.2.0 "mlx5_0 1"`} {
		t.Run(provider, func(t *testing.T) {
			dir := fakeStock(t, sayReady+"until [ -e quit ]; do sleep 0.05; done", sayFigures+sayDone)
			at, wait := listen(t, stockJob(provider))
			if got, err := new(Tool).Run(t.Context(), stockJob(provider), at); got.BitsPerSecond != 8e6 || got.Latency.P50 != 2500*time.Nanosecond {
				t.Fatalf("client: %+v, %v", got, err)
			}
			if err := wait(); err != nil {
				t.Errorf("server: %v", err)
			}
			calls, err := os.ReadFile(filepath.Join(dir, "calls"))
			for want, times := range map[string]int{entry: 3, "with 3 via lo:": 3, fmt.Sprint("-n ", at.Port()): 3, "-s 127.0.0.1": 2} {
				if strings.Count(string(calls), want) != times {
					t.Errorf("want %q %d times in these calls (%v):\n%s", want, times, err, calls)
				}
			}
		})
	}
}

func TestStockClientIsJudgedByMoreThanItsStatus(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		stage  cause.Stage
		reason cause.Cause
	}{
		"fails with status 0":   {`echo "Test Error: Validation Error" >&2; ` + sayFigures + sayDone, "transfer", "DataMismatch"},
		"crashes after success": {sayFigures + sayDone + "kill -SEGV $$", "disconnect", "Internal"},
		"floods its output":     {"exec yes and again and again and again", "transfer", "Internal"},
		"disconnects early":     {sayFlushed + sayDone, "disconnect", "Internal"},
	} {
		t.Run(name, func(t *testing.T) {
			fakeStock(t, "", c.script)
			_, err := new(Tool).Run(t.Context(), stockJob("cma"), netip.AddrPortFrom(loopback, portrange.First))
			wantFailure(t, err, c.stage, c.reason, "")
		})
	}
}

func TestAStockClientThatHangsIsKilled(t *testing.T) {
	fakeStock(t, "", hang)
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err := new(Tool).Run(ctx, stockJob("cma"), netip.AddrPortFrom(loopback, portrange.First))
	wantFailure(t, err, "transfer", "Internal", "killed")
}

func TestStockClientRunsAgainAfterAnEarlyDisconnect(t *testing.T) {
	fakeStock(t, "", "if [ -e ran ]; then "+sayFigures+"else touch ran; "+sayFlushed+"fi; "+sayDone)
	if got, err := new(Tool).Run(t.Context(), stockJob("scm"), netip.AddrPortFrom(loopback, portrange.First)); err != nil || got.BitsPerSecond != 8e6 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestStockServerReportsAFailureThatItOutlives(t *testing.T) {
	fakeStock(t, sayReady+`echo "DAPL ERR reg_mr Cannot allocate memory"; `+hang, "")
	_, wait := listen(t, stockJob("cma"))
	wantFailure(t, wait(), "open", "Memlock", "")
}

func TestStockServerMovesOffAPortInUse(t *testing.T) {
	dir := fakeStock(t, `mkdir tried && echo "dat_psp_create error: DAT_CONN_QUAL_IN_USE" && exit; `+sayReady+hang, "")
	at, _ := listen(t, stockJob("cma"))
	calls, err := os.ReadFile(filepath.Join(dir, "calls"))
	first, second, _ := strings.Cut(string(calls), "\n")
	if port := fmt.Sprint("-n ", at.Port()); strings.Contains(first, port) || !strings.Contains(second, port) {
		t.Errorf("it listens at %s after these calls (%v):\n%s", at, err, calls)
	}
}

func TestStockSetUpFaults(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	job := stockJob("cma")
	_, wait := listen(t, job)
	wantFailure(t, wait(), "open", "Unsupported", "image must hold")
	job.Adapter.IAParams = "nonesuch0 0"
	_, wait = listen(t, job)
	wantFailure(t, wait(), "open", "NoAddress", "nonesuch0")
}

func TestStockRefusesWhatItCannotDo(t *testing.T) {
	fakeStock(t, `echo " ERR: new pkey(0x8001), query (Success) err or key !found, using default pkey_idx=0"; `+sayReady+hang, "")
	job := stockJob("scm")
	for want, arguments := range map[string]string{"partition": job.Args, "--duration": "-T P --duration 1s RW 65536"} {
		job.Args = arguments
		_, wait := listen(t, job)
		wantFailure(t, wait(), "open", "Unsupported", want)
	}
}

func TestStockSCMBlamesThePodNetworkForItsTCPStep(t *testing.T) {
	fakeStock(t, "", sayFigures+sayDone)
	job := stockJob("scm")
	job.Adapter.Interface = ""
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := netip.AddrPortFrom(loopback, netip.MustParseAddrPort(listener.Addr().String()).Port()-1000)
	if _, err := new(Tool).Run(t.Context(), job, server); err != nil {
		t.Errorf("with the TCP port open: %v", err)
	}
	_ = listener.Close()
	_, err = new(Tool).Run(t.Context(), job, server)
	wantFailure(t, err, "connect", "PodNetwork", "allow TCP ports")
}
