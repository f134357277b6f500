package cabi

// #include "cabi.h"
import "C"

import (
	"cmp"

	"github.com/kubedapl/kubedapl/dapl"
)

type srq struct {
	header
	*dapl.SRQ
	zone     handle
	segments C.DAT_COUNT
}

//export daplgo_srq_create
func daplgo_srq_create(h, zone C.uintptr_t, attr *C.DAT_SRQ_ATTR, out *C.uintptr_t) C.DAT_RETURN {
	return with(h, func(a *ia) error {
		z, err := lookupIn[*pz](a, zone)
		switch err := cmp.Or(err, clearOut(out, 4)); {
		case err != nil:
			return err
		case attr == nil:
			return badArgument(3)
		case attr.low_watermark != C.DAT_SRQ_LW_DEFAULT:
			return errorf(modelNotSupported, "create SRQ: watermarks are not supported; use DAT_SRQ_LW_DEFAULT")
		}
		inner, err := z.NewSRQ(int(attr.max_recv_dtos), int(attr.max_recv_iov))
		if err == nil {
			*out, err = a.newHandle(&srq{SRQ: inner, zone: zone, segments: attr.max_recv_iov}, C.DAT_HANDLE_TYPE_SRQ, inner)
		}
		return err
	})
}

//export daplgo_srq_query
func daplgo_srq_query(h C.uintptr_t, out *C.DAT_SRQ_PARAM) C.DAT_RETURN {
	return with(h, func(s *srq) error {
		if err := storeRequired(out, 3, C.DAT_SRQ_PARAM{
			srq_state: C.DAT_SRQ_STATE_OPERATIONAL, max_recv_dtos: count(s.Cap()), max_recv_iov: s.segments,
			available_dto_count: C.DAT_VALUE_UNKNOWN, outstanding_dto_count: count(s.Len()),
		}); err != nil {
			return err
		}
		storePointer(&out.ia_handle, s.ia.publicHandle())
		storePointer(&out.pz_handle, s.zone)
		return nil
	})
}

//export daplgo_srq_resize
func daplgo_srq_resize(h C.uintptr_t, depth C.DAT_COUNT) C.DAT_RETURN {
	return with(h, func(s *srq) error { return s.Resize(int(depth)) })
}

//export daplgo_srq_free
func daplgo_srq_free(h C.uintptr_t) C.DAT_RETURN { return with(h, free[*srq]) }
