//go:build cgo

package cabi_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/internal/testing/dattools"
)

func soft(t *testing.T, ia string) dattools.End {
	t.Helper()
	if _, err := exec.LookPath("dtest"); err != nil {
		t.Skip("needs the stock programs: install dapl2-utils")
	}
	return dattools.End{Start: start, IA: ia, Addr: "127.0.0.1", Dapltest: "/usr/bin/dapltest"}
}

func TestContract(t *testing.T) {
	dattools.Contract(t, dattools.End{Start: start, IA: "plain"}, filepath.Join(folder, "contract"))
}

func TestStockDapltest(t *testing.T) {
	const (
		a = "client SR 256 server RW 4096 server SR 256"
		b = a + " " + a + " client SR 4096 server SR 256"
		m = "client RW 4096 1 server RW 2048 4 server RR 1024 1 client RR 2048 1 client SR 1024 3 -f server SR 256 3 -f"
	)
	for _, ia := range []string{"plain", "checked"} {
		t.Run(ia, func(t *testing.T) {
			dattools.Dapltest(t, soft(t, ia), soft(t, ia),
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

func TestStockDapltestLimits(t *testing.T) { dattools.Limits(t, soft(t, "plain")) }

func TestStockDtestFamily(t *testing.T) {
	for _, program := range []dattools.Program{
		dattools.Dtest, dattools.DtestCNO, dattools.DtestPoll, dattools.DtestPingPong, dattools.DtestStream,
		dattools.Dtestcm, dattools.Dtestsrq,
	} {
		t.Run(program.Command, func(t *testing.T) { program.Run(t, soft(t, "plain"), soft(t, "plain")) })
	}
}

func TestFailureIsExplainedUnlessSilenced(t *testing.T) {
	for mask, explained := range map[string]bool{"": true, "0x3": true, "0": false} {
		p := start(t, "env", "DAPL_DBG_TYPE="+mask, filepath.Join(folder, "contract"), "mistyped", "slots")
		if p.Wait() == nil || strings.Contains(p.Output(), "want transport=soft") != explained {
			t.Errorf("with DAPL_DBG_TYPE=%s, want a failure, explained: %v", mask, explained)
		}
	}
}

// With GOGC=1 the runtime collects after about a megabyte, which one word for each call would pass several times.
func TestPostingAndPollingAllocateNothing(t *testing.T) {
	p := start(t, "env", "GOGC=1", "GODEBUG=gctrace=1", filepath.Join(folder, "contract"), "plain", "costs")
	if err := p.Wait(); err != nil {
		t.Fatal(err)
	}
	const startUp = 2
	if n := strings.Count(p.Output(), " MB goal"); n > startUp {
		t.Errorf("640,000 posts and polls caused %d garbage collections", n)
	}
}

// BenchmarkTable reports the CPU time of calls made from C.
func BenchmarkTable(b *testing.B) {
	out, err := command(b.Context(), filepath.Join(folder, "contract"), "plain", "costs").CombinedOutput()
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
