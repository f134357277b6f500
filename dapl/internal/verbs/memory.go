package verbs

/*
#include <infiniband/verbs.h>

// The adapter keeps the address, so it crosses as a number; the caller pins the memory.
static struct ibv_mr *register_memory(struct ibv_pd *pd, uintptr_t addr, size_t length, unsigned access)
{
	// Unlike ibv_reg_mr, this drops optional flags that the kernel does not know.
	return ibv_reg_mr_iova2(pd, (void *)addr, length, addr, access);
}
*/
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

type pd struct {
	device *device
	handle *C.struct_ibv_pd
}

func (d *device) NewPD() (transport.PD, error) {
	handle, err := create(func() (*C.struct_ibv_pd, error) {
		handle, err := C.ibv_alloc_pd(d.adapter.context)
		return handle, err
	})
	if err != nil {
		return nil, wrap(err, "make a protection domain on %s", d.adapter.name)
	}
	return &pd{d, handle}, nil
}

func (p *pd) Close() error {
	return wrap(check(C.ibv_dealloc_pd(p.handle)), "free a protection domain")
}

func (p *pd) Register(buf []byte, access transport.Access) (transport.MR, error) {
	var flags C.int
	if access&transport.LocalWrite != 0 {
		flags |= C.IBV_ACCESS_LOCAL_WRITE
	}
	if access&transport.RemoteRead != 0 {
		flags |= C.IBV_ACCESS_REMOTE_READ
	}
	if access&transport.RemoteWrite != 0 {
		flags |= p.device.remoteWrite()
	}
	if access&transport.RelaxedOrdering != 0 {
		flags |= C.IBV_ACCESS_RELAXED_ORDERING
	}
	handle, err := create(func() (*C.struct_ibv_mr, error) {
		handle, err := C.register_memory(p.handle, cHandle(unsafe.SliceData(buf)), C.size_t(len(buf)), C.uint(flags))
		return handle, err
	})
	if err != nil {
		return nil, pinError(fmt.Sprintf("register %d bytes on %s", len(buf), p.device.adapter.name), err)
	}
	return mr{handle}, nil
}

// remoteWrite is what transport.RemoteWrite means on this device.
func (d *device) remoteWrite() C.int {
	if d.limits.Atomics {
		return C.IBV_ACCESS_REMOTE_WRITE | C.IBV_ACCESS_REMOTE_ATOMIC
	}
	return C.IBV_ACCESS_REMOTE_WRITE
}

type mr struct{ handle *C.struct_ibv_mr }

func (m mr) Keys() (local, remote uint32) { return uint32(m.handle.lkey), uint32(m.handle.rkey) }

func (m mr) Close() error { return wrap(check(C.ibv_dereg_mr(m.handle)), "deregister memory") }
