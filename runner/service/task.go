package service

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const (
	// maxFailureRunes keeps the replies of a whole step within one message.
	maxFailureRunes = 1024
	// reportTimeout is well inside the time that the operator allows beyond a request's own limit.
	reportTimeout = runnerapi.Grace / 3
)

// A task is a job in progress. It has a goroutine of its own, so an adapter that hangs holds up no answer for ever.
type task struct {
	job    runnerapi.Job
	cancel context.CancelFunc
	log    tail

	// ready is closed once watch and listening are set.
	ready     chan struct{}
	watch     Watch
	listening netip.AddrPort
	// server gives a client the address to connect to.
	server chan netip.AddrPort
	// done is closed once reply is set.
	done  chan struct{}
	reply runnerapi.Reply
}

func (s *Server) newTask(ctx context.Context, job runnerapi.Job) *task {
	ctx, cancel := context.WithCancel(ctx)
	t := &task{job: job, cancel: cancel, ready: make(chan struct{}), server: make(chan netip.AddrPort, 1), done: make(chan struct{})}
	t.job.Log = &t.log
	go func() {
		defer close(t.done)
		if t.reply = s.perform(ctx, t); t.reply.Failure != nil {
			t.reply.Failure.Log = t.log.String()
		}
		log := s.Log.With("client", job.Client, "round", job.Round.Number, "device", job.Adapter.Device, "args", job.Args)
		switch failure := t.reply.Failure; {
		case ctx.Err() != nil:
			log.Info("stopped")
		case failure != nil:
			log.Warn("failed", "stage", failure.Stage, "cause", failure.Cause, "error", failure.Message, "log", failure.Log)
		default:
			log.Info("done")
		}
	}()
	return t
}

// perform does t's job unless it would disturb other traffic, and adds the port's report to the reply.
func (s *Server) perform(ctx context.Context, t *task) (reply runnerapi.Reply) {
	job := t.job
	tool := s.Tools[job.Tool]
	if tool == nil {
		reply.Failure = runnerapi.OpenFailure(cause.Unsupported, fmt.Errorf("this runner has no tool %q; leave out runner.image", job.Tool))
		return reply
	}
	var err error
	if job.Adapter, err = s.Machine.Locate(job.Adapter); err != nil {
		return runnerapi.Reply{Failure: runnerapi.OpenFailure(cause.NoAdapter, err)}
	}
	t.watch = s.Machine.Watch(ctx, job)
	defer t.watch.Close()
	if job.Heavy && t.watch.Busy() {
		busy := errors.New("the port is carrying other traffic; run the test again when it is idle")
		return runnerapi.Reply{Failure: runnerapi.OpenFailure(cause.Busy, busy), Port: t.watch.Report(false)}
	}

	if job.Client {
		close(t.ready)
		select {
		case server := <-t.server:
			reply = runClient(ctx, tool, job, server)
		case <-ctx.Done():
		}
	} else {
		reply.Failure = failureOf(tool.Serve(ctx, job, func(at netip.AddrPort) {
			t.listening = at
			close(t.ready)
		}))
	}
	if ctx.Err() == nil { // no one reads the reply of a job that was stopped
		reply.Port = t.watch.Report(reply.Failure != nil)
	}
	return reply
}

func runClient(ctx context.Context, tool Tool, job runnerapi.Job, server netip.AddrPort) runnerapi.Reply {
	ctx, cancel := context.WithTimeout(ctx, job.Timeout)
	defer cancel()
	measured, err := tool.Run(ctx, job, server)
	if err == nil {
		return runnerapi.Reply{Measurement: measured}
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		late := *asFailure(err)
		late.Message = fmt.Sprintf("not finished within the test's timeout of %s: %s", job.Timeout, late.Message)
		if late.Cause != cause.PodNetwork && late.Cause != cause.GPUMemory { // which say that it was not waiting for the fabric
			late.Cause = cause.Timeout
		}
		err = &late
	}
	return runnerapi.Reply{Failure: failureOf(err)}
}

func asFailure(err error) *runnerapi.Failure {
	if failure, ok := errors.AsType[*runnerapi.Failure](err); ok {
		return failure
	}
	return runnerapi.OpenFailure(cause.Internal, err)
}

// failureOf describes a tool's error, if any, for the operator.
func failureOf(err error) *runnerapi.Failure {
	if err == nil {
		return nil
	}
	failure := *asFailure(err)
	failure.Message = fmt.Sprintf("%.*s", maxFailureRunes, failure.Message)
	failure.CausedByPeer = failure.CausedByPeer || failure.Cause == cause.PeerLost
	return &failure
}

// awaitReady answers Prepare.
func (t *task) awaitReady() runnerapi.Reply {
	select {
	case <-t.ready:
	case <-t.done:
		if !isClosed(t.ready) {
			return t.reply
		}
	case <-time.After(runnerapi.PrepareTimeout):
		return t.giveUp(cause.StageOpen, fmt.Sprintf("the port did not open within %s", runnerapi.PrepareTimeout))
	}
	return runnerapi.Reply{Listening: t.listening}
}

// start answers Start.
func (t *task) start(server netip.AddrPort) runnerapi.Reply {
	if !server.IsValid() || !isClosed(t.ready) {
		return runnerapi.Reply{}
	}
	t.watch.Start()
	if !t.job.Client {
		return runnerapi.Reply{}
	}
	t.server <- server
	select {
	case <-t.done:
		return t.reply
	case <-time.After(t.job.Timeout + runnerapi.Grace):
		return t.giveUp(cause.StageTransfer, fmt.Sprintf("the run did not stop within %s of its timeout", runnerapi.Grace))
	}
}

// finish answers Finish. A server that was never reached is still listening, and so reports only its port.
func (t *task) finish(wait time.Duration) runnerapi.Reply {
	defer t.cancel()
	if t.job.Client || !isClosed(t.ready) {
		return runnerapi.Reply{}
	}
	select {
	case <-t.done:
	case <-time.After(wait):
	}
	if isClosed(t.done) {
		return t.reply
	}
	// An adapter that hangs does not answer for its counters either, and the step's other jobs must not wait for it.
	report := make(chan runnerapi.PortReport, 1)
	go func() { report <- t.watch.Report(true) }()
	select {
	case port := <-report:
		return runnerapi.Reply{Unfinished: true, Port: port}
	case <-time.After(reportTimeout):
		return runnerapi.Reply{Unfinished: true}
	}
}

func (t *task) giveUp(stage cause.Stage, message string) runnerapi.Reply {
	t.cancel()
	return runnerapi.Reply{Failure: &runnerapi.Failure{
		Stage: stage, Cause: cause.Internal, Message: message + "; look for driver errors in the node's kernel log", Log: t.log.String(),
	}}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
