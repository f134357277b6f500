package dapltest

import (
	"context"
	"errors"
	"syscall"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/internal/cause"
)

var eventCauses = map[dapl.EventKind]cause.Cause{
	dapl.PeerRejected:    cause.Rejected,
	dapl.NonPeerRejected: cause.Refused,
	dapl.Unreachable:     cause.Unreachable,
	dapl.TimedOut:        cause.Timeout,
	dapl.AcceptFailed:    cause.PeerLost,
	dapl.Broken:          cause.PeerLost,
}

// errorCauses is in order of precedence.
var errorCauses = []struct {
	err    error
	reason cause.Cause
}{
	{syscall.ENETDOWN, cause.LinkDown},
	{dapl.ErrLockedMemory, cause.Memlock},
	{dapl.ErrNoAddress, cause.NoAddress},
	{dapl.ErrNoDriver, cause.DriverMismatch},
	{context.DeadlineExceeded, cause.Timeout},
	{context.Canceled, cause.Canceled},
	{dapl.QualifierInUse, cause.PortInUse},
	{dapl.InsufficientResources, cause.Resources},
	{dapl.InvalidAddress, cause.Unreachable},
	{dapl.InvalidParameter, cause.Unsupported},
	{dapl.NotImplemented, cause.Unsupported},
}

func causeOf(err error) cause.Cause {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f.Cause
	}
	if f, ok := errors.AsType[*fault](err); ok {
		return f.reason
	}
	if e, ok := errors.AsType[*dapl.Error](err); ok && eventCauses[e.Event] != "" {
		return eventCauses[e.Event]
	}
	for _, c := range errorCauses {
		if errors.Is(err, c.err) {
			return c.reason
		}
	}
	return cause.Internal
}

// checkCompletion accepts only a successful completion of exactly length bytes.
func checkCompletion(e *dapl.Event, length int) error {
	switch {
	case e.Status == dapl.Flushed:
		return connectionLost(e.EP)
	case e.Status != dapl.Success:
		return faultf(cause.TransferError, "%v: %v", e.Op, e.Status)
	case e.Length != length:
		return faultf(cause.LengthMismatch, "%v of %d bytes completed with %d", e.Op, length, e.Length)
	}
	return nil
}

func connectionLost(ep *dapl.EP) error {
	const advice = "see the peer's output, and whether it was killed or lost its link"
	if err := ep.Err(); err != nil {
		return faultf(cause.PeerLost, "%v; %s", err, advice)
	}
	return faultf(cause.PeerLost, "the peer ended the connection early; %s", advice)
}
