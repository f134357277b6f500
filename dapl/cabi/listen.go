package cabi

// #include "cabi.h"
import "C"

import (
	"cmp"

	"github.com/kubedapl/kubedapl/dapl"
)

type psp struct {
	header
	*dapl.PSP
	requests handle
}

type rsp struct {
	header
	*dapl.RSP
	requests, reserved handle
}

//export daplgo_psp_create
func daplgo_psp_create(h C.uintptr_t, q C.DAT_CONN_QUAL, requests C.uintptr_t, flags C.DAT_PSP_FLAGS, out *C.uintptr_t) C.DAT_RETURN {
	return with(h, func(a *ia) error { return a.listen(&q, requests, flags, out) })
}

//export daplgo_psp_create_any
func daplgo_psp_create_any(h C.uintptr_t, q *C.DAT_CONN_QUAL, requests C.uintptr_t, flags C.DAT_PSP_FLAGS, out *C.uintptr_t) C.DAT_RETURN {
	return with(h, func(a *ia) error {
		if err := storeRequired(q, 2, 0); err != nil {
			return err
		}
		return a.listen(q, requests, flags, out)
	})
}

// listen makes a PSP at *q, or if that is zero at a free qualifier, which it stores there.
func (a *ia) listen(q *C.DAT_CONN_QUAL, requests handle, flags C.DAT_PSP_FLAGS, out *handle) error {
	e, err := lookupIn[*evd](a, requests)
	if err := cmp.Or(err, clearOut(out, 5)); err != nil {
		return err
	}
	if flags != C.DAT_PSP_CONSUMER_FLAG {
		return errorf(modelNotSupported, "create PSP: the provider makes no EPs; use DAT_PSP_CONSUMER_FLAG")
	}
	inner, err := a.Listen(dapl.Qualifier(*q), e.EVD)
	if err != nil {
		return err
	}
	*q = C.DAT_CONN_QUAL(inner.Qualifier())
	*out, err = a.newHandle(&psp{PSP: inner, requests: requests}, C.DAT_HANDLE_TYPE_PSP, inner)
	return err
}

//export daplgo_psp_query
func daplgo_psp_query(h C.uintptr_t, out *C.DAT_PSP_PARAM) C.DAT_RETURN {
	return with(h, func(p *psp) error {
		if err := storeRequired(out, 3, C.DAT_PSP_PARAM{conn_qual: C.DAT_CONN_QUAL(p.Qualifier())}); err != nil {
			return err
		}
		storePointer(&out.ia_handle, p.ia.publicHandle())
		storePointer(&out.evd_handle, p.requests)
		return nil
	})
}

//export daplgo_psp_free
func daplgo_psp_free(h C.uintptr_t) C.DAT_RETURN { return with(h, free[*psp]) }

//export daplgo_rsp_create
func daplgo_rsp_create(h C.uintptr_t, q C.DAT_CONN_QUAL, reserved, requests C.uintptr_t, out *C.uintptr_t) C.DAT_RETURN {
	return with(h, func(a *ia) error {
		endpoint, epErr := lookupIn[*ep](a, reserved)
		events, evdErr := lookupIn[*evd](a, requests)
		if err := cmp.Or(epErr, evdErr, clearOut(out, 5)); err != nil {
			return err
		}
		inner, err := a.ListenReserved(dapl.Qualifier(q), events.EVD, endpoint.EP)
		if err == nil {
			*out, err = a.newHandle(&rsp{RSP: inner, requests: requests, reserved: reserved}, C.DAT_HANDLE_TYPE_RSP, inner)
		}
		return err
	})
}

//export daplgo_rsp_query
func daplgo_rsp_query(h C.uintptr_t, out *C.DAT_RSP_PARAM) C.DAT_RETURN {
	return with(h, func(r *rsp) error {
		if err := storeRequired(out, 3, C.DAT_RSP_PARAM{conn_qual: C.DAT_CONN_QUAL(r.Qualifier())}); err != nil {
			return err
		}
		storePointer(&out.ia_handle, r.ia.publicHandle())
		storePointer(&out.evd_handle, r.requests)
		storePointer(&out.ep_handle, r.reserved)
		return nil
	})
}

//export daplgo_rsp_free
func daplgo_rsp_free(h C.uintptr_t) C.DAT_RETURN { return with(h, free[*rsp]) }
