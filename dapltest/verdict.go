package dapltest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kubedapl/kubedapl/dapltest/internal/wire"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// A reporter keeps two of our own ends informed of each other while a test runs: each ends the
// other's test when its own fails, and neither passes until the other has.
type reporter struct {
	control *control
	watch   *watchdog
	peer    string // "client" or "server"

	heard   chan struct{} // closed once verdict is set
	verdict error
}

// supervise runs test and returns the outcome that both ends agree on. If interval is not zero, the
// peer is told of progress that often: the target of RDMA sees none for itself.
func (r *reporter) supervise(ctx context.Context, interval time.Duration, test func() error) error {
	r.heard = make(chan struct{})
	listening, stopListening := context.WithCancel(context.WithoutCancel(ctx))
	var listener sync.WaitGroup
	listener.Go(func() { r.listen(listening) })
	defer listener.Wait()
	defer stopListening()

	beating, stopBeating := context.WithCancel(ctx)
	var heartbeats sync.WaitGroup
	if interval > 0 {
		heartbeats.Go(func() { r.heartbeat(ctx, beating, interval) })
	}
	err := test()
	if err != nil {
		r.watch.abort(err)
	}
	stopBeating()
	heartbeats.Wait()

	if err != nil {
		return r.fail(ctx, asFailure(cause.StageTransfer, err))
	}
	return r.pass(ctx)
}

func (r *reporter) listen(ctx context.Context) {
	defer close(r.heard)
	r.verdict = r.awaitVerdict(ctx)
	if r.verdict != nil {
		r.watch.abort(r.verdict)
	}
}

func (r *reporter) awaitVerdict(ctx context.Context) error {
	for {
		message, err := r.control.receive(ctx)
		if err != nil {
			return err
		}
		switch report := wire.DecodeReport(message); report.Kind {
		case wire.Working:
			r.watch.moved()
		case wire.Passed:
			return nil
		case wire.Failed:
			return reportedFailure(r.peer, report)
		default:
			return faultf(cause.Protocol, "the %s sent a report of type %d, which does not exist", r.peer, report.Kind)
		}
	}
}

// heartbeat lets a send that is under way finish when beating ends, so that no completion is left over.
func (r *reporter) heartbeat(ctx, beating context.Context, interval time.Duration) {
	var seen uint64
	every(beating, interval, func() {
		if moves := r.watch.moves.Load(); moves != seen {
			seen = moves
			_ = r.report(ctx, wire.Report{Kind: wire.Working}) // listen meets the same fault
		}
	})
}

func (r *reporter) report(ctx context.Context, report wire.Report) error {
	return r.control.send(ctx, report.Encode())
}

func (r *reporter) pass(ctx context.Context) error {
	_ = r.report(ctx, wire.Report{Kind: wire.Passed}) // a peer that does not get it fails, and says so
	err := awaitClose(ctx, r.heard)
	if err == nil {
		err = r.verdict
	}
	if err != nil {
		return failed(cause.StageDisconnect, fmt.Errorf("wait for the %s's verdict: %w", r.peer, err))
	}
	return nil
}

// fail tells the peer. A lost or refused connection may be only the result of the peer's own
// failure, which is then the one to return.
func (r *reporter) fail(ctx context.Context, f *Failure) error {
	if f.Remote {
		return f
	}
	ctx, cancel := withGrace(ctx, graceAfter(f))
	defer cancel()
	_ = r.report(ctx, reportOf(f)) // the failure may have taken this connection too
	if (f.Cause == cause.PeerLost || f.Cause == cause.Refused) && awaitClose(ctx, r.heard) == nil {
		theirs, ok := errors.AsType[*Failure](r.verdict)
		if ok && theirs.Cause != f.Cause && theirs.Cause != cause.Refused {
			return theirs
		}
	}
	return f
}

func reportOf(f *Failure) wire.Report {
	return wire.Report{Kind: wire.Failed, Stage: string(f.Stage), Cause: string(f.Cause), Message: f.Err.Error()}
}

func reportedFailure(peer string, report wire.Report) *Failure {
	f := &Failure{
		Stage: cause.Stage(report.Stage), Cause: cause.Cause(report.Cause), Remote: true,
		Err: fmt.Errorf("the %s reports: %s", peer, report.Message),
	}
	if f.Cause == cause.Canceled {
		f.Err = fmt.Errorf("the %s was stopped", peer)
	}
	return f
}
