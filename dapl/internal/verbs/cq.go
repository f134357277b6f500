package verbs

/*
#cgo noescape kubedapl_poll
#cgo nocallback kubedapl_poll
#cgo nocallback kubedapl_arm
#cgo nocallback kubedapl_take_event
#include "datapath.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"syscall"
	"unsafe"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

var errCQFailed = fmt.Errorf("the completion queue has failed: %w", syscall.EIO)

type cq struct {
	device  *device
	handle  *C.struct_ibv_cq
	channel *C.struct_ibv_comp_channel
	waiter  *fdWaiter
	order   *completionSorter // on siw
	native  *C.struct_kubedapl_cq
}

func (d *device) NewCQ(depth int) (transport.CQ, error) {
	channel, err := create(func() (*C.struct_ibv_comp_channel, error) {
		channel, err := C.ibv_create_comp_channel(d.adapter.context)
		return channel, err
	})
	if err != nil {
		return nil, wrap(err, "make a completion channel on %s", d.adapter.name)
	}
	c := &cq{device: d, channel: channel}
	if d.siw {
		c.order = &completionSorter{logs: map[uint32]*sendLog{}}
	}
	if c.waiter, err = newFDWaiter(int(channel.fd)); err != nil {
		C.ibv_destroy_comp_channel(channel)
		return nil, wrap(err, "watch a completion channel")
	}
	c.handle, err = create(func() (*C.struct_ibv_cq, error) {
		handle, err := C.ibv_create_cq(d.adapter.context, C.int(depth), nil, channel, 0)
		return handle, err
	})
	if err != nil {
		return nil, errors.Join(pinError(fmt.Sprintf("make a queue of %d completions on %s", depth, d.adapter.name), err), c.closeChannel())
	}
	c.native = &C.struct_kubedapl_cq{cq: cHandle(c.handle), event_fd: channel.fd, wake_fd: C.int(c.waiter.wakeFD())}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.cqs[uintptr(cHandle(c.handle))] = c
	return c, nil
}

func (c *cq) Native() unsafe.Pointer {
	if c.device.siw { // its completions need sorting
		return nil
	}
	return unsafe.Pointer(c.native)
}

func (c *cq) Poll(out []transport.Completion) (int, error) {
	if c.order != nil {
		return c.order.poll(out, c.poll)
	}
	return c.poll(out)
}

func (c *cq) poll(out []transport.Completion) (int, error) {
	polled := C.kubedapl_poll(c.native, cCompletions(out), C.int(len(out)))
	if polled.count < 0 {
		return 0, errCQFailed
	}
	if polled.failures {
		c.device.noteFailures(out[:polled.count])
	}
	return int(polled.count), nil
}

func (c *cq) Arm() error {
	return wrap(check(C.kubedapl_arm(c.native)), "arm a completion queue")
}

func (c *cq) Wait() error {
	readable, err := c.waiter.wait()
	if readable {
		err = c.takeEvent()
	}
	return wrap(err, "wait for a completion")
}

func (c *cq) takeEvent() error {
	if errno := C.kubedapl_take_event(c.native); syscall.Errno(errno) != syscall.EAGAIN {
		return check(errno)
	}
	return nil
}

func (c *cq) Wake() { c.waiter.wake() }

func (c *cq) Resize(depth int) error {
	if err := check(C.ibv_resize_cq(c.handle, C.int(depth))); err != nil {
		return pinError(fmt.Sprintf("grow a queue to %d completions on %s", depth, c.device.adapter.name), err)
	}
	return nil
}

func (c *cq) Close() error {
	c.device.mu.Lock()
	delete(c.device.cqs, uintptr(cHandle(c.handle)))
	c.device.mu.Unlock()
	C.ibv_ack_cq_events(c.handle, c.native.unacknowledged)
	return errors.Join(wrap(check(C.ibv_destroy_cq(c.handle)), "free a completion queue"), c.closeChannel())
}

func (c *cq) closeChannel() error {
	return errors.Join(c.waiter.close(), wrap(check(C.ibv_destroy_comp_channel(c.channel)), "free a completion channel"))
}
