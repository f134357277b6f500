package cabi

// #include "cabi.h"
import "C"

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/kubedapl/kubedapl/dapl"
)

// A handle is what a program passes as a DAT_HANDLE: if valid, the address of a cell.
type handle = C.uintptr_t

const (
	cellSize  = handle(unsafe.Sizeof(C.struct_daplgo_cell{}))
	chunkSize = 1024
	// reuseDelay is how many freed handles wait before one is used again, so
	// that a stale handle is refused and does not name a newer object.
	reuseDelay = 4096
)

// A handleTable maps each cell to its object. Lookups take no lock.
type handleTable struct {
	chunks [C.DAPLGO_MAX_HANDLES / chunkSize]atomic.Pointer[[chunkSize]atomic.Pointer[header]]

	mu    sync.Mutex
	last  uint32 // cell 0 stays unused, as indexes also serve as LMR keys
	freed []uint32
}

var (
	handles   handleTable
	cells     = &C.daplgo_cells
	firstCell = handle(uintptr(unsafe.Pointer(cells)))
)

// find returns the object that h names, or nil. It reads no memory at h.
func (t *handleTable) find(h handle) *header {
	offset := h - firstCell
	if offset%cellSize != 0 {
		return nil
	}
	return t.at(uint64(offset / cellSize))
}

func (t *handleTable) at(index uint64) *header {
	if index >= C.DAPLGO_MAX_HANDLES {
		return nil
	}
	chunk := t.chunks[index/chunkSize].Load()
	if chunk == nil {
		return nil
	}
	return chunk[index%chunkSize].Load()
}

func (t *handleTable) add(o *header, table *C.DAT_PROVIDER) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case len(t.freed) > reuseDelay:
		o.index, t.freed = t.freed[0], t.freed[1:]
	case t.last+1 < C.DAPLGO_MAX_HANDLES:
		t.last++
		o.index = t.last
	default:
		return errorf(dapl.InsufficientResources, "all %d handles are in use; free some objects", C.DAPLGO_MAX_HANDLES)
	}
	chunk := &t.chunks[o.index/chunkSize]
	if chunk.Load() == nil {
		chunk.Store(new([chunkSize]atomic.Pointer[header]))
	}
	cells[o.index].table = table
	chunk.Load()[o.index%chunkSize].Store(o)
	return nil
}

func (t *handleTable) remove(o *header) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.chunks[o.index/chunkSize].Load()[o.index%chunkSize].Store(nil)
	t.freed = append(t.freed, o.index)
}

// lookup returns the open object of type T that h names.
func lookup[T object](h handle) (T, error) {
	if found := handles.find(h); found != nil {
		if o, ok := found.self.(T); ok {
			return o, nil
		}
	}
	var none T
	return none, badHandle(none)
}

// lookupIn is lookup for an argument that must belong to owner.
func lookupIn[T object](owner *ia, h handle) (T, error) {
	o, err := lookup[T](h)
	if err == nil && o.head().ia != owner {
		return o, badHandle(o)
	}
	return o, err
}

// optional is lookupIn for an argument that may be DAT_HANDLE_NULL, and returns the object of package dapl.
func optional[T interface {
	object
	unwrap() *D
}, D any](owner *ia, h handle) (*D, error) {
	if h == 0 {
		return nil, nil //nolint:nilnil // Package dapl takes nil for none.
	}
	o, err := lookupIn[T](owner, h)
	if err != nil {
		return nil, err
	}
	return o.unwrap(), nil
}

func badHandle(wanted object) error {
	subtype := status(C.DAT_INVALID_HANDLE1)
	switch wanted.(type) {
	case *ia:
		subtype = C.DAT_INVALID_HANDLE_IA
	case *pz:
		subtype = C.DAT_INVALID_HANDLE_PZ
	case *lmr:
		subtype = C.DAT_INVALID_HANDLE_LMR
	case *cno:
		subtype = C.DAT_INVALID_HANDLE_CNO
	case *ep:
		subtype = C.DAT_INVALID_HANDLE_EP
	case *psp:
		subtype = C.DAT_INVALID_HANDLE_PSP
	case *rsp:
		subtype = C.DAT_INVALID_HANDLE_RSP
	case *cr:
		subtype = C.DAT_INVALID_HANDLE_CR
	case *srq:
		subtype = C.DAT_INVALID_HANDLE_SRQ
	}
	return C.DAT_CLASS_ERROR | C.DAT_INVALID_HANDLE | subtype
}
