package testrun

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/internal/testenv"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

type countingListener struct {
	net.Listener

	accepted atomic.Int32
}

func (l *countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		l.accepted.Add(1)
	}
	return conn, err
}

func TestPairsOfANodeShareOneConnection(t *testing.T) {
	tcp, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener, operator := &countingListener{Listener: tcp}, runnerapi.NewIdentity()
	server := runnerapi.Server{Identity: operator.Runner("uid", "node"), Operator: operator.Public(), Test: "uid", Idle: time.Hour}
	testenv.Background(t, func(ctx context.Context) error { return server.Serve(ctx, listener) })
	d := &driver{
		key: runnerapi.Key{Test: "uid"}, identity: operator, links: map[string]*link{},
		runners: map[string]runner{"node": {address: netip.MustParseAddrPort(tcp.Addr().String())}},
	}
	defer d.hangUp()

	var pairs sync.WaitGroup
	for range 16 {
		pairs.Go(func() {
			if err := d.ping(t.Context(), "node"); err != nil {
				t.Error(err)
			}
		})
	}
	pairs.Wait()
	if got := listener.accepted.Load(); got != 1 {
		t.Errorf("the runner accepted %d connections, want 1", got)
	}
}
