package cabi

// #include "cabi.h"
import "C"

import (
	"errors"
	"io"
	"sync/atomic"

	"github.com/kubedapl/kubedapl/dapl"
)

// An object is what a handle names: a header, and an object of package dapl.
type object interface {
	head() *header
	// cleanup frees what the object holds besides its header, once it is closed.
	cleanup()
}

type header struct {
	self        object
	inner       io.Closer
	ia          *ia
	index       uint32
	kind        C.DAT_HANDLE_TYPE
	context     atomic.Uint64
	allocations cAllocations

	released atomic.Bool
}

func (o *header) head() *header { return o }
func (o *header) cleanup()      {}

func (o *header) handle() handle { return firstCell + handle(o.index)*cellSize }

// newHandle gives o a handle. If it cannot, it closes inner.
func (a *ia) newHandle(o object, kind C.DAT_HANDLE_TYPE, inner io.Closer) (handle, error) {
	h := o.head()
	h.self, h.inner, h.ia, h.kind = o, inner, a, kind
	if err := a.addHandle(h); err != nil {
		return 0, errors.Join(err, inner.Close())
	}
	return h.handle(), nil
}

func (a *ia) addHandle(o *header) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.objects == nil {
		return errorf(dapl.InvalidHandle, "the IA was closed during the call")
	}
	if err := handles.add(o, &a.adapter.table); err != nil {
		return err
	}
	a.objects[o.inner] = o
	return nil
}

// handleOf returns the handle of an object of package dapl, or DAT_HANDLE_NULL.
func (a *ia) handleOf(inner io.Closer) handle {
	a.mu.Lock()
	defer a.mu.Unlock()
	if o := a.objects[inner]; o != nil {
		return o.handle()
	}
	return 0
}

// release frees the handle of an object that has been closed.
func (o *header) release() {
	if o.released.Swap(true) {
		return
	}
	o.self.cleanup()
	handles.remove(o)
	o.allocations.close()
	o.ia.mu.Lock()
	defer o.ia.mu.Unlock()
	delete(o.ia.objects, o.inner)
}

// free closes an object. It keeps its handle only if it is in use, and so still open.
func free[T object](o T) error {
	err := o.head().inner.Close()
	if !errors.Is(err, dapl.InvalidState) {
		o.head().release()
	}
	return err
}

// clearOut prepares the handle that a call returns at position, so that a bad pointer fails before anything is made.
func clearOut(out *handle, position status) error {
	if out == nil {
		return badArgument(position)
	}
	*out = 0
	return nil
}

//export daplgo_set_consumer_context
func daplgo_set_consumer_context(h C.uintptr_t, context C.DAT_UINT64) C.DAT_RETURN {
	return with(h, func(o object) error {
		o.head().context.Store(uint64(context))
		return nil
	})
}

//export daplgo_get_consumer_context
func daplgo_get_consumer_context(h C.uintptr_t, context *C.DAT_UINT64) C.DAT_RETURN {
	return with(h, func(o object) error { return storeRequired(context, 2, C.DAT_UINT64(o.head().context.Load())) })
}

//export daplgo_get_handle_type
func daplgo_get_handle_type(h C.uintptr_t, kind *C.DAT_HANDLE_TYPE) C.DAT_RETURN {
	return with(h, func(o object) error { return storeRequired(kind, 2, o.head().kind) })
}
