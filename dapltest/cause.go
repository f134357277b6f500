package dapltest

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// A causeTable is in order of precedence.
type causeTable []struct {
	err    error
	reason cause.Cause
}

func (table causeTable) find(err error) (cause.Cause, bool) {
	for _, c := range table {
		if errors.Is(err, c.err) {
			return c.reason, true
		}
	}
	return cause.Internal, false
}

// localCauses explain a failure whatever the connection event was.
var localCauses = causeTable{
	{syscall.EMFILE, cause.Resources},
	{syscall.ENFILE, cause.Resources},
	{dapl.ErrOutOfBand, cause.PodNetwork},
	{syscall.ENETDOWN, cause.LinkDown},
	{dapl.ErrLockedMemory, cause.Memlock},
	{dapl.ErrNoAddress, cause.NoAddress},
	{dapl.ErrNoDriver, cause.DriverMismatch},
}

var eventCauses = map[dapl.EventKind]cause.Cause{
	dapl.PeerRejected:    cause.Rejected,
	dapl.NonPeerRejected: cause.Refused,
	dapl.Unreachable:     cause.Unreachable,
	dapl.TimedOut:        cause.Timeout,
	dapl.AcceptFailed:    cause.PeerLost,
	dapl.Broken:          cause.PeerLost,
}

// otherCauses explain the failure of a call.
var otherCauses = causeTable{
	{context.DeadlineExceeded, cause.Timeout},
	{context.Canceled, cause.Canceled},
	{syscall.ETIMEDOUT, cause.Timeout},
	{syscall.EHOSTUNREACH, cause.Unreachable},
	{syscall.EHOSTDOWN, cause.Unreachable},
	{syscall.ENETUNREACH, cause.Unreachable},
	{syscall.ENODATA, cause.Unreachable}, // the neighbour did not answer
	{syscall.ECONNREFUSED, cause.Refused},
	{syscall.ECONNABORTED, cause.PeerLost},
	{syscall.ECONNRESET, cause.PeerLost},
	{syscall.ENOTCONN, cause.PeerLost},
	{syscall.EPIPE, cause.PeerLost},
	{syscall.EPROTO, cause.Protocol},
	{syscall.EADDRNOTAVAIL, cause.NoAddress},
	{syscall.EAFNOSUPPORT, cause.NoAddress},
	{syscall.ENODEV, cause.NoAddress}, // the route to the peer leaves by another interface
	{syscall.EADDRINUSE, cause.PortInUse},
	{syscall.ENOMEM, cause.Resources},
	{syscall.ENOBUFS, cause.Resources},
}

var codeCauses = causeTable{
	{dapl.QualifierInUse, cause.PortInUse},
	{dapl.InsufficientResources, cause.Resources},
	{dapl.InvalidAddress, cause.NoAddress},
	{dapl.InvalidParameter, cause.Unsupported},
	{dapl.NotImplemented, cause.Unsupported},
}

// CauseOf classifies an error of this package or of package dapl. It returns Internal for one that it does not know.
func CauseOf(err error) cause.Cause {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f.Cause
	}
	if f, ok := errors.AsType[*causeError](err); ok {
		return f.reason
	}
	if reason, ok := localCauses.find(err); ok {
		return reason
	}
	if e, ok := errors.AsType[*dapl.Error](err); ok && eventCauses[e.Event] != "" {
		return eventCause(e)
	}
	if reason, ok := otherCauses.find(err); ok {
		return reason
	}
	reason, _ := codeCauses.find(err)
	return reason
}

// eventCause explains the end of a connection. DAT has few events, so a handshake that failed in a
// system call gets the event's cause only if the call's error is one that a path gives.
func eventCause(e *dapl.Error) cause.Cause {
	reason := eventCauses[e.Event]
	errno, failedCall := errors.AsType[syscall.Errno](e.Err)
	if !failedCall || e.Stage == dapl.StageTransfer || reason.Class() != cause.Fabric {
		return reason
	}
	if ofCall, _ := otherCauses.find(errno); ofCall.Class() != cause.Fabric {
		return ofCall
	}
	return reason
}

// checkCompletion accepts only a successful completion of exactly length bytes.
func checkCompletion(e *dapl.Event, length int) error {
	if err := checkStatus(e); err != nil {
		return err
	}
	if e.Length != length {
		return causeErrorf(cause.LengthMismatch, "%v of %d bytes completed with %d", e.Op, length, e.Length)
	}
	return nil
}

func checkStatus(e *dapl.Event) error {
	switch e.Status {
	case dapl.Success:
		return nil
	case dapl.Flushed:
		ended(e.EP)
		return connectionLost(e.EP)
	}
	return causeErrorf(cause.TransferError, "%v: %v", e.Op, e.Status)
}

// postFailure explains a refused post. Drivers refuse work for a broken connection, each with an
// error of its own.
func postFailure(ep *dapl.EP, err error) error {
	if ended(ep) {
		return connectionLost(ep)
	}
	return err
}

// ended reports whether ep's connection is over. It waits a moment, since work can fail before the
// connection's own event says why.
func ended(ep *dapl.EP) bool {
	select {
	case <-ep.Done():
		return true
	case <-time.After(250 * time.Millisecond):
		return false
	}
}

func connectionLost(ep *dapl.EP) error {
	const advice = "see the peer's output, and whether it was killed or lost its link"
	err := ep.Err()
	if err == nil {
		return causeErrorf(cause.PeerLost, "the peer ended the connection early; %s", advice)
	}
	if reason, ok := localCauses.find(err); ok {
		return causeErrorf(reason, "%v", err)
	}
	return causeErrorf(cause.PeerLost, "%v; %s", err, advice)
}
