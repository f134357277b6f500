// Package service is a runner's end of the protocol in package runnerapi. It hands each job to a [Tool],
// and adds what the [Machine] saw of the job's port.
package service

import (
	"context"
	"net"
	"time"

	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// Server answers the operator's calls. All of its fields must be set.
type Server struct {
	runnerapi.Acceptor

	Tools   map[runnerapi.ToolName]Tool
	Machine Machine
	// Idle is how long to go on without a session, so that a runner does not outlive its operator.
	Idle time.Duration
}

// Serve answers calls on listener until ctx ends or the server has been idle, which are not errors. It closes listener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	gate := newGate(s.Idle, stop)
	return s.Acceptor.Serve(ctx, listener, func(ctx context.Context, conn *runnerapi.Conn) { s.answer(ctx, conn, gate) })
}

func (s *Server) answer(ctx context.Context, conn *runnerapi.Conn, gate *gate) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, conn.Abort)
	var first runnerapi.Request
	if conn.Receive(&first) != nil || first.Begin == nil {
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
