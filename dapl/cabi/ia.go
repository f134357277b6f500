package cabi

// #include "cabi.h"
import "C"

import (
	"cmp"
	"errors"
	"io"
	"sync"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapl/provider"
)

type ia struct {
	header
	*dapl.IA
	adapter *C.struct_daplgo_adapter

	mu      sync.Mutex            // never taken on the data path
	objects map[io.Closer]*header // by their objects in package dapl; nil once closed
}

//export daplgo_ia_open
func daplgo_ia_open(adapter *C.struct_daplgo_adapter, asyncLength C.DAT_COUNT, async, out *C.uintptr_t) C.DAT_RETURN {
	return guard(func() error {
		if asyncLength < 0 {
			return badArgument(2)
		}
		if err := cmp.Or(clearOut(async, 3), clearOut(out, 4)); err != nil {
			return err
		}
		inner, err := provider.OpenEntry(datconf.NewEntry(C.GoString(&adapter.info.ia_name[0]), datconf.Go, C.GoString(adapter.params)))
		if err != nil {
			return err
		}
		if warning := inner.Attributes().Warning; warning != "" {
			logf("%s", warning)
		}
		a := &ia{IA: inner, adapter: adapter, objects: map[io.Closer]*header{}}
		if *out, err = a.newHandle(a, C.DAT_HANDLE_TYPE_IA, inner); err != nil {
			return err
		}
		events, err := a.newEVDHandle(inner.AsyncEVD(), C.DAT_EVD_ASYNC_FLAG)
		if err != nil {
			return errors.Join(err, a.closeWith(inner.Close))
		}
		*async = events.handle()
		openIAs.Store(inner, nil)
		return nil
	})
}

//export daplgo_ia_close
func daplgo_ia_close(h C.uintptr_t, flags C.DAT_CLOSE_FLAGS) C.DAT_RETURN {
	return with(h, func(a *ia) error {
		switch flags {
		case C.DAT_CLOSE_ABRUPT_FLAG:
			return a.closeWith(a.Close)
		case C.DAT_CLOSE_GRACEFUL_FLAG:
			return a.closeWith(a.CloseIfIdle)
		}
		return badArgument(2)
	})
}

// closeWith closes the IA in the given way and, unless that is refused, releases every handle on it.
func (a *ia) closeWith(closeIA func() error) error {
	err := closeIA()
	if errors.Is(err, dapl.InvalidState) {
		return err
	}
	openIAs.Delete(a.IA)
	a.mu.Lock()
	objects := a.objects
	a.objects = nil
	a.mu.Unlock()
	for _, o := range objects {
		o.release()
	}
	if err != nil {
		logf("%v", err) // the IA is closed even so, and the registry forgets it only on success
	}
	return nil
}

// publicHandle returns the small integer by which the program knows the IA.
func (a *ia) publicHandle() handle { return C.daplgo_public_handle(a.handle()) }

//export daplgo_ia_ha_related
func daplgo_ia_ha_related(h C.uintptr_t, related *C.DAT_BOOLEAN) C.DAT_RETURN {
	return with(h, func(*ia) error { return storeRequired(related, 3, C.DAT_FALSE) })
}
