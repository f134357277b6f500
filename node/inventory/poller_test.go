package inventory

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// hang makes reads of a device's state block until answer is called.
func hang(t *testing.T, tree *sysfstest.Tree, device string) (answer func()) {
	t.Helper()
	state := filepath.Join("sys/class/infiniband", device, "ports/1/state")
	tree.Remove(state)
	if err := unix.Mkfifo(filepath.Join(tree.Root, state), 0o600); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.OpenFile(filepath.Join(tree.Root, state), os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = pipe.Close() })
	return func() {
		tree.SetState(device, 1, "4: ACTIVE")
		_ = pipe.Close()
	}
}

func TestAHungAdapterDelaysNoOther(t *testing.T) {
	tree := sysfstest.New(t, compute(3, ib())...)
	s, now := &Scanner{Root: tree.Root}, time.Now()
	wantPools(t, s, "ib: c0 c1 c2")
	await := func(want string) (inv Inventory) {
		t.Helper()
		testenv.Eventually(t, func() (err error) {
			if inv, err = s.Scan(now); err == nil && pools(inv) != want {
				err = fmt.Errorf("got %s, want %s", pools(inv), want)
			}
			return err
		})
		return inv
	}

	answer := hang(t, tree, "c0")
	s.Wait = time.Millisecond
	tree.SetState("c1", 1, stateDown)
	await("ib: c0 c1! c2")

	now = now.Add(hungAfter)
	tree.SetState("c1", 1, "4: ACTIVE")
	if reason := await("ib: c0! c1 c2").Ports[0].Status.Reason; !strings.Contains(reason, "does not answer") {
		t.Errorf("the reason is %q", reason)
	}
	answer()
	await("ib: c0 c1 c2")

	t.Log("one that hangs from the start is listed once that is clear")
	tree.Add(cards("x", 0x50, 1, "1021", "MT_838", ib())[0])
	hang(t, tree, "x0")
	wantPools(t, s, "ib: c0 c1 c2")
	now = now.Add(hungAfter)
	await("ib: c0 c1 c2 x0!")
}

func TestVirtualFunctionsAreSeldomAsked(t *testing.T) {
	tree := sysfstest.New(t, compute(1, roceAt(100))...)
	for i, name := range []string{"idle", "pooled"} {
		tree.Add(adapter{Name: name, Parent: fmt.Sprintf("0000:40:00.%d", i+2), Files: files{"device/physfn": ""}, Ports: []files{ethernet(name)}})
	}
	s, now := &Scanner{Root: tree.Root, Layout: layoutOf(t, "pools: [{name: mine, selector: {devices: [pooled]}}]")}, time.Now()
	wantAfter := func(pause time.Duration, want string) {
		t.Helper()
		now = now.Add(pause)
		inv, err := s.Scan(now)
		if got := pools(inv); err != nil || got != want+"; skipped: idle" || inv.Unpooled[0].Status.State != v1alpha1.PortStateUnknown {
			t.Fatalf("got %q and %+v, %v; want %q, and the idle function never asked", got, inv.Unpooled, err, want)
		}
	}
	wantAfter(0, "roce: c0; mine: pooled")
	wantAfter(time.Second, "roce: c0; mine: pooled")

	tree.SetState("pooled", 1, stateDown)
	wantAfter(virtualInterval/2, "roce: c0; mine: pooled")
	tree.Write("sys/class/net/pooled/operstate", "down")
	wantAfter(time.Second, "roce: c0; mine: pooled!")

	t.Log("it follows its physical function")
	tree.SetState("pooled", 1, "4: ACTIVE")
	tree.SetState("c0", 1, stateDown)
	wantAfter(time.Second, "roce: c0!; mine: pooled!")
	wantAfter(time.Second, "roce: c0!; mine: pooled")
}
