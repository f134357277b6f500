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

// A liaison keeps two of our own ends informed of each other while a test runs: each ends the
// other's test when its own fails, and neither passes until the other has.
type liaison struct {
	control *control
	watch   *watchdog
	peer    string // "client" or "server"

	heard   chan struct{} // closed once verdict is set
	verdict error
}

// supervise runs test and returns the outcome that both ends agree on. If pulse is not zero, the
// peer is told of progress that often: the target of RDMA sees none for itself.
func (l *liaison) supervise(ctx context.Context, pulse time.Duration, test func() error) error {
	l.heard = make(chan struct{})
	listening, stopListening := context.WithCancel(context.WithoutCancel(ctx))
	var listener sync.WaitGroup
	listener.Go(func() { l.listen(listening) })
	defer listener.Wait()
	defer stopListening()

	pulsing, stopPulsing := context.WithCancel(ctx)
	var pulser sync.WaitGroup
	if pulse > 0 {
		pulser.Go(func() { l.pulse(ctx, pulsing, pulse) })
	}
	err := test()
	if err != nil {
		l.watch.abort(err)
	}
	stopPulsing()
	pulser.Wait()

	if err != nil {
		return l.fail(ctx, asFailure(cause.StageTransfer, err))
	}
	return l.pass(ctx)
}

func (l *liaison) listen(ctx context.Context) {
	defer close(l.heard)
	l.verdict = l.awaitVerdict(ctx)
	if l.verdict != nil {
		l.watch.abort(l.verdict)
	}
}

func (l *liaison) awaitVerdict(ctx context.Context) error {
	for {
		message, err := l.control.receive(ctx)
		if err != nil {
			return err
		}
		switch report := wire.DecodeReport(message); report.Kind {
		case wire.Working:
			l.watch.moved()
		case wire.Passed:
			return nil
		case wire.Failed:
			return reportedFailure(l.peer, report)
		default:
			return faultf(cause.Protocol, "the %s sent a report of type %d, which does not exist", l.peer, report.Kind)
		}
	}
}

// pulse lets a send that is under way finish when pulsing ends, so that no completion is left over.
func (l *liaison) pulse(ctx, pulsing context.Context, interval time.Duration) {
	var seen uint64
	every(pulsing, interval, func() {
		if moves := l.watch.moves.Load(); moves != seen {
			seen = moves
			_ = l.report(ctx, wire.Report{Kind: wire.Working}) // listen meets the same fault
		}
	})
}

func (l *liaison) report(ctx context.Context, report wire.Report) error {
	message := make([]byte, wire.ReportSize)
	report.Encode(message)
	return l.control.send(ctx, message)
}

func (l *liaison) pass(ctx context.Context) error {
	_ = l.report(ctx, wire.Report{Kind: wire.Passed}) // a peer that does not get it fails, and says so
	err := awaitClose(ctx, l.heard)
	if err == nil {
		err = l.verdict
	}
	if err != nil {
		return failed(cause.StageDisconnect, fmt.Errorf("wait for the %s's verdict: %w", l.peer, err))
	}
	return nil
}

// fail tells the peer. A lost connection may be only the echo of the peer's own failure, which
// is then the one to return.
func (l *liaison) fail(ctx context.Context, f *Failure) error {
	if f.Remote {
		return f
	}
	ctx, cancel := withGrace(ctx)
	defer cancel()
	_ = l.report(ctx, reportOf(f)) // the failure may have taken this connection too
	if f.Cause == cause.PeerLost && awaitClose(ctx, l.heard) == nil {
		theirs, ok := errors.AsType[*Failure](l.verdict)
		if ok && (theirs.Cause != cause.PeerLost || errors.Is(theirs, errStopped)) {
			return theirs
		}
	}
	return f
}

func reportOf(f *Failure) wire.Report {
	return wire.Report{Kind: wire.Failed, Stage: string(f.Stage), Cause: string(f.Cause), Message: f.Err.Error()}
}

var errStopped = errors.New("was stopped")

func reportedFailure(peer string, report wire.Report) *Failure {
	f := &Failure{
		Stage: cause.Stage(report.Stage), Cause: cause.Cause(report.Cause), Remote: true,
		Err: fmt.Errorf("the %s reports: %s", peer, report.Message),
	}
	if f.Cause == cause.Canceled {
		f.Cause, f.Err = cause.PeerLost, fmt.Errorf("the %s %w", peer, errStopped)
	}
	return f
}
