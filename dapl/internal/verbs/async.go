package verbs

/*
#include <infiniband/verbs.h>

static uint32_t event_qp(struct ibv_async_event *event) { return event->element.qp->qp_num; }
static uintptr_t event_cq(struct ibv_async_event *event) { return (uintptr_t)event->element.cq; }
static int event_port(struct ibv_async_event *event) { return event->element.port_num; }
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// watch reads the adapter's asynchronous events until the device closes or fails.
func (d *device) watch(handle func(transport.AsyncEvent)) {
	var event C.struct_ibv_async_event
	take := func() error {
		if result, err := C.ibv_get_async_event(d.adapter.context, &event); result != 0 {
			return err
		}
		return nil
	}
	for {
		err := d.events.await(take)
		if errors.Is(err, os.ErrClosed) {
			return
		}
		converted := transport.AsyncEvent{Kind: transport.DeviceFailed}
		if err == nil {
			// The event's object cannot be destroyed until it is acknowledged.
			converted = d.interpret(&event)
			C.ibv_ack_async_event(&event)
		}
		if converted.Kind != 0 {
			handle(converted)
		}
		if converted.Kind == transport.DeviceFailed {
			d.failAll()
			return
		}
	}
}

// interpret passes an event to its queue pair, or converts it for the consumer.
func (d *device) interpret(event *C.struct_ibv_async_event) transport.AsyncEvent {
	switch event.event_type {
	case C.IBV_EVENT_QP_FATAL, C.IBV_EVENT_QP_REQ_ERR, C.IBV_EVENT_QP_ACCESS_ERR:
		if q := d.qp(uint32(C.event_qp(event))); q != nil {
			q.fail(fmt.Errorf("the adapter reported %q: %w", C.GoString(C.ibv_event_type_str(event.event_type)), syscall.ECONNABORTED))
		}
	case C.IBV_EVENT_QP_LAST_WQE_REACHED:
		if q := d.qp(uint32(C.event_qp(event))); q != nil {
			signal(q.drained)
		}
	case C.IBV_EVENT_CQ_ERR:
		d.mu.Lock()
		defer d.mu.Unlock()
		if c := d.cqs[uintptr(C.event_cq(event))]; c != nil {
			return transport.AsyncEvent{Kind: transport.CQOverrun, CQ: c}
		}
	case C.IBV_EVENT_PORT_ERR:
		if int(C.event_port(event)) == d.settings.port.number {
			return transport.AsyncEvent{Kind: transport.PortDown}
		}
	case C.IBV_EVENT_PORT_ACTIVE:
		if int(C.event_port(event)) == d.settings.port.number {
			d.onPortChange()
			return transport.AsyncEvent{Kind: transport.PortUp}
		}
	case C.IBV_EVENT_LID_CHANGE, C.IBV_EVENT_GID_CHANGE, C.IBV_EVENT_PKEY_CHANGE, C.IBV_EVENT_CLIENT_REREGISTER:
		if int(C.event_port(event)) == d.settings.port.number {
			d.onPortChange()
		}
	case C.IBV_EVENT_DEVICE_FATAL:
		return transport.AsyncEvent{Kind: transport.DeviceFailed}
	}
	return transport.AsyncEvent{}
}

func (d *device) failAll() {
	err := fmt.Errorf("%s failed or was removed: %w", d.adapter.name, syscall.ENODEV)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, q := range d.qps {
		q.fail(err)
	}
}
