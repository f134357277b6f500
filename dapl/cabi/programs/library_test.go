//go:build cgo

package programs

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/internal/testing/dattools"
	"github.com/kubedapl/kubedapl/internal/testing/ibmodel"
	"github.com/kubedapl/kubedapl/internal/testing/netns"
)

func soft(ia string) dattools.End {
	return dattools.End{Start: dattools.Local, IA: ia, Addr: "127.0.0.1", Dapltest: "/usr/bin/dapltest"}
}

// model returns the end of a new host with this port.
func model(t *testing.T, ia string, port ibmodel.Port) dattools.End {
	t.Helper()
	host, err := ibmodel.AddHost(port)
	if err != nil {
		t.Fatal(err)
	}
	end := soft(ia)
	end.Addr, end.Start = netns.Addr, func(t *testing.T, args ...string) dattools.Process {
		t.Helper()
		return dattools.Local(t, host.Command(args...)...)
	}
	return end
}

// onEachTransport runs test with a function that makes ends.
func onEachTransport(t *testing.T, test func(*testing.T, func() dattools.End)) {
	t.Helper()
	t.Run("soft", func(t *testing.T) { test(t, func() dattools.End { return soft("plain") }) })
	t.Run("model", func(t *testing.T) { test(t, func() dattools.End { return model(t, "model", ibmodel.Port{}) }) })
}

func contract() string { return filepath.Join(folder, "contract") }

func TestContract(t *testing.T) {
	onEachTransport(t, func(t *testing.T, end func() dattools.End) { dattools.Contract(t, end(), contract()) })
}

func TestContractOfSoft(t *testing.T) {
	for _, ia := range []string{"plain", "checked"} {
		dattools.ContractCase(t, soft(ia), contract(), "unmapped")
	}
	dattools.ContractCase(t, soft("plain"), contract(), "deep_queues")
	dattools.ContractCase(t, soft("plain"), contract(), "main_exits") // the model has a thread of its own
}

func TestReadsVariablesThatTheProgramSets(t *testing.T) {
	if output := dattools.ContractCase(t, model(t, "model", ibmodel.Port{}), contract(), "own_variables"); !strings.Contains(output, "DAPL_IB_SL is") {
		t.Error("the open failed for another reason")
	}
}

func TestPanicOnOwnThreadSparesTheHost(t *testing.T) {
	library := t.TempDir()
	if err := dattools.Local(t, buildLibrary(library, "./testdata/panicking")...).Wait(); err != nil {
		t.Fatal(err)
	}
	end := soft("plain")
	end.Start = func(t *testing.T, args ...string) dattools.Process {
		t.Helper()
		return dattools.Local(t, append([]string{"env", "LD_LIBRARY_PATH=" + library}, args...)...)
	}
	if output := dattools.ContractCase(t, end, contract(), "own_panic"); !strings.Contains(output, "on purpose") {
		t.Error("the panic was not printed")
	}
}

func TestStockDapltest(t *testing.T) {
	const (
		a = "client SR 256 server RW 4096 server SR 256"
		b = a + " " + a + " client SR 4096 server SR 256"
		m = "client RW 4096 1 server RW 2048 4 server RR 1024 1 client RR 2048 1 client SR 1024 3 -f server SR 256 3 -f"
	)
	for name, ends := range map[string][2]dattools.End{
		"soft":          {soft("plain"), soft("plain")},
		"soft with CRC": {soft("checked"), soft("checked")},
		"model":         {model(t, "model", ibmodel.Port{}), model(t, "model", ibmodel.Port{})},
		"least limits":  {model(t, "model", ibmodel.Port{Profile: ibmodel.Minimal}), model(t, "model", ibmodel.Port{Profile: ibmodel.Minimal})},
		"client on scm": {model(t, "model", ibmodel.Port{}), model(t, "scm", ibmodel.Port{})},
	} {
		t.Run(name, func(t *testing.T) {
			dattools.Dapltest(t, ends[0], ends[1],
				"-T T -i 100 client SR 256 server SR 256",
				"-T T -i 100 -V "+a,
				"-T T -i 100 -V client SR 256 server RR 4096 2 server SR 256",
				"-T T -i 200 -t 4 -w 8 "+b, // long enough to avoid stock.ErrThreadStartRace
				"-T T -i 20 -P -w 2 "+m,
				"-T T -i 20 -r "+a,
				"-T P -i 200 -p 16 RW 65536 2",
				"-T P -i 100 RR 4096 2",
				"-T P -i 100 -p 1 -m p RW 4 1")
		})
	}
}

func TestStockDapltestLimits(t *testing.T) {
	onEachTransport(t, func(t *testing.T, end func() dattools.End) { dattools.Limits(t, end()) })
}

func TestStockDtestFamily(t *testing.T) {
	for _, program := range []dattools.Program{
		dattools.Dtest, dattools.DtestCNO, dattools.DtestPoll, dattools.DtestPingPong, dattools.DtestStream,
		dattools.Dtestcm, dattools.Dtestsrq,
	} {
		t.Run(program.Command, func(t *testing.T) {
			onEachTransport(t, func(t *testing.T, end func() dattools.End) { program.Run(t, end(), end()) })
		})
	}
	t.Run("dtestx", func(t *testing.T) {
		// A client on stock scm that comes too early tries again with a malformed request.
		dattools.Dtestx.Run(t, model(t, "scm", ibmodel.Port{}), model(t, "model", ibmodel.Port{}))
	})
}

func TestFailureIsExplainedUnlessSilenced(t *testing.T) {
	for mask, explained := range map[string]bool{"": true, "0x3": true, "0": false} {
		p := dattools.Local(t, "env", "DAPL_DBG_TYPE="+mask, contract(), "mistyped", "slots")
		if p.Wait() == nil || strings.Contains(p.Output(), "want transport=soft") != explained {
			t.Errorf("with DAPL_DBG_TYPE=%s, want a failure, explained: %v", mask, explained)
		}
	}
}

// With GOGC=1 the runtime collects after about a megabyte, which one word for each call would pass several times.
func TestPostingAndPollingAllocateNothing(t *testing.T) {
	p := dattools.Local(t, "env", "GOGC=1", "GODEBUG=gctrace=1", contract(), "plain", "costs")
	if err := p.Wait(); err != nil {
		t.Fatal(err)
	}
	const startUp = 2
	if n := strings.Count(p.Output(), " MB goal"); n > startUp {
		t.Errorf("256,000 posts and polls caused %d garbage collections", n)
	}
}

// BenchmarkTable reports the CPU time of calls made from C.
func BenchmarkTable(b *testing.B) {
	ibmodel.Use(b, ibmodel.Port{SkipsRepeats: true})
	out, err := exec.CommandContext(b.Context(), contract(), "model", "costs").CombinedOutput()
	if err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	b.ReportMetric(0, "ns/op")
	for line := range strings.Lines(string(out)) {
		var (
			value float64
			unit  string
		)
		if _, err := fmt.Sscan(line, &value, &unit); err == nil {
			b.ReportMetric(value, unit)
		}
	}
}
