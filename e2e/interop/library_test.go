//go:build lab

package interop

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kubedapl/kubedapl/e2e/lab"
	"github.com/kubedapl/kubedapl/internal/testing/dattools"
)

// These tests run unmodified C programs on libdaplgo.so.2.

func cEnd(g *lab.Guest, ia string, rail lab.Rail) dattools.End {
	return dattools.End{IA: ia, Addr: g.Addr(rail), Dapltest: stockDapltest, Start: func(t *testing.T, args ...string) dattools.Process {
		t.Helper()
		return start(t, g, args...)
	}}
}

const (
	everyOperation = "-T T -i 10 -V -t 2 -w 2 client SR 256 server RW 4096 client RR 4096 2 server SR 256"
	splitRead      = "-T P -i 20 RR 4096 2"
)

func TestLibraryCarriesStockPrograms(t *testing.T) {
	installLibrary(t)
	for _, c := range []struct {
		ia       string
		rail     lab.Rail
		programs []dattools.Program
	}{
		{"go-rxe", lab.RoCE, []dattools.Program{dattools.Dtest, dattools.DtestStream, dattools.Dtestcm, dattools.Dtestsrq, dattools.Dtestx}},
		{"go-siw", lab.IWARP, []dattools.Program{dattools.Dtest, dattools.Dtestcm, dattools.Dtestsrq}},
		{"go-scm-rxe", lab.RoCE, []dattools.Program{dattools.Dtest}},
	} {
		t.Run(c.ia, func(t *testing.T) {
			server, client := cEnd(node1, c.ia, c.rail), cEnd(node2, c.ia, c.rail)
			t.Run("dapltest", func(t *testing.T) { dattools.Dapltest(t, server, client, everyOperation, splitRead) })
			t.Run("limits", func(t *testing.T) { dattools.Limits(t, client) })
			for _, program := range c.programs {
				t.Run(program.Command, func(t *testing.T) { program.Run(t, server, client) })
			}
		})
	}
}

// dtestx checks the value of immediate data, and so its byte order.
func TestLibraryInteroperatesWithStockProvider(t *testing.T) {
	installLibrary(t)
	ours, theirs := cEnd(node1, "go-rxe", lab.RoCE), cEnd(node2, "cma-rxe", lab.RoCE)
	dattools.Dapltest(t, ours, theirs, everyOperation)
	dattools.Dtestx.Run(t, ours, theirs)
}

func TestLibraryKeepsItsContract(t *testing.T) {
	installLibrary(t)
	sources, err := filepath.Glob("../../dapl/cabi/programs/testdata/*.c")
	if err != nil {
		t.Fatal(err)
	}
	const program = "/opt/kubedapl/contract"
	built := filepath.Join(t.TempDir(), "contract")
	if out, err := exec.CommandContext(t.Context(), "cc", append(sources, "-pthread", "-ldat2", "-o", built)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if err := guests.Install(t.Context(), built, program); err != nil {
		t.Fatal(err)
	}
	dattools.Contract(t, cEnd(node1, "go-rxe", lab.RoCE), program)
	dattools.ContractCase(t, cEnd(node1, "go-rxe", lab.RoCE), program, "main_exits")
}
