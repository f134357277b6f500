package dapltest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapl/provider"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	// testPort lies below the ephemeral ports. Each server has an address of its own.
	testPort = 20000
	// longTimeout is for tests that should not time out, and shortTimeout for those that should.
	longTimeout, shortTimeout = 2 * time.Minute, 4 * time.Second
	shortTimeoutFlag          = " --timeout 4s"
)

func loopbackAddr() netip.Addr {
	return netip.AddrFrom4([4]byte{127, byte(1 + rand.IntN(250)), byte(rand.IntN(256)), byte(1 + rand.IntN(250))})
}

func openSoftAt(addr netip.Addr) (*dapl.IA, error) {
	return provider.OpenEntry(datconf.NewEntry("soft", datconf.Go, fmt.Sprintf("%v 0 transport=soft crc=off", addr)))
}

// openSoft returns an adapter, and fails the test if anything on it is left open.
func openSoft(t *testing.T) *dapl.IA {
	t.Helper()
	ia, err := openSoftAt(loopbackAddr())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := ia.CloseIfIdle(); err != nil {
			t.Error(err, ia.Close())
		}
	})
	return ia
}

type testServer struct {
	*Server
	sessions chan Session
	stop     context.CancelFunc
	ended    chan struct{}
}

func startServer(t *testing.T, timeout time.Duration) *testServer {
	t.Helper()
	s := &testServer{sessions: make(chan Session, 2*MaxClients), ended: make(chan struct{})}
	var err error
	s.Server, err = Listen(openSoft(t), ServerConfig{Port: testPort, Timeout: timeout, OnSession: func(v Session) { s.sessions <- v }})
	if err != nil {
		t.Fatal(err)
	}
	var ctx context.Context
	ctx, s.stop = context.WithCancel(t.Context())
	go func() {
		defer close(s.ended)
		if err := s.Serve(ctx); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { <-s.ended })
	return s
}

func commandFor(t *testing.T, server netip.Addr, text string) args.Command {
	t.Helper()
	cmd, err := args.Parse(strings.Fields(fmt.Sprintf("-s %v -n %d --timeout %v %s", server, testPort, longTimeout, text)))
	if err != nil {
		t.Fatal(err)
	}
	return cmd
}

// pass runs a test and requires both ends to pass.
func (s *testServer) pass(t *testing.T, text string) *Result {
	t.Helper()
	result, err := Run(t.Context(), openSoft(t), commandFor(t, s.addr.Addr(), text), Observer{})
	if err != nil {
		t.Fatal(err)
	}
	if session := <-s.sessions; session.Err != nil {
		t.Fatal(session.Err)
	}
	return result
}

// wantFailure checks err, and reports whether it came from the other end.
func wantFailure(t *testing.T, err error, stage cause.Stage, reason cause.Cause, words ...string) (remote bool) {
	t.Helper()
	f, ok := errors.AsType[*Failure](err)
	if !ok || f.Stage != stage || f.Cause != reason {
		t.Fatalf("got %v, want %s at stage %s", err, reason, stage)
	}
	for _, word := range words {
		if !strings.Contains(f.Error(), word) {
			t.Errorf("%q lacks %q", f, word)
		}
	}
	return f.Remote
}
