package dapl

import (
	"time"
	"unsafe"

	"github.com/kubedapl/kubedapl/dapl/internal/direct"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// Share lets the C library post through the gates. Go programs have no use for it.
func (ep *EP) Share(requests, recvs *direct.Gate) {
	ep.mu.Lock()
	defer ep.mu.Unlock()
	ep.requestGate, ep.recvGate = requests, recvs
	ep.conn.Load().share()
}

func (c *connection) share() {
	if c.ep.requestGate != nil {
		c.requests.share(c.ep.requestGate)
		c.recvs.share(c.ep.recvGate)
	}
}

func (q *workQueue) share(gate *direct.Gate) {
	if q == nil || nativeOf(q.conn.qp) == nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.evd.mu.Lock()
	defer q.evd.mu.Unlock()
	attrs := &q.conn.ep.ia.attrs
	q.Slots, q.Mask = &q.slots[0], uint32(len(q.slots)-1)
	q.Segments, q.ReadSegments, q.MaxMessage = uint32(q.batch.maxSegments), uint32(attrs.NativeReadSegments), attrs.MaxMessageSize
	q.QP, q.Zone, q.Tag = nativeOf(q.conn.qp), q.batch.pz.zone(), q.conn.ep.Tag()
	q.pinner.Pin(q)
	q.pinner.Pin(q.Slots)
	q.pinner.Pin(q.QP)
	q.evd.reaper.shared[q.Index] = &q.Queue
	q.mu.SetGate(gate, func() unsafe.Pointer {
		if q.mode != modePost {
			return nil
		}
		return unsafe.Pointer(&q.Queue)
	})
}

// Share lets the C library take completions through the gate. Go programs have no use for it.
func (evd *EVD) Share(gate *direct.Gate) {
	cq := nativeOf(evd.cq)
	if evd.cq != nil && cq == nil {
		return
	}
	evd.mu.Lock()
	defer evd.mu.Unlock()
	events := &direct.Events{CQ: cq, Spin: spinTime}
	evd.mu.SetGate(gate, func() unsafe.Pointer {
		if evd.closed.Load() {
			evd.pinner.Unpin()
			return nil
		}
		if evd.waiting || evd.ring.len() > 0 {
			return nil
		}
		if queues := unsafe.SliceData(evd.reaper.shared); queues != events.Queues {
			evd.pinner.Pin(queues) // it moves only as it doubles
			events.Queues = queues
		}
		events.Count = uint32(len(evd.reaper.shared))
		events.MayWait = evd.sleepsOnCQ() && evd.cno == nil && !evd.unwaitable
		return unsafe.Pointer(events)
	})
	evd.pinner.Pin(events)
	evd.pinner.Pin(cq)
}

// awaitCWaiter gives a C thread that has been woken time to leave the CQ's descriptors. It may never
// do so, if it is the one that closes the EVD from a signal handler.
func (evd *EVD) awaitCWaiter() {
	for start := time.Now(); evd.mu.HasWaiter() && time.Since(start) < time.Second; {
		time.Sleep(50 * time.Microsecond)
	}
}

// Share describes the region to the C library. Go programs have no use for it.
func (l *LMR) Share() direct.Region {
	return direct.Region{Addr: l.addr, Length: uint64(len(l.buf)), Zone: l.pz.zone(), Key: l.local, Writable: l.access&LocalWrite != 0}
}

func (pz *PZ) zone() uintptr { return uintptr(unsafe.Pointer(pz)) }

func nativeOf(queue closer) unsafe.Pointer {
	if native, ok := queue.(transport.Native); ok {
		return native.Native()
	}
	return nil
}
