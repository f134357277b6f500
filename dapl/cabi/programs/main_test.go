//go:build cgo

package programs

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/internal/testing/datconftest"
	"github.com/kubedapl/kubedapl/internal/testing/ibmodel"
)

// folder holds the library, the contract program and their dat.conf.
var folder string

// TestMain runs the tests with the model adapter, and so in a network namespace, where the stock
// programs may listen on their fixed ports.
func TestMain(m *testing.M) { ibmodel.Main(built{m}) }

type built struct{ *testing.M }

func (m built) Run() int {
	var err error
	if folder, err = os.MkdirTemp("", "cabi"); err == nil {
		defer func() { _ = os.RemoveAll(folder) }()
		err = build()
	}
	if err != nil {
		log.Print(err)
		return 1
	}
	return m.M.Run()
}

func buildLibrary(to, pkg string) []string {
	return []string{"go", "build", "-buildmode=c-shared", "-o", filepath.Join(to, datconf.Go.Library()), pkg}
}

func build() error {
	sources, err := filepath.Glob("testdata/*.c")
	if err != nil {
		return err
	}
	for _, args := range [][]string{
		buildLibrary(folder, "../../../cmd/libdaplgo"),
		append(append([]string{"cc", "-O2", "-Wall", "-pthread", "-o", filepath.Join(folder, "contract")}, sources...), "-ldat2"),
	} {
		if out, err := exec.CommandContext(context.Background(), args[0], args[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%q: %s: %s", args, err.Error(), out)
		}
	}
	err = datconftest.Use(folder,
		datconf.NewEntry("plain", datconf.Go, "127.0.0.1 0 transport=soft"),
		datconf.NewEntry("checked", datconf.Go, "lo 0 transport=soft crc=on"),
		datconf.NewEntry("mistyped", datconf.Go, "lo 0 transport=sotf"),
		datconf.NewEntry("model", datconf.Go, "model0 1"),
		datconf.NewEntry("scm", datconf.SCM, "model0 1"),
	)
	return errors.Join(err, os.Setenv("LD_LIBRARY_PATH", folder))
}
