package cabi

// #include "cabi.h"
import "C"

import (
	"context"
	"errors"
	"sync"
	"time"
	"unsafe"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/internal/contain"
)

// maxWaitInCall is how long a thread of the program waits in Go, where it takes no signal. That
// saves short waits the trip through a second thread.
const maxWaitInCall = 2 * time.Millisecond

// longWaits holds the context.CancelFunc of each *C.struct_daplgo_long_wait that is under way.
var longWaits sync.Map

// block calls wait until it has an outcome or timeout has passed, and returns what finish makes of
// that. If it takes long, block returns early and sets pending, on which the thread sleeps in C.
func block(timeout time.Duration, pending *C.uintptr_t, wait func(context.Context) error, finish func(error) (handle, error)) (handle, error) {
	ctx, cancel := context.WithTimeout(context.Background(), min(timeout, maxWaitInCall))
	err := wait(ctx)
	cancel()
	if timeout <= maxWaitInCall || !errors.Is(err, dapl.TimeoutExpired) {
		return finish(err)
	}

	state := (*C.struct_daplgo_long_wait)(C.malloc(C.sizeof_struct_daplgo_long_wait))
	C.sem_init(&state.done, 0, 0)
	ctx, cancel = context.WithTimeout(context.Background(), timeout-maxWaitInCall)
	longWaits.Store(state, cancel)
	go contain.Run(func() {
		defer cancel()
		state.status = guard(func() (err error) {
			state.handle, err = finish(wait(ctx))
			return err
		})
		longWaits.Delete(state)
		C.sem_post(&state.done)
	})
	*pending = C.uintptr_t(uintptr(unsafe.Pointer(state)))
	return 0, nil
}

//export daplgo_wait_abandon
func daplgo_wait_abandon(state *C.struct_daplgo_long_wait) C.DAT_RETURN {
	if cancel, ok := longWaits.Load(state); ok {
		cancel.(context.CancelFunc)()
	}
	return C.DAT_SUCCESS
}
