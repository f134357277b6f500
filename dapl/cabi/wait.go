package cabi

// #include "cabi.h"
import "C"

import (
	"context"
	"errors"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
)

// daplgo_evd_poll succeeds if the caller should check the event cache again.
//
//export daplgo_evd_poll
func daplgo_evd_poll(h C.uintptr_t) C.DAT_RETURN {
	return with(h, func(e *evd) error {
		e.mu.Lock()
		defer e.mu.Unlock()
		if err := e.checkIdle(); err != nil {
			return err
		}
		return e.poll()
	})
}

// daplgo_evd_await succeeds once the EVD has threshold events, with the first in the event cache.
// See [block] for pending. With isWaiter, it carries on a wait that began in C.
//
//export daplgo_evd_await
func daplgo_evd_await(h C.uintptr_t, nanoseconds C.int64_t, threshold C.DAT_COUNT, isWaiter C.bool, pending *C.uintptr_t) C.DAT_RETURN {
	return with(h, func(e *evd) error {
		timeout := time.Duration(nanoseconds)
		missing, batch, err := e.beginWait(timeout, int(threshold), bool(isWaiter))
		if err != nil || missing == 0 {
			return err
		}
		var n int
		_, err = block(timeout, pending, func(ctx context.Context) (err error) {
			n, err = e.WaitBatch(ctx, missing, batch)
			return err
		}, func(err error) (handle, error) { return 0, e.endWait(batch[:n], err) })
		return err
	})
}

func (e *evd) checkIdle() error {
	switch {
	case e.cache == nil:
		return badHandle(e)
	case e.cache.waiting(), e.gate().Waiter.Load() != 0:
		return errWaiter
	}
	return nil
}

// poll fills the event cache if it is empty. It needs e.mu.
func (e *evd) poll() error {
	if e.cache.len() > 0 {
		return nil
	}
	// Until the events are in the cache, C must not take later ones from the adapter, or sleep.
	e.cache.setWaiting(true)
	defer e.cache.setWaiting(false)
	batch := e.pollBuffer()
	n, err := e.Poll(batch)
	switch {
	case err != nil:
		return err
	case n == 0:
		return errEmpty
	}
	e.fill(batch[:n])
	return nil
}

// beginWait returns how many events are missing. If any are, the caller is the EVD's waiter until endWait.
func (e *evd) beginWait(timeout time.Duration, threshold int, isWaiter bool) (missing int, batch []dapl.Event, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if isWaiter {
		e.gate().Waiter.Store(0)
	}
	switch err := e.checkIdle(); {
	case err != nil:
		return 0, nil, err
	case !e.Waitable():
		return 0, nil, errNoWaiting
	case threshold < 1 || threshold > 1 && threshold > e.Cap():
		return 0, nil, badArgument(3)
	}
	if threshold == 1 { // a timer costs more than a poll, so see first whether one is needed
		switch err := e.poll(); {
		case err == errEmpty && timeout == 0: //nolint:errorlint // A status is never wrapped.
			return 0, nil, errTimeout
		case isWaiter && err != nil && errors.Is(err, dapl.InvalidHandle):
			return 0, nil, dapl.Aborted
		case err != errEmpty: //nolint:errorlint // A status is never wrapped.
			return 0, nil, err
		}
	}
	held := e.cache.len()
	if held == 0 {
		batch = e.pollBuffer()
	}
	e.cache.setWaiting(held < threshold)
	return max(threshold-held, 0), batch, nil
}

func (e *evd) endWait(events []dapl.Event, err error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.cache == nil || errors.Is(err, dapl.InvalidHandle) {
		return dapl.Aborted
	}
	e.fill(events)
	e.cache.setWaiting(false)
	return err
}

func (e *evd) pollBuffer() []dapl.Event {
	if e.watched.Load() {
		return e.batch[:1]
	}
	return e.batch
}

// fill hands events to the program. It needs e.mu.
func (e *evd) fill(events []dapl.Event) {
	n := 0
	for i := range events {
		if e.deliverable(&events[i]) && e.translate(&events[i], e.cache.slot(n)) {
			n++
		}
	}
	clear(events)
	e.cache.publish(n, e.Len())
}

func (e *evd) cached() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.cache == nil {
		return 0
	}
	return e.cache.len()
}
