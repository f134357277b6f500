package verbs

/*
#include <rdma/rdma_cma.h>

static struct rdma_conn_param *event_param(struct rdma_cm_event *event) { return &event->param.conn; }
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

type cmEventKind uint32

const (
	addrResolved    cmEventKind = C.RDMA_CM_EVENT_ADDR_RESOLVED
	routeResolved   cmEventKind = C.RDMA_CM_EVENT_ROUTE_RESOLVED
	routeError      cmEventKind = C.RDMA_CM_EVENT_ROUTE_ERROR
	connectRequest  cmEventKind = C.RDMA_CM_EVENT_CONNECT_REQUEST
	connectResponse cmEventKind = C.RDMA_CM_EVENT_CONNECT_RESPONSE
	rejected        cmEventKind = C.RDMA_CM_EVENT_REJECTED
	established     cmEventKind = C.RDMA_CM_EVENT_ESTABLISHED
	disconnected    cmEventKind = C.RDMA_CM_EVENT_DISCONNECTED
	addrChanged     cmEventKind = C.RDMA_CM_EVENT_ADDR_CHANGE
	timeWaitOver    cmEventKind = C.RDMA_CM_EVENT_TIMEWAIT_EXIT
)

// A cmEvent is a copy of an rdma_cm event, which outlives its acknowledgement.
type cmEvent struct {
	kind              cmEventKind
	id                cmID // a new one with connectRequest
	status            int  // a negative errno or an InfiniBand reject reason
	data              []byte
	readsIn, readsOut int // what the peer's depths ask of this end
}

// err describes an event that should not have come.
func (e cmEvent) err() error {
	name := C.GoString(C.rdma_event_str(C.enum_rdma_cm_event_type(e.kind)))
	if e.kind == routeError && e.status != -int(syscall.ETIMEDOUT) { // a subnet manager that knows no path answers with EINVAL
		return fmt.Errorf("%s, status %d: %w", name, e.status, syscall.EHOSTUNREACH)
	}
	if e.status < 0 {
		return fmt.Errorf("%s: %w", name, syscall.Errno(-e.status))
	}
	return fmt.Errorf("%s, status %d: %w", name, e.status, syscall.ECONNABORTED)
}

// rdmaCM connects through the kernel's connection manager. One goroutine
// reads the device's events and routes each to its identifier's owner.
type rdmaCM struct {
	device  *device
	channel *C.struct_rdma_event_channel
	events  eventFile
	reader  sync.WaitGroup

	mu     sync.Mutex
	routes map[*C.struct_rdma_cm_id]func(cmEvent) // these do not block
}

func newRDMACM(d *device) (*rdmaCM, error) {
	if err := localHost.checkNode("rdma_cm", "rdma_ucm"); err != nil {
		return nil, err
	}
	channel, err := create(func() (*C.struct_rdma_event_channel, error) {
		channel, err := C.rdma_create_event_channel()
		return channel, err
	})
	if err != nil {
		return nil, problem(topicNode, err, "/dev/infiniband/rdma_cm does not open (%v)", err).remedy(grantRemedy)
	}
	cm := &rdmaCM{device: d, channel: channel, routes: map[*C.struct_rdma_cm_id]func(cmEvent){}}
	if cm.events, err = newEventFile(channel.fd, "rdma_cm"); err != nil {
		C.rdma_destroy_event_channel(channel)
		return nil, err
	}
	cm.reader.Go(contain.Func(cm.read))
	if err := cm.checkAddress(); err != nil {
		_ = cm.close() // the first error says more
		return nil, err
	}
	return cm, nil
}

// checkAddress makes sure that the kernel, too, puts the address on the chosen port.
func (cm *rdmaCM) checkAddress() error {
	p := cm.device.settings
	id, err := cm.newID(func(cmEvent) {})
	if err != nil {
		return err
	}
	defer id.destroy()
	if err := id.bind(0); err != nil {
		return problem(topicAddress, transport.ErrNoAddress, "rdma_cm cannot use %v of %s on %v (%v)", p.addr, p.netdev, p.port, err).remedy(needsNetwork)
	}
	if device, port := id.boundTo(); device != p.port.device || port != p.port.number {
		return problem(topicAddress, transport.ErrNoAddress, "rdma_cm puts %v of %s on %s port %d, not on %v", p.addr, p.netdev, device, port, p.port).
			remedy("name that port instead, or give each port an interface of its own")
	}
	return nil
}

func (cm *rdmaCM) newID(deliver func(cmEvent)) (cmID, error) {
	handle := new(*C.struct_rdma_cm_id)
	if result, err := C.rdma_create_id(cm.channel, handle, nil, C.RDMA_PS_TCP); result != 0 {
		return cmID{}, wrap(err, "make an rdma_cm identifier")
	}
	id := cmID{cm, *handle}
	cm.route(id, deliver)
	return id, nil
}

// route sends the identifier's events to deliver, or with nil, nowhere.
func (cm *rdmaCM) route(id cmID, deliver func(cmEvent)) {
	cm.mu.Lock()
	defer cm.mu.Unlock()
	if deliver == nil {
		delete(cm.routes, id.handle)
	} else {
		cm.routes[id.handle] = deliver
	}
}

func (cm *rdmaCM) read() {
	event := new(*C.struct_rdma_cm_event)
	take := func() error {
		result, err := C.rdma_get_cm_event(cm.channel, event)
		return cmError(result, err)
	}
	for {
		switch err := cm.events.await(take); {
		case err == nil:
			cm.dispatch(*event)
		case errors.Is(err, os.ErrClosed):
			return
		default: // memory is short; the event stays queued
			time.Sleep(shortageBackoff)
		}
	}
}

func (cm *rdmaCM) dispatch(raw *C.struct_rdma_cm_event) {
	param := C.event_param(raw)
	event := cmEvent{
		kind:     cmEventKind(raw.event),
		id:       cmID{cm, raw.id},
		status:   int(raw.status),
		data:     C.GoBytes(param.private_data, C.int(param.private_data_len)),
		readsIn:  int(param.responder_resources),
		readsOut: int(param.initiator_depth),
	}
	owner := raw.id
	if event.kind == connectRequest {
		owner = raw.listen_id
	}
	// Until the acknowledgement the owner cannot be freed, nor its address reused.
	cm.mu.Lock()
	deliver := cm.routes[owner]
	cm.mu.Unlock()
	C.rdma_ack_cm_event(raw)

	if event.kind == addrChanged || event.kind == timeWaitOver {
		return
	}
	switch {
	case deliver != nil:
		deliver(event)
	case event.kind == connectRequest:
		event.id.destroy()
	}
}

func (cm *rdmaCM) close() error {
	err := cm.events.Close()
	cm.reader.Wait()
	C.rdma_destroy_event_channel(cm.channel)
	return err
}
