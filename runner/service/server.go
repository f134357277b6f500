// Package service is a runner's end of the protocol in package runnerapi. It hands each job to a [Tool],
// and adds what the [Machine] saw of the job's port.
package service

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
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// acceptPause lets a shortage of descriptors pass.
const acceptPause = 100 * time.Millisecond

// Server answers the operator's calls. All of its fields must be set.
type Server struct {
	Tools   map[runnerapi.ToolName]Tool
	Machine Machine
	// Operator is the only caller that is accepted.
	Operator runnerapi.PublicKey
	// Token returns the pod's token for [runnerapi.TokenAudience].
	Token func() ([]byte, error)
	// Idle is how long to go on without a session, so that a runner does not outlive its operator.
	Idle time.Duration
	Log  *slog.Logger
}

// Serve answers calls on listener until ctx ends or the server has been idle, which are not errors.
// It closes listener. Its TLS key is made here, and never leaves the process.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var connections sync.WaitGroup
	defer connections.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	config, err := runnerapi.NewIdentity().ServerConfig(s.Operator)
	if err != nil {
		return err
	}
	gate := newGate(s.Idle, stop)
	for {
		tcp, err := listener.Accept()
		switch {
		case err == nil:
			connections.Go(func() { s.answer(ctx, tcp, config, gate) })
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("serve on %s: %w", listener.Addr(), err)
		default:
			s.Log.Warn("cannot accept a connection", "error", err)
			time.Sleep(acceptPause)
		}
	}
}

// answer serves one connection until either end closes it. TCP's keep-alive ends that of an operator whose node is lost.
func (s *Server) answer(ctx context.Context, tcp net.Conn, config *tls.Config, gate *gate) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { _ = tcp.Close() })

	secure := tls.Server(tcp, config)
	handshake, cancel := context.WithTimeout(ctx, runnerapi.HandshakeTimeout)
	defer cancel()
	if secure.HandshakeContext(handshake) != nil {
		return // as each of the kubelet's probes does; the operator reports its own failures
	}
	token, err := s.Token()
	if err != nil {
		s.Log.Error("cannot read the pod's token, so the operator will refuse this runner", "error", err)
	}
	conn := runnerapi.NewConn(secure)
	var first runnerapi.Request
	if conn.Send(runnerapi.Hello{Version: runnerapi.Version, Release: version.Release, Token: string(token)}) != nil ||
		conn.Receive(&first) != nil || first.Begin == nil {
		return
	}
	if err := gate.enter(*first.Begin, stop); err != nil {
		_ = conn.Send(runnerapi.Response{Refusal: err.Error()}) // the connection ends either way
		return
	}
	defer gate.leave()
	session := session{Server: s, conn: conn, round: *first.Begin}
	if err := session.run(ctx); err != nil {
		s.Log.Warn("round ended early", "round", session.round.Number, "error", err)
	}
}
