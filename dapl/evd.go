package dapl

import (
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/kubedapl/kubedapl/dapl/internal/direct"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// Streams is a set of the classes of event that an EVD takes.
type Streams uint32

// Event streams, with their values in the C API.
const (
	SoftwareEvents   Streams = 0x001
	RequestEvents    Streams = 0x010 // connection requests
	CompletionEvents Streams = 0x020
	ConnectionEvents Streams = 0x040
	AsyncEvents      Streams = 0x100 // reach only [IA.AsyncEVD]
)

// An EVD is a queue of events.
//
// Its length must cover the completions of all the work that can be
// outstanding on its endpoints. Connection events are never lost; a
// connection request that does not fit is rejected, with an [EVDOverflow].
type EVD struct {
	handle
	streams Streams
	cq      transport.CQ   // nil without CompletionEvents
	signal  chan struct{}  // wakes a waiter that does not sleep on cq
	parked  sync.WaitGroup // goroutines that may be blocked on cq or signal

	mu         direct.Mutex
	pinner     runtime.Pinner // of what C reads
	length     int
	cqDepth    int
	ring       eventRing
	reaper     reaper
	waiting    bool
	unwaitable bool
	cno        *CNO
	disabled   bool
	relayed    bool // a goroutine sleeps on cq for the waiter and the CNO
}

func newEVD(length int, streams Streams) *EVD {
	return &EVD{streams: streams, length: length, signal: make(chan struct{}, 1)}
}

// NewEVD makes a queue for at least length events of the given streams.
func (ia *IA) NewEVD(length int, streams Streams) (*EVD, error) {
	op := operation{ia, StageOpen, "create EVD"}
	if err := op.inRange("the length", length, 1, ia.attrs.MaxEVDLength); err != nil {
		return nil, err
	}
	evd := newEVD(length, streams)
	err := evd.addToIA(op, kindEVD, evd, func() (err error) {
		if streams&CompletionEvents != 0 {
			evd.cqDepth = ia.cqDepthFor(length)
			evd.cq, err = ia.device.NewCQ(evd.cqDepth)
			evd.reaper.batch = make([]transport.Completion, reapBatch)
		}
		return op.wrap(err)
	})
	if err != nil {
		return nil, err
	}
	return evd, nil
}

// cqDepthFor leaves room, since a failing connection also completes suppressed requests and the
// pieces of split reads, and a CQ cannot recover from an overrun.
func (ia *IA) cqDepthFor(length int) int { return min(2*length+reapBatch, ia.attrs.MaxEVDLength) }

// Streams returns the classes of event that the EVD takes.
func (evd *EVD) Streams() Streams { return evd.streams }

// Cap returns the EVD's length.
func (evd *EVD) Cap() int {
	evd.mu.Lock()
	defer evd.mu.Unlock()
	return evd.length
}

// Len returns how many events are known to be ready. More completions may be
// waiting in the adapter.
func (evd *EVD) Len() int {
	evd.mu.Lock()
	defer evd.mu.Unlock()
	return evd.ring.len()
}

// Resize changes the EVD's length. Some devices cannot grow a queue of
// completions, and give [NotImplemented].
func (evd *EVD) Resize(length int) error {
	op := operation{evd.ia, StageOpen, "resize EVD"}
	if err := op.inRange("the length", length, 1, evd.ia.attrs.MaxEVDLength); err != nil {
		return err
	}
	evd.mu.Lock()
	defer evd.mu.Unlock()
	if err := evd.checkIdle(op); err != nil {
		return err
	}
	if n := evd.ring.len(); n > length {
		return op.fail(InvalidState, fmt.Errorf("it holds %d events; read them first", n))
	}
	if depth := evd.ia.cqDepthFor(length); evd.cq != nil && depth > evd.cqDepth {
		if err := evd.cq.Resize(depth); err == nil {
			evd.cqDepth = depth
		} else if length > evd.cqDepth { // otherwise it fits, with less to spare
			return op.wrap(err)
		}
	}
	evd.length = length
	return nil
}

// PostSoftware queues a [SoftwareEvent] that carries cookie.
func (evd *EVD) PostSoftware(cookie uint64) error {
	op := operation{evd.ia, StageTransfer, "post software event"}
	if err := evd.checkStream(op, "EVD", SoftwareEvents); err != nil {
		return err
	}
	switch {
	case evd.tryEnqueue(Event{Kind: SoftwareEvent, Cookie: cookie}):
		return nil
	case evd.closed.Load():
		return op.closed(kindEVD)
	default:
		return op.fail(QueueFull, errors.New("the EVD is full; read it first"))
	}
}

// Close frees the EVD, once its EPs and service points are closed. A waiter
// returns [Aborted], and unread connection requests are rejected.
func (evd *EVD) Close() error {
	return evd.close(func() error {
		evd.mu.Lock()
		unread := make([]Event, evd.ring.len())
		evd.ring.take(unread)
		evd.attach(nil)
		if evd.cq != nil {
			evd.cq.Wake()
		}
		notify(evd.signal)
		evd.mu.Unlock()
		evd.parked.Wait()
		evd.awaitCWaiter()

		for _, e := range unread {
			if e.CR != nil {
				_ = e.CR.Close() // the peer may have left already
			}
		}
		if evd.cq == nil {
			return nil
		}
		return evd.cq.Close()
	})
}

// tryEnqueue queues e if there is room.
func (evd *EVD) tryEnqueue(e Event) bool {
	evd.mu.Lock()
	defer evd.mu.Unlock()
	if evd.closed.Load() || evd.ring.len() >= evd.length {
		return false
	}
	*evd.ring.add() = e
	evd.wake()
	return true
}

// forceEnqueue queues e even past the EVD's length. It is for events that must not be lost, because
// a program would wait forever. The number of open endpoints bounds them.
func (evd *EVD) forceEnqueue(e Event) {
	evd.mu.Lock()
	defer evd.mu.Unlock()
	*evd.ring.add() = e
	evd.wake()
}

var streamNames = map[Streams]string{
	SoftwareEvents:   "SoftwareEvents",
	RequestEvents:    "RequestEvents",
	CompletionEvents: "CompletionEvents",
	ConnectionEvents: "ConnectionEvents",
}

func (evd *EVD) checkStream(op operation, role string, stream Streams) error {
	if evd == nil || evd.streams&stream == 0 {
		return op.fail(InvalidHandle, fmt.Errorf("the %s must be made with %s", role, streamNames[stream]))
	}
	return nil
}
