package direct

import (
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// A Gate is where C finds a [Queue] or [Events] while it may use it. It lies in C memory that is
// never freed.
//
// C sets Busy and then reads Lent, and Go clears Lent and then reads Busy, so one always sees the other.
type Gate struct {
	Lent atomic.Uintptr
	Busy atomic.Uint32
	// Waiter is set, while Busy is, by a C thread that goes on to sleep on an EVD's CQ.
	Waiter atomic.Uint32
}

// A Mutex excludes other goroutines and, once it has a gate, C too.
type Mutex struct {
	mu    sync.Mutex
	gate  *Gate
	offer func() unsafe.Pointer
}

// SetGate makes each Unlock lend C what offer returns, which is pinned or nil. The caller holds m.
func (m *Mutex) SetGate(gate *Gate, offer func() unsafe.Pointer) { m.gate, m.offer = gate, offer }

// Lock returns once no other goroutine and no C thread has what m guards.
func (m *Mutex) Lock() {
	m.mu.Lock()
	if m.gate != nil {
		m.gate.reclaim()
	}
}

// Unlock gives it up.
func (m *Mutex) Unlock() {
	if m.gate != nil {
		m.gate.Lent.Store(uintptr(m.offer()))
	}
	m.mu.Unlock()
}

// HasWaiter reports whether a C thread waits on the EVD.
func (m *Mutex) HasWaiter() bool { return m.gate != nil && m.gate.Waiter.Load() != 0 }

func (g *Gate) reclaim() {
	// C stays for one call to the driver, unless its thread has lost its processor.
	const spins = 1000
	g.Lent.Store(0)
	for i := 0; g.Busy.Load() != 0; i++ {
		if i >= spins {
			time.Sleep(time.Microsecond)
		}
	}
}
