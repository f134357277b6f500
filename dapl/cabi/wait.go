package cabi

// #include "cabi.h"
import "C"

import (
	"context"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
)

const forever = ^C.DAT_TIMEOUT(0)

func duration(timeout C.DAT_TIMEOUT) time.Duration { return time.Duration(timeout) * time.Microsecond }

func deadline(timeout C.DAT_TIMEOUT) (context.Context, context.CancelFunc) {
	if timeout == forever {
		return context.Background(), func() {}
	}
	return context.WithTimeout(context.Background(), duration(timeout))
}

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
//
//export daplgo_evd_await
func daplgo_evd_await(h C.uintptr_t, timeout C.DAT_TIMEOUT, threshold C.DAT_COUNT, more *C.DAT_COUNT) C.DAT_RETURN {
	return with(h, func(e *evd) error {
		e.mu.Lock()
		defer e.mu.Unlock()
		switch err := e.checkIdle(); {
		case err != nil:
			return err
		case !e.Waitable():
			return errNoWaiting
		case threshold < 1 || threshold > 1 && int(threshold) > e.Cap():
			return badArgument(3)
		}
		err := e.await(timeout, int(threshold))
		if err != nil && e.cache != nil {
			store(more, count(e.cache.len()+e.Len()))
		}
		return err
	})
}

func (e *evd) checkIdle() error {
	switch {
	case e.cache == nil:
		return badHandle(e)
	case e.waiting:
		return errWaiter
	}
	return nil
}

// poll fills the event cache if it is empty. It needs e.mu.
func (e *evd) poll() error {
	if e.cache.len() > 0 {
		return nil
	}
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

// await needs e.mu, which it gives up while it sleeps.
func (e *evd) await(timeout C.DAT_TIMEOUT, threshold int) error {
	// A timer costs more than a poll, so see first whether one is needed.
	if timeout != forever && threshold == 1 {
		if err := e.poll(); err != errEmpty { //nolint:errorlint // A status is never wrapped.
			return err
		}
		if timeout == 0 {
			return errTimeout
		}
	}
	held, batch := e.cache.len(), e.pollBuffer()
	if held >= threshold {
		return nil
	}
	if held > 0 {
		batch = nil
	}
	n, err := e.sleep(timeout, threshold-held, batch)
	switch {
	case err != nil:
		return err
	case e.cache == nil:
		return dapl.Aborted
	}
	e.fill(batch[:n])
	return nil
}

func (e *evd) sleep(timeout C.DAT_TIMEOUT, threshold int, batch []dapl.Event) (int, error) {
	e.waiting = true
	e.mu.Unlock()
	defer func() {
		e.mu.Lock()
		e.waiting = false
	}()
	ctx, cancel := deadline(timeout)
	defer cancel()
	return e.WaitBatch(ctx, threshold, batch)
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
