package verbs

// #include "datapath.h"
import "C"

import (
	"errors"
	"fmt"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

type srq struct {
	device *device
	handle *C.struct_ibv_srq
	native *C.struct_kubedapl_qp
}

func (p *pd) NewSRQ(depth, segments int) (transport.SRQ, error) {
	handle, err := create(func() (*C.struct_ibv_srq, error) {
		init := &C.struct_ibv_srq_init_attr{attr: C.struct_ibv_srq_attr{max_wr: C.uint32_t(depth), max_sge: C.uint32_t(segments)}}
		handle, err := C.ibv_create_srq(p.handle, init)
		return handle, err
	})
	if err != nil {
		return nil, pinError(fmt.Sprintf("make a shared queue of %d receives of %d segments on %s", depth, segments, p.device.adapter.name), err)
	}
	return &srq{p.device, handle, &C.struct_kubedapl_qp{srq: cHandle(handle), pad: C.bool(p.device.siw)}}, nil
}

func (s *srq) Resize(depth int) error {
	err := errors.ErrUnsupported
	if s.device.adapter.attr.device_cap_flags&C.IBV_DEVICE_SRQ_RESIZE != 0 {
		err = check(C.ibv_modify_srq(s.handle, &C.struct_ibv_srq_attr{max_wr: C.uint32_t(depth)}, C.IBV_SRQ_MAX_WR))
	}
	return wrap(err, "grow a shared queue to %d receives on %s", depth, s.device.adapter.name)
}

func (s *srq) Close() error {
	return wrap(check(C.ibv_destroy_srq(s.handle)), "free a shared receive queue")
}
