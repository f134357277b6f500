package dapl

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// Causes that lie in the set-up of a host or pod, not in the fabric. Test for
// them with [errors.Is].
var (
	// ErrLockedMemory means that RLIMIT_MEMLOCK is too low.
	ErrLockedMemory = transport.ErrLockedMemory
	// ErrNoAddress means that the port has no address or GID in this network namespace.
	ErrNoAddress = transport.ErrNoAddress
	// ErrNoDriver means that the device node or a matching driver library is missing.
	ErrNoDriver = transport.ErrNoDriver
	// ErrOutOfBand means that the TCP connection of cm=socket failed, and that it uses another
	// network than the port's, so the failure says nothing about the port.
	ErrOutOfBand = transport.ErrOutOfBand
)

// A Stage is the part of a connection's lifecycle in which something failed.
type Stage string

// Stages, in the order in which they are reached.
const (
	StageOpen       Stage = "open" // the adapter, or any object on it
	StageResolve    Stage = "resolve"
	StageConnect    Stage = "connect"
	StageTransfer   Stage = "transfer"
	StageDisconnect Stage = "disconnect"
)

// An Error is a failed DAT operation.
type Error struct {
	Code  Code
	Stage Stage
	// Event is the connection event that reports the same failure, if any.
	Event EventKind
	// Op says what was tried, and on what.
	Op string
	// Err is the cause, with the remedy where one is known.
	Err error
}

func (e *Error) Error() string {
	name := e.Code.Error()
	if e.Event != 0 {
		name = e.Event.String()
	}
	return fmt.Sprintf("%s: %v (%s)", e.Op, e.Err, name)
}

// Unwrap returns the code and the cause.
func (e *Error) Unwrap() []error { return []error{e.Code, e.Err} }

// An operation names the errors of one call.
type operation struct {
	ia    *IA
	stage Stage
	what  string
}

// fail returns the operation's error, with a DAT code.
func (o operation) fail(code Code, cause error) *Error {
	return &Error{Code: code, Stage: o.stage, Op: o.what + " on " + o.ia.label, Err: cause}
}

// wrap reports the failure of a back end or a context, if there is one.
func (o operation) wrap(cause error) error {
	if cause == nil {
		return nil
	}
	return o.fail(codeOf(cause), cause)
}

func (o operation) closed(kind kind) *Error {
	return o.fail(InvalidHandle, fmt.Errorf("the %s is closed", kind))
}

// inRange refuses a size that the device cannot serve.
func (o operation) inRange(name string, n, minimum, maximum int) error {
	if n < minimum || n > maximum {
		return o.fail(InvalidParameter, fmt.Errorf("%s is %d; use %d to %d", name, n, minimum, maximum))
	}
	return nil
}

var causeCodes = []struct {
	cause error
	code  Code
}{
	{ErrLockedMemory, InsufficientResources},
	{ErrNoAddress, InvalidAddress},
	{context.DeadlineExceeded, TimeoutExpired},
	{context.Canceled, Aborted},
	{errors.ErrUnsupported, NotImplemented},
	{syscall.EADDRINUSE, QualifierInUse},
	{syscall.EADDRNOTAVAIL, InvalidAddress},
	{syscall.EAFNOSUPPORT, InvalidAddress},
	{syscall.ENODEV, InvalidAddress},
	{syscall.ENETUNREACH, InvalidAddress},
	{syscall.EHOSTUNREACH, InvalidAddress},
	{syscall.ENOMEM, InsufficientResources},
	{syscall.ENOBUFS, InsufficientResources},
	{syscall.ENOSPC, InsufficientResources},
	{syscall.EMFILE, InsufficientResources},
	{syscall.ENFILE, InsufficientResources},
	{syscall.EACCES, PrivilegesViolation},
	{syscall.EPERM, PrivilegesViolation},
	{syscall.EFAULT, InvalidParameter},
	{syscall.EINVAL, InvalidParameter},
}

func codeOf(err error) Code {
	for _, c := range causeCodes {
		if errors.Is(err, c.cause) {
			return c.code
		}
	}
	return InternalError
}
