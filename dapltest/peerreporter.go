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

// A peerReporter keeps two of our own ends informed of each other while a test runs: each ends the
// other's test when its own fails, and neither passes until the other has.
type peerReporter struct {
	control *controlConn
	watch   *watchdog
	peer    string // "client" or "server"

	verdictReady chan struct{} // closed once verdict is set
	verdict      error
}

// supervise runs test and returns the outcome that both ends agree on. If interval is not zero, it
// sends a heartbeat at that interval while data moves: the target of RDMA sees no progress itself.
func (r *peerReporter) supervise(ctx context.Context, interval time.Duration, test func() error) error {
	r.verdictReady = make(chan struct{})
	listening, stopListening := context.WithCancel(context.WithoutCancel(ctx))
	var listener sync.WaitGroup
	listener.Go(func() { r.listen(listening) })
	defer listener.Wait()
	defer stopListening()

	active, stopHeartbeats := context.WithCancel(ctx)
	var heartbeats sync.WaitGroup
	if interval > 0 {
		heartbeats.Go(func() { r.sendHeartbeats(ctx, active, interval) })
	}
	err := test()
	if err != nil {
		r.watch.abort(err)
	}
	stopHeartbeats()
	heartbeats.Wait()

	if err != nil {
		return r.fail(ctx, asFailure(cause.StageTransfer, err))
	}
	return r.pass(ctx)
}

func (r *peerReporter) listen(ctx context.Context) {
	defer close(r.verdictReady)
	r.verdict = r.awaitVerdict(ctx)
	if r.verdict != nil {
		r.watch.abort(r.verdict)
	}
}

func (r *peerReporter) awaitVerdict(ctx context.Context) error {
	for {
		message, err := r.control.receive(ctx)
		if err != nil {
			return err
		}
		switch report := wire.DecodeReport(message); report.Kind {
		case wire.Heartbeat:
			r.watch.recordProgress()
		case wire.Passed:
			return nil
		case wire.Failed:
			return reportedFailure(r.peer, report)
		default:
			return causeErrorf(cause.Protocol, "the %s sent a report of type %d, which does not exist", r.peer, report.Kind)
		}
	}
}

// sendHeartbeats reports progress until active ends. A send that is under way then still finishes,
// so that no completion is left over.
func (r *peerReporter) sendHeartbeats(ctx, active context.Context, interval time.Duration) {
	var seen uint64
	every(active, interval, func() {
		if progress := r.watch.progress(); progress != seen {
			seen = progress
			_ = r.report(ctx, wire.Report{Kind: wire.Heartbeat}) // listen gets the same error
		}
	})
}

func (r *peerReporter) report(ctx context.Context, report wire.Report) error {
	return r.control.send(ctx, report.Encode())
}

func (r *peerReporter) pass(ctx context.Context) error {
	_ = r.report(ctx, wire.Report{Kind: wire.Passed}) // a peer that does not get it fails, and says so
	err := awaitClose(ctx, r.verdictReady)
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
func (r *peerReporter) fail(ctx context.Context, f *Failure) error {
	if f.Remote {
		return f
	}
	ctx, cancel := withGrace(ctx, graceAfter(f))
	defer cancel()
	_ = r.report(ctx, reportOf(f)) // the failure may have broken this connection too
	if (f.Cause == cause.PeerLost || f.Cause == cause.Refused) && awaitClose(ctx, r.verdictReady) == nil {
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
