package service

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// hungTool never opens the device "hung", even when it is told to stop.
type hungTool struct {
	Tool

	released chan struct{}
}

func (h hungTool) Serve(ctx context.Context, job runnerapi.Job, listening func(netip.AddrPort)) error {
	if job.Adapter.Device == "hung" {
		<-h.released
		return nil
	}
	listening(netip.MustParseAddrPort("127.0.0.1:1"))
	<-ctx.Done()
	return nil
}

type idleMachine struct{}

func (idleMachine) Locate(adapter runnerapi.Adapter) (runnerapi.Adapter, error) { return adapter, nil }
func (m idleMachine) Watch(context.Context, runnerapi.Job) Watch                { return m }
func (idleMachine) Busy() bool                                                  { return false }
func (idleMachine) Start()                                                      {}
func (idleMachine) Report(bool) runnerapi.PortReport                            { return runnerapi.PortReport{} }
func (idleMachine) Close()                                                      {}

func TestAnAdapterThatHangsFailsOnlyItsOwnJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tool := hungTool{released: make(chan struct{})}
		defer close(tool.released)
		near, far := net.Pipe()
		defer near.Close()
		server := &Server{Tools: map[runnerapi.ToolName]Tool{"": tool}, Machine: idleMachine{}}
		server.Log = slog.New(slog.DiscardHandler)
		go func() { _ = (&session{Server: server, conn: runnerapi.NewConn(far)}).run(t.Context()) }()

		operator := runnerapi.NewConn(near)
		next := func() (response runnerapi.Response) {
			if err := operator.Receive(&response); err != nil {
				t.Fatal(err)
			}
			return response
		}
		next()
		if err := operator.Send(runnerapi.Request{Prepare: []runnerapi.Job{{Adapter: runnerapi.Adapter{Device: "hung"}}, {}}}); err != nil {
			t.Fatal(err)
		}
		response, heartbeats := next(), 0
		for ; response.Heartbeat; response = next() {
			heartbeats++
		}
		hung, well := response.Replies[0], response.Replies[1]
		if hung.Failure == nil || hung.Failure.Cause.Class() != cause.Setup || !well.Listening.IsValid() || heartbeats < 11 {
			t.Errorf("after %d heartbeats: %#v and %+v", heartbeats, hung.Failure, well)
		}
	})
}

// hungMachine never reports on a port.
type hungMachine struct {
	idleMachine

	released chan struct{}
}

func (m hungMachine) Watch(context.Context, runnerapi.Job) Watch { return m }

func (m hungMachine) Report(bool) runnerapi.PortReport {
	<-m.released
	return runnerapi.PortReport{}
}

func TestCountersThatHangDoNotHoldUpTheEndOfAStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machine := hungMachine{released: make(chan struct{})}
		defer close(machine.released)
		server := &Server{Tools: map[runnerapi.ToolName]Tool{"": hungTool{}}, Machine: machine}
		server.Log = slog.New(slog.DiscardHandler)
		task := server.newTask(t.Context(), runnerapi.Job{})
		task.awaitReady()
		if reply := task.finish(runnerapi.Grace); !reply.Unfinished {
			t.Errorf("got %+v", reply)
		}
	})
}
