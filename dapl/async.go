package dapl

import (
	"errors"
	"fmt"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

func (ia *IA) onAsyncEvent(e transport.AsyncEvent) {
	op := operation{ia, StageTransfer, "watch the port"}
	switch e.Kind {
	case transport.PortUp:
		ia.async.tryEnqueue(Event{Kind: PortUp})
	case transport.PortDown:
		err := op.fail(InternalError, errors.New("the link went down; check its cable and switch port"))
		ia.async.tryEnqueue(Event{Kind: PortDown, Err: err})
	case transport.DeviceFailed:
		err := op.fail(InternalError, errors.New("the device failed or was removed; see the kernel log, then open the IA again"))
		ia.async.tryEnqueue(Event{Kind: IAFailed, Err: err})
	case transport.CQOverrun:
		if evd := ia.evdOf(e.CQ); evd != nil {
			evd.reportOverflow()
		}
	}
}

func (ia *IA) evdOf(cq transport.CQ) *EVD {
	ia.mu.Lock()
	defer ia.mu.Unlock()
	for _, object := range ia.objects {
		if evd, ok := object.(*EVD); ok && evd.cq == cq {
			return evd
		}
	}
	return nil
}

func (evd *EVD) reportOverflow() {
	err := operation{evd.ia, StageTransfer, "queue an event"}.fail(QueueFull,
		fmt.Errorf("an EVD of length %d overflowed; make it longer or read it sooner", evd.Cap()))
	evd.ia.async.tryEnqueue(Event{Kind: EVDOverflow, EVD: evd, Err: err})
}
