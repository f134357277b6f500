//go:build cgo

package ibmodel

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kubedapl/kubedapl/internal/testing/netns"
)

//go:embed lib
var sources embed.FS

// Enter runs this program again with the model preloaded, which its children inherit, and in a
// network namespace where socket connection managers find an address. It reports whether it did,
// or else is that second run.
func Enter(ctx context.Context) (ran bool, err error) {
	if netns.Inside() {
		return false, netns.Configure()
	}
	folder, err := os.MkdirTemp("", "ibmodel")
	if err != nil {
		return false, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	if err := os.CopyFS(folder, sources); err != nil {
		return false, err
	}
	files, err := filepath.Glob(filepath.Join(folder, "lib", "*.c"))
	if err != nil {
		return false, err
	}
	library := filepath.Join(folder, "libibmodel.so")
	compile := append([]string{"-O2", "-g", "-flto", "-Wall", "-shared", "-fPIC", "-pthread", "-o", library}, files...)
	if out, err := exec.CommandContext(ctx, "cc", compile...).CombinedOutput(); err != nil {
		return false, fmt.Errorf("compile the model adapter (run make deps): %w: %s", err, out)
	}
	return true, netns.Rerun(ctx, "LD_PRELOAD="+library)
}

// Main is the TestMain of a package whose tests use the model.
func Main(m interface{ Run() int }) {
	ran, err := Enter(context.Background())
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && ran {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		log.Fatal(err)
	}
	if !ran {
		os.Exit(m.Run())
	}
}

// Use gives this process a new host's adapters, named model0 and so on, until the test ends.
func Use(t testing.TB, ports ...Port) Host {
	t.Helper()
	host, err := AddHost(ports...)
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(hostVariable, host.name())
	return host
}
