//go:build lab

package interop

import (
	"context"
	"log"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/e2e/lab"
)

// Every test uses the same two guests, so a test leaves them as it found them.
var (
	guests       *lab.Lab
	node1, node2 *lab.Guest
)

func TestMain(m *testing.M) {
	var err error
	if guests, err = lab.Start(context.Background(), lab.Config{Guests: 2}); err != nil {
		log.Fatal(err)
	}
	defer guests.Close()
	node1, node2 = guests.Guests[0], guests.Guests[1]
	m.Run()
}

const (
	stockDapltest = "dapltest-stock"
	// commandTimeout is far above what a command needs, to allow for busy hosts.
	commandTimeout = 3 * time.Minute
)

// ourDapltest returns the guests' path of our dapltest, built from this checkout.
func ourDapltest(t *testing.T) string {
	t.Helper()
	return install(t, "./cmd/dapltest", "/opt/kubedapl/dapltest")
}

// installLibrary makes the guests' dat.conf entries named go-* work for C programs.
func installLibrary(t *testing.T) {
	t.Helper()
	install(t, "./cmd/libdaplgo", "/usr/lib/libdaplgo.so.2", "-buildmode=c-shared")
}

var (
	installMu sync.Mutex
	installed = map[string]bool{}
)

// install builds a main package, once, and puts it at guestPath in both guests.
func install(t *testing.T, pkg, guestPath string, buildFlags ...string) string {
	t.Helper()
	installMu.Lock()
	defer installMu.Unlock()
	if !installed[guestPath] {
		built := filepath.Join(t.TempDir(), filepath.Base(guestPath))
		args := append(append([]string{"build", "-o", built}, buildFlags...), pkg)
		if _, err := guests.Go(t.Context(), args...); err != nil {
			t.Fatal(err)
		}
		if err := guests.Install(t.Context(), built, guestPath); err != nil {
			t.Fatal(err)
		}
		installed[guestPath] = true
	}
	return guestPath
}

// start starts a command as root, with its output line-buffered. It is killed
// when the test ends or after commandTimeout, and a failed test logs its output.
func start(t *testing.T, g *lab.Guest, args ...string) *lab.Process {
	t.Helper()
	return startCommand(t, g, lab.Command{Args: args})
}

// startCommand is start with a choice of user, environment and folder.
func startCommand(t *testing.T, g *lab.Guest, command lab.Command) *lab.Process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), commandTimeout)
	t.Cleanup(cancel)
	args := command.Args
	command.Args = append([]string{"stdbuf", "-oL"}, args...)
	p, err := g.Start(ctx, command)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = p.Wait() // the test has judged it already, or does not care
		if t.Failed() {
			t.Logf("%s: %q printed:\n%s", g.Name, args, p.Output())
		}
	})
	return p
}

// serve starts a server and returns once it has printed ready.
func serve(t *testing.T, g *lab.Guest, ready string, args ...string) *lab.Process {
	t.Helper()
	p := start(t, g, args...)
	if err := p.AwaitOutput(ready); err != nil {
		t.Fatal(err)
	}
	return p
}

// run returns the output of a command, and fails the test unless it exits with 0.
func run(t *testing.T, g *lab.Guest, args ...string) string {
	t.Helper()
	p := start(t, g, args...)
	if err := p.Wait(); err != nil {
		t.Fatal(err)
	}
	return p.Output()
}
