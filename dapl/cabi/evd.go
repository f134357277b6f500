package cabi

// #include "cabi.h"
import "C"

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/internal/direct"
)

type evd struct {
	header
	*dapl.EVD
	flags C.DAT_EVD_FLAGS

	mu      sync.Mutex  // held to fill the event cache
	cache   *eventCache // nil once freed
	batch   []dapl.Event
	order   disconnectOrder
	watched atomic.Bool // by a CNO, which cannot see into the event cache
}

func (e *evd) gate() *direct.Gate { return gateOf(&cells[e.index].events) }

func (e *evd) unwrap() *dapl.EVD { return e.EVD }

const knownStreams = dapl.SoftwareEvents | dapl.RequestEvents | dapl.CompletionEvents | dapl.ConnectionEvents | dapl.AsyncEvents

//export daplgo_evd_create
func daplgo_evd_create(h C.uintptr_t, size C.DAT_COUNT, notify C.uintptr_t, flags C.DAT_EVD_FLAGS, out *C.uintptr_t) C.DAT_RETURN {
	return with(h, func(a *ia) error {
		_, err := optional[*cno](a, notify)
		if err := cmp.Or(err, clearOut(out, 5)); err != nil {
			return err
		}
		streams := dapl.Streams(flags) & knownStreams
		if streams&dapl.ConnectionEvents != 0 {
			streams |= dapl.SoftwareEvents // for disconnectOrder
		}
		inner, err := a.NewEVD(int(size), streams)
		if err != nil {
			return err
		}
		e, err := a.newEVDHandle(inner, flags)
		if err != nil {
			return err
		}
		if err := e.attach(notify); err != nil {
			return errors.Join(err, free(e))
		}
		*out = e.handle()
		return nil
	})
}

func (a *ia) newEVDHandle(inner *dapl.EVD, flags C.DAT_EVD_FLAGS) (*evd, error) {
	// Other events are fetched one at a time, as each allocates C memory or makes a handle.
	e := &evd{EVD: inner, flags: flags, batch: make([]dapl.Event, 1)}
	if inner.Streams() == dapl.CompletionEvents {
		e.batch = make([]dapl.Event, min(inner.Cap(), eventCacheSize))
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, err := a.newHandle(e, C.DAT_HANDLE_TYPE_EVD, inner); err != nil {
		return nil, err
	}
	e.cache = eventCaches.attach(e.index)
	e.gate().Waiter.Store(0)
	inner.Share(e.gate())
	return e, nil
}

func (e *evd) cleanup() {
	e.mu.Lock()
	defer e.mu.Unlock()
	eventCaches.detach(e.index, e.cache)
	e.cache = nil
}

func (e *evd) attach(notify handle) error {
	inner, err := optional[*cno](e.ia, notify)
	if err != nil {
		return err
	}
	if err := e.SetCNO(inner); err != nil {
		return err
	}
	e.watched.Store(inner != nil)
	if n, err := lookup[*cno](notify); err == nil && e.cached() > 0 {
		n.addBacklog(e)
	}
	return nil
}

//export daplgo_evd_modify_cno
func daplgo_evd_modify_cno(h, notify C.uintptr_t) C.DAT_RETURN {
	return with(h, func(e *evd) error { return e.attach(notify) })
}

//export daplgo_evd_query
func daplgo_evd_query(h C.uintptr_t, out *C.DAT_EVD_PARAM) C.DAT_RETURN {
	return with(h, func(e *evd) error {
		enabled, waitable := C.DAT_EVD_STATE(C.DAT_EVD_STATE_ENABLED), C.DAT_EVD_STATE(C.DAT_EVD_STATE_WAITABLE)
		if !e.Enabled() {
			enabled = C.DAT_EVD_STATE_DISABLED
		}
		if !e.Waitable() {
			waitable = C.DAT_EVD_STATE_UNWAITABLE
		}
		if err := storeRequired(out, 3, C.DAT_EVD_PARAM{evd_qlen: count(e.Cap()), evd_state: enabled | waitable, evd_flags: e.flags}); err != nil {
			return err
		}
		storePointer(&out.ia_handle, e.ia.publicHandle())
		storePointer(&out.cno_handle, e.ia.handleOf(e.CNO()))
		return nil
	})
}

//export daplgo_evd_enable
func daplgo_evd_enable(h C.uintptr_t) C.DAT_RETURN {
	return with(h, func(e *evd) error { e.SetEnabled(true); return nil })
}

//export daplgo_evd_disable
func daplgo_evd_disable(h C.uintptr_t) C.DAT_RETURN {
	return with(h, func(e *evd) error { e.SetEnabled(false); return nil })
}

//export daplgo_evd_set_unwaitable
func daplgo_evd_set_unwaitable(h C.uintptr_t) C.DAT_RETURN {
	return with(h, func(e *evd) error { e.setWaitable(false); return nil })
}

//export daplgo_evd_clear_unwaitable
func daplgo_evd_clear_unwaitable(h C.uintptr_t) C.DAT_RETURN {
	return with(h, func(e *evd) error { e.setWaitable(true); return nil })
}

func (e *evd) setWaitable(waitable bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.SetWaitable(waitable)
	if e.cache != nil {
		e.cache.setWaitable(waitable)
	}
}

//export daplgo_evd_resize
func daplgo_evd_resize(h C.uintptr_t, size C.DAT_COUNT) C.DAT_RETURN {
	return with(h, func(e *evd) error {
		if held := e.cached() + e.Len(); size > 0 && held > int(size) {
			return errorf(dapl.InvalidState, "resize EVD to %d: it holds %d events; read them first", size, held)
		}
		return e.Resize(int(size))
	})
}

//export daplgo_evd_post_se
func daplgo_evd_post_se(h C.uintptr_t, event *C.DAT_EVENT) C.DAT_RETURN {
	return with(h, func(e *evd) error {
		if event == nil || event.event_number != C.DAT_SOFTWARE_EVENT {
			return badArgument(2)
		}
		if e.flags&C.DAT_EVD_SOFTWARE_FLAG == 0 {
			return errorf(dapl.InvalidHandle, "post software event: the EVD must be made with DAT_EVD_SOFTWARE_FLAG")
		}
		return e.PostSoftware(uint64(loadPointer(&member[C.DAT_SOFTWARE_EVENT_DATA](&event.event_data).pointer)))
	})
}

//export daplgo_evd_free
func daplgo_evd_free(h C.uintptr_t) C.DAT_RETURN { return with(h, free[*evd]) }
