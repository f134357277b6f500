package runnerapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/kubedapl/kubedapl/internal/version"
)

// acceptPause lets a shortage of descriptors pass.
const acceptPause = 100 * time.Millisecond

// Acceptor is a pod's end of the handshake. All of its fields must be set.
type Acceptor struct {
	// Operator returns the key of the only caller that is accepted.
	Operator func() (PublicKey, error)
	// Token returns the pod's token for [TokenAudience].
	Token func() ([]byte, error)
	Log   *slog.Logger
}

// Serve calls handle for each of the operator's connections, until ctx ends. It closes listener, and a connection
// when its context ends or handle returns. Its TLS key is made here, and never leaves the process.
func (a Acceptor) Serve(ctx context.Context, listener net.Listener, handle func(context.Context, *Conn)) error {
	var connections sync.WaitGroup
	defer connections.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	config, err := NewIdentity().ServerConfig(a.Operator)
	if err != nil {
		return err
	}
	for {
		tcp, err := listener.Accept()
		switch {
		case err == nil:
			connections.Go(func() { a.answer(ctx, tcp, config, handle) })
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("serve on %s: %w", listener.Addr(), err)
		default:
			a.Log.Warn("cannot accept a connection", "error", err)
			time.Sleep(acceptPause)
		}
	}
}

// answer serves one connection until either end closes it. TCP's keep-alive ends that of an operator whose node is lost.
func (a Acceptor) answer(ctx context.Context, tcp net.Conn, config *tls.Config, handle func(context.Context, *Conn)) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	secure := tls.Server(tcp, config)
	conn := NewConn(secure)
	context.AfterFunc(ctx, conn.Abort)

	handshake, cancel := context.WithTimeout(ctx, HandshakeTimeout)
	defer cancel()
	if secure.HandshakeContext(handshake) != nil {
		return // as each of the kubelet's probes does; the operator reports its own failures
	}
	token, err := a.Token()
	if err != nil {
		a.Log.Error("cannot read the pod's token, so the operator will refuse this pod", "error", err)
	}
	if conn.Send(Hello{Version: Version, Release: version.Release, Token: string(token)}) == nil {
		handle(ctx, conn)
	}
}
