package cabi

// #include "cabi.h"
import "C"

import (
	"sync"
	"sync/atomic"
	"unsafe"
)

const eventCacheSize = C.DAPLGO_EVENT_CACHE_SIZE

// An eventCache is Go's view of the ring from which wait.c takes an EVD's events.
type eventCache struct{ c *C.struct_daplgo_event_cache }

func shared(field *C.uint32_t) *atomic.Uint32 { return member[atomic.Uint32](field) }

func (s *eventCache) len() int { return int(shared(&s.c.tail).Load() - shared(&s.c.head).Load()) }

// slot returns the place, cleared, of the i-th event of the next publish. The event cache must be
// empty.
func (s *eventCache) slot(i int) *C.DAT_EVENT {
	event := &s.c.events[(uint32(s.c.tail)+uint32(i))%eventCacheSize]
	clear(bytesOf(event))
	return event
}

func (s *eventCache) publish(n, backlog int) {
	shared(&s.c.backlog).Store(uint32(backlog))
	shared(&s.c.tail).Add(uint32(n))
}

func (s *eventCache) setWaitable(waitable bool) {
	shared(&s.c.unwaitable).Store(uint32(boolean(!waitable)))
}

func (s *eventCache) setWaiting(waiting bool) { shared(&s.c.waiting).Store(uint32(boolean(waiting))) }

func (s *eventCache) waiting() bool { return shared(&s.c.waiting).Load() != 0 }

// An eventCachePool never frees a cache, so that a thread that polls an EVD while
// another closes the IA never reads freed memory.
type eventCachePool struct {
	mu   sync.Mutex
	idle []*eventCache
}

var eventCaches eventCachePool

func cellCache(index uint32) *atomic.Uintptr {
	return member[atomic.Uintptr](&cells[index].cache)
}

// attach puts an empty event cache in a cell.
func (p *eventCachePool) attach(index uint32) *eventCache {
	p.mu.Lock()
	defer p.mu.Unlock()
	var s *eventCache
	if last := len(p.idle) - 1; last >= 0 {
		s, p.idle = p.idle[last], p.idle[:last]
	} else {
		s = &eventCache{(*C.struct_daplgo_event_cache)(C.CBytes(make([]byte, C.sizeof_struct_daplgo_event_cache)))}
	}
	cellCache(index).Store(uintptr(unsafe.Pointer(s.c)))
	return s
}

func (p *eventCachePool) detach(index uint32, s *eventCache) {
	cellCache(index).Store(0)
	shared(&s.c.head).Store(shared(&s.c.tail).Load())
	s.setWaitable(true)
	s.setWaiting(false)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
}
