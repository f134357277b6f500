package runner

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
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
	if err := os.WriteFile(filepath.Join(dir, stockProgram), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return dir
}

func stockJob(provider string) runnerapi.Job {
	job := softJob("-T P RW 1000")
	job.Adapter = runnerapi.Adapter{
		PortID: runnerapi.PortID{Device: "mlx5_0", Port: 1}, Stock: provider, Interface: "lo", PodIP: loopback,
		IAParams: map[string]string{"cma": "lo 0", "scm": "mlx5_0 1"}[provider], Environment: []string{"DAPL_IB_SL=3"},
	}
	return job
}

func TestStockGetsItsOwnDatConf(t *testing.T) {
	for provider, entry := range map[string]string{"cma": `libdaplofa.so.2 dapl.2.0 "lo 0"`, "scm": `libdaploscm.so.2 dapl.2.0 "mlx5_0 1"`} {
		t.Run(provider, func(t *testing.T) {
			dir := fakeStock(t, sayReady+"until [ -e quit ]; do sleep 0.05; done", sayFigures+sayDone)
			runner, job := start(t), stockJob(provider)
			server, ready := listen(t, runner, job)
			if got := connect(t, runner, job, ready); got.BitsPerSecond != 8e6 || got.Latency.P50 != 2500*time.Nanosecond {
				t.Fatalf("client: %+v with failure %+v", got, got.Failure)
			}
			if failure := next(t, server).Failure; failure != nil {
				t.Errorf("server: %+v", failure)
			}
			calls, err := os.ReadFile(filepath.Join(dir, "calls"))
			for want, times := range map[string]int{entry: 3, "with 3 via lo:": 3, "-n 20000": 3, "-s 127.0.0.1": 2} {
				if strings.Count(string(calls), want) != times {
					t.Errorf("want %q %d times in these calls (%v):\n%s", want, times, err, calls)
				}
			}
		})
	}
}

func TestStockClientIsJudgedByMoreThanItsStatus(t *testing.T) {
	for name, c := range map[string]struct {
		script  string
		stage   cause.Stage
		reason  cause.Cause
		timeout time.Duration
	}{
		"fails with status 0":   {`echo "Test Error: Validation Error" >&2; ` + sayFigures + sayDone, "transfer", "DataMismatch", time.Minute},
		"crashes after success": {sayFigures + sayDone + "kill -SEGV $$", "disconnect", "Internal", time.Minute},
		"floods its output":     {"exec yes and again and again and again", "transfer", "Internal", time.Minute},
		"is always overtaken":   {sayFlushed + sayDone, "disconnect", "Internal", time.Minute},
		"hangs":                 {hang, "transfer", "Timeout", time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			fakeStock(t, sayReady+hang, c.script)
			runner, job := start(t), stockJob("cma")
			_, ready := listen(t, runner, job)
			job.Timeout = c.timeout
			wantFailure(t, connect(t, runner, job, ready), c.stage, c.reason)
		})
	}
}

func TestStockClientRunsAgainWhenOvertaken(t *testing.T) {
	fakeStock(t, sayReady+hang, "if [ -e ran ]; then "+sayFigures+"else touch ran; "+sayFlushed+"fi; "+sayDone)
	runner, job := start(t), stockJob("scm")
	_, ready := listen(t, runner, job)
	if got := connect(t, runner, job, ready); got.Failure != nil || got.BitsPerSecond != 8e6 {
		t.Errorf("got %+v with failure %+v", got, got.Failure)
	}
}

func TestStockServerReportsAFailureThatItOutlives(t *testing.T) {
	fakeStock(t, sayReady+`echo "DAPL ERR reg_mr Cannot allocate memory"; `+hang, "")
	server, _ := listen(t, start(t), stockJob("cma"))
	wantFailure(t, next(t, server), "open", "Memlock")
}

func TestStockServerMovesOffAPortInUse(t *testing.T) {
	fakeStock(t, `case "$*" in *20000*) echo "dat_psp_create error: DAT_CONN_QUAL_IN_USE"; exit;; esac; `+sayReady+hang, "")
	if _, ready := listen(t, start(t), stockJob("cma")); ready.Listening.Port() != 20002 {
		t.Errorf("got %+v with failure %+v", ready, ready.Failure)
	}
}

func TestStockSetUpFaults(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	runner, job := start(t), stockJob("cma")
	_, got := listen(t, runner, job)
	wantFailure(t, got, "open", "Unsupported")
	job.Adapter.IAParams = "nonesuch0 0"
	_, got = listen(t, runner, job)
	wantFailure(t, got, "open", "NoAddress")
}

func TestStockRefusesWhatItCannotDo(t *testing.T) {
	fakeStock(t, `echo " ERR: new pkey(0x8001), query (Success) err or key !found, using default pkey_idx=0"; `+sayReady+hang, "")
	runner, job := start(t), stockJob("scm")
	for want, arguments := range map[string]string{"partition": job.Args, "--duration": "-T P --duration 1s RW 65536"} {
		job.Args = arguments
		_, got := listen(t, runner, job)
		if wantFailure(t, got, "open", "Unsupported"); got.Failure != nil && !strings.Contains(got.Failure.Message, want) {
			t.Errorf("%q does not mention %s", got.Failure.Message, want)
		}
	}
}

func TestStockSCMBlamesThePodNetworkForItsTCPStep(t *testing.T) {
	fakeStock(t, "", sayFigures+sayDone)
	runner, job := start(t), stockJob("scm")
	job.Adapter.Interface = ""
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ready := runnerapi.Reply{Listening: netip.AddrPortFrom(loopback, netip.MustParseAddrPort(listener.Addr().String()).Port()-1000)}
	if got := connect(t, runner, job, ready); got.Failure != nil {
		t.Errorf("with the TCP port open: %+v", got.Failure)
	}
	_ = listener.Close()
	wantFailure(t, connect(t, runner, job, ready), "connect", "PodNetwork")
}
