package cabi

/*
#cgo CFLAGS: -I${SRCDIR}/../internal/verbs
#cgo LDFLAGS: -ldat2
#include "cabi.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/internal/verbs"
)

// A status is a DAT return value that needs no explanation, and so is never logged.
type status C.DAT_RETURN

func (s status) Error() string { return fmt.Sprintf("DAT status %#x", uint32(s)) }

const (
	// errEmpty lacks the error class because programs, stock dtest among them, compare with DAT_QUEUE_EMPTY itself.
	errEmpty     status = C.DAT_QUEUE_EMPTY
	errTimeout   status = C.DAPLGO_TIMEOUT
	errQueueFull status = C.DAPLGO_QUEUE_FULL
	errWaiter    status = C.DAPLGO_HAS_WAITER
	errNoWaiting status = C.DAT_CLASS_ERROR | C.DAT_INVALID_STATE | C.DAT_INVALID_STATE_EVD_UNWAITABLE

	modelNotSupported dapl.Code = C.DAT_MODEL_NOT_SUPPORTED
)

// badArgument refuses the argument at position, counted from 1 in the C call.
func badArgument(position status) error {
	return C.DAT_CLASS_ERROR | C.DAT_INVALID_PARAMETER | (C.DAT_INVALID_ARG1 + position - 1)
}

func errorf(code dapl.Code, format string, args ...any) error {
	return fmt.Errorf("%s (%w)", fmt.Sprintf(format, args...), code)
}

// guard runs a call from C. A panic, or a fault on a pointer that the program
// passed, becomes DAT_INTERNAL_ERROR instead of the end of the process.
func guard(call func() error) (result C.DAT_RETURN) {
	defer func() {
		if cause := recover(); cause != nil {
			result = C.DAT_CLASS_ERROR | C.DAT_INTERNAL_ERROR
			logf("call failed with DAT_INTERNAL_ERROR; check the pointers passed to it: %v\n%s", cause, debug.Stack())
		}
	}()
	debug.SetPanicOnFault(true)
	switch err := call().(type) { //nolint:errorlint // A status is never wrapped, and an empty poll must not allocate.
	case nil:
		return C.DAT_SUCCESS
	case status:
		return C.DAT_RETURN(err)
	default:
		return returnCode(err)
	}
}

// with runs a call from C on the object that h names.
func with[T object](h handle, call func(T) error) C.DAT_RETURN {
	return guard(func() error {
		o, err := lookup[T](h)
		if err != nil {
			return err
		}
		return call(o)
	})
}

// returnCode returns err's DAT code, and logs what the code cannot carry: the cause and the remedy.
func returnCode(err error) C.DAT_RETURN {
	code, ok := errors.AsType[dapl.Code](err)
	if !ok {
		code = dapl.InternalError
	}
	expected := code == dapl.TimeoutExpired || code == dapl.Aborted || code == dapl.QueueFull || code == dapl.QualifierInUse
	if !expected {
		logf("%v", err)
	}
	return C.DAT_CLASS_ERROR | C.DAT_RETURN(code)
}

// maxMessages keeps a program that retries in a loop from filling its log.
const maxMessages = 100

var (
	messages atomic.Int64
	silent   = silenced(verbs.Getenv("DAPL_DBG_TYPE"))
)

// silenced reads the stock providers' debug mask, whose lowest bit selects errors.
func silenced(mask string) bool {
	bits, err := strconv.ParseUint(mask, 0, 64)
	return err == nil && bits&1 == 0
}

func logf(format string, args ...any) {
	if silent {
		return
	}
	n := messages.Add(1)
	if n == maxMessages+1 {
		format, args = "%d messages printed; the rest are left out", []any{maxMessages}
	}
	if n <= maxMessages+1 { // os.Stderr would end a program that ignores SIGPIPE
		_, _ = syscall.Write(syscall.Stderr, fmt.Appendf(nil, "libdaplgo: "+format+"\n", args...))
	}
}
