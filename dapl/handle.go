package dapl

import (
	"fmt"
	"sync"
	"sync/atomic"
)

// A kind is a type of object. An object uses only kinds that follow its own,
// so this is also the order in which an IA closes them.
type kind uint8

const (
	kindListener kind = iota
	kindCR
	kindEP
	kindSRQ
	kindLMR
	kindPZ
	kindEVD
	kindCNO
	kindIA
)

func (k kind) String() string {
	return [...]string{"service point", "CR", "EP", "SRQ", "LMR", "PZ", "EVD", "CNO", "IA"}[k]
}

// A handle is the part of every object that tracks its lifetime: what it uses,
// and whether anything uses it.
type handle struct {
	ia   *IA
	kind kind

	closeMu sync.Mutex  // makes a second closer wait for the first
	closed  atomic.Bool // set under ia.mu

	// Guarded by ia.mu.
	users int
	uses  []*handle
}

type closer interface{ Close() error }

// addToIA runs create and adds its object to the IA. Meanwhile neither the IA nor anything in uses
// can be closed.
func (h *handle) addToIA(op operation, kind kind, object closer, create func() error, uses ...*handle) error {
	ia := op.ia
	h.ia, h.kind = ia, kind

	ia.creating.RLock()
	defer ia.creating.RUnlock()
	if ia.closed {
		return op.closed(kindIA)
	}
	if err := ia.retain(op, uses); err != nil {
		return err
	}
	if err := create(); err != nil {
		ia.release(uses)
		return err
	}
	ia.mu.Lock()
	defer ia.mu.Unlock()
	h.uses = uses
	ia.objects[h] = object
	return nil
}

// setUses replaces what the object uses. The caller keeps it from being closed.
func (h *handle) setUses(op operation, change func() error, uses ...*handle) error {
	if err := h.ia.retain(op, uses); err != nil {
		return err
	}
	err := change()
	if err == nil {
		h.ia.mu.Lock()
		h.uses, uses = uses, h.uses
		h.ia.mu.Unlock()
	}
	h.ia.release(uses)
	return err
}

// close runs destroy once, unless the object is in use.
func (h *handle) close(destroy func() error) error {
	ia := h.ia
	op := operation{ia, StageDisconnect, "close " + h.kind.String()}

	h.closeMu.Lock()
	defer h.closeMu.Unlock()
	if h.closed.Load() {
		return nil
	}
	ia.mu.Lock()
	users := h.users
	h.closed.Store(users == 0)
	ia.mu.Unlock()
	if users > 0 {
		return op.fail(InvalidState, fmt.Errorf("%d other objects use it; close them first", users))
	}

	err := destroy()

	ia.mu.Lock()
	defer ia.mu.Unlock()
	for _, used := range h.uses {
		used.users--
	}
	h.uses = nil
	delete(ia.objects, h)
	return op.wrap(err)
}

func (ia *IA) retain(op operation, handles []*handle) error {
	ia.mu.Lock()
	defer ia.mu.Unlock()
	for _, h := range handles {
		if h.ia != ia {
			return op.fail(InvalidHandle, fmt.Errorf("the %s belongs to another IA", h.kind))
		}
		if h.closed.Load() {
			return op.closed(h.kind)
		}
	}
	for _, h := range handles {
		h.users++
	}
	return nil
}

func (ia *IA) release(handles []*handle) {
	ia.mu.Lock()
	defer ia.mu.Unlock()
	for _, h := range handles {
		h.users--
	}
}
