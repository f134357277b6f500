//go:build rdma

package provider_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/provider"
)

// asUser reports whether the test runs without privilege. If not, it runs the test again so.
func asUser(t *testing.T) bool {
	t.Helper()
	if os.Geteuid() != 0 {
		return true
	}
	again := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
	again.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 1000, Gid: 1000}}
	if out, err := again.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("as a user: %v\n%s", err, out)
	}
	return false
}

func TestLockedMemoryLimitIsNamedWithItsRemedy(t *testing.T) {
	if !asUser(t) {
		return
	}
	const limit = 1 << 20
	must(t, unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: limit, Max: limit}))
	for _, params := range everyCM {
		ia := open(t, params)
		connectedPair(t, ia, ia)
		pz, err := ia.NewPZ()
		must(t, err)
		_, err = pz.Alloc(2*limit, dapl.FullAccess)
		wantOpenError(t, err, dapl.InsufficientResources, "2097152 bytes", "1024 KiB", "ulimit -l", "LimitMEMLOCK")
		if !errors.Is(err, dapl.ErrLockedMemory) {
			t.Errorf("%v is not ErrLockedMemory", err)
		}
		findings := provider.Diagnose(entry(params))
		if last := findings[len(findings)-1]; last.Severity != provider.Warning || !strings.Contains(last.Message, "1024 KiB") {
			t.Errorf("%s: got %+v, want a warning with the limit", params, last)
		}
	}

	must(t, unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{}))
	findings := provider.Diagnose(entry("rxe0 1"))
	if last := findings[len(findings)-1]; last.Severity != provider.Fault || last.Topic != "locked memory" {
		t.Errorf("with a limit of zero got %+v, want that fault", last)
	}
}

func TestDiagnoseCoversEveryTopic(t *testing.T) {
	var topics, messages []string
	for _, f := range provider.Diagnose(entry("rxe0 1 cm=socket")) {
		topics, messages = append(topics, f.Topic+" "+string(f.Severity)), append(messages, f.Message)
	}
	if diff := cmp.Diff([]string{"device node ok", "driver ok", "port ok", "address ok", "locked memory ok"}, topics); diff != "" {
		t.Error(diff)
	}
	text := strings.Join(messages, "\n")
	for _, want := range []string{"/dev/infiniband/uverbs", "ABI", "rxe0 port 1 is ACTIVE", "on eth1", "GID 1 (10.", "RoCE v2"} {
		if !strings.Contains(text, want) {
			t.Errorf("the findings lack %q:\n%s", want, text)
		}
	}
}

func TestLinkChangesAreReported(t *testing.T) {
	setLink := func(state string) {
		t.Helper()
		if out, err := exec.Command("ip", "link", "set", "eth2", state).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	defer cancel()
	ia := open(t, "siw0 1")
	want := func(kind dapl.EventKind) {
		t.Helper()
		if event, err := ia.AsyncEVD().Wait(ctx); err != nil || event.Kind != kind {
			t.Errorf("got %+v (%v), want %v", event, err, kind)
		}
	}

	setLink("down")
	want(dapl.PortDown)
	_, err := provider.OpenEntry(entry("siw0 1"))
	setLink("up")
	want(dapl.PortUp)
	wantOpenError(t, err, dapl.InvalidState, "siw0 port 1 is DOWN")
}
