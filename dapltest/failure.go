package dapltest

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/kubedapl/kubedapl/internal/cause"
)

// A Failure says where and why a test failed.
type Failure struct {
	Stage cause.Stage
	Cause cause.Cause
	// Client and Server name the two ends, as far as they are known.
	Client, Server string
	// Remote is set if the failure happened at the other end, which reported it.
	Remote bool
	Err    error
}

// Error gives the stage, the cause, both ends and the detail on one line.
func (f *Failure) Error() string {
	ends := ""
	switch {
	case f.Client != "":
		ends = fmt.Sprintf(" between client %s and server %s", f.Client, f.Server)
	case f.Server != "":
		ends = " on server " + f.Server
	}
	return fmt.Sprintf("%s failed (%s)%s: %v", f.Stage, f.Cause, ends, f.Err)
}

// Unwrap returns Err.
func (f *Failure) Unwrap() error { return f.Err }

// OpenFailure describes an error from opening an adapter.
func OpenFailure(err error) *Failure {
	f := &Failure{Stage: cause.StageOpen, Cause: CauseOf(err), Err: err}
	switch {
	case f.Cause == cause.Internal, f.Cause == cause.Unsupported, f.Cause == cause.NoAddress && errors.Is(err, syscall.ENODEV):
		f.Cause = cause.NoAdapter
	case f.Cause.Class() == cause.Fabric && f.Cause != cause.LinkDown: // nothing has been sent yet
		f.Cause = cause.Internal
	}
	return f
}

// failed makes a [*Failure] of err, unless it is nil or one already.
func failed(stage cause.Stage, err error) error {
	if err == nil {
		return nil
	}
	return asFailure(stage, err)
}

func asFailure(stage cause.Stage, err error) *Failure {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f
	}
	f := &Failure{Stage: stage, Cause: CauseOf(err), Err: err}
	if stage == cause.StageOpen && f.Cause == cause.Timeout { // preparing waits for nothing but this machine
		f.Cause = cause.Internal
	}
	return f
}

// withEnds names the ends in err, which is nil or a [*Failure].
func withEnds(client, server string, err error) error {
	if err == nil {
		return nil
	}
	f := *asFailure(cause.StageOpen, err)
	f.Client, f.Server = client, server
	return &f
}

// contextCause replaces the error of a wait that ctx ended with the cause of ctx.
func contextCause(ctx context.Context, err error) error {
	if ctx.Err() == nil || !errors.Is(err, ctx.Err()) {
		return err
	}
	why := context.Cause(ctx)
	if CauseOf(why) == cause.Internal {
		return &causeError{CauseOf(ctx.Err()), why.Error()}
	}
	return why
}

// A causeError is an error that this package detects, and whose cause it therefore knows.
type causeError struct {
	reason cause.Cause
	text   string
}

func causeErrorf(reason cause.Cause, format string, values ...any) error {
	return &causeError{reason, fmt.Sprintf(format, values...)}
}

func (f *causeError) Error() string { return f.text }
