package cabi

// #include "cabi.h"
import "C"

import (
	"cmp"
	"errors"

	"github.com/kubedapl/kubedapl/dapl"
)

// An ep's tag is its handle, so an event finds it without a search.
type ep struct {
	header
	*dapl.EP
}

func (e *ep) unwrap() *dapl.EP { return e.EP }

//export daplgo_ep_create
func daplgo_ep_create(h, zone, recvs, requests, connection C.uintptr_t, attr *C.DAT_EP_ATTR, out *C.uintptr_t) C.DAT_RETURN {
	return with(h, func(a *ia) error {
		if err := clearOut(out, 7); err != nil {
			return err
		}
		return a.newEP(dapl.EPConfig{}, epHandles{zone, recvs, requests, connection}, attr, out)
	})
}

//export daplgo_ep_create_with_srq
func daplgo_ep_create_with_srq(h, zone, recvs, requests, connection, pool C.uintptr_t, attr *C.DAT_EP_ATTR, out *C.uintptr_t) C.DAT_RETURN {
	return with(h, func(a *ia) error {
		s, err := lookupIn[*srq](a, pool)
		if err := cmp.Or(err, clearOut(out, 8)); err != nil {
			return err
		}
		return a.newEP(dapl.EPConfig{SRQ: s.SRQ}, epHandles{zone, recvs, requests, connection}, attr, out)
	})
}

func (a *ia) newEP(config dapl.EPConfig, uses epHandles, attr *C.DAT_EP_ATTR, out *handle) error {
	if err := cmp.Or(uses.apply(a, &config, allEPFields), applyAttributes(attr, &config, allEPFields)); err != nil {
		return err
	}
	inner, err := a.NewEP(config)
	if err != nil {
		return err
	}
	e := &ep{EP: inner}
	h, err := a.newHandle(e, C.DAT_HANDLE_TYPE_EP, inner)
	if err != nil {
		return err
	}
	config.Tag = uint64(h)
	if err := inner.Modify(config); err != nil {
		return errors.Join(err, free(e))
	}
	inner.Share(gateOf(&cells[e.index].requests), gateOf(&cells[e.index].recvs))
	*out = h
	return nil
}

//export daplgo_ep_modify
func daplgo_ep_modify(h C.uintptr_t, mask C.DAT_EP_PARAM_MASK, param *C.DAT_EP_PARAM) C.DAT_RETURN {
	return with(h, func(e *ep) error {
		switch {
		case mask&^allEPFields != 0:
			return badArgument(2)
		case param == nil:
			return badArgument(3)
		}
		config := e.Config()
		uses := epHandles{loadPointer(&param.pz_handle), loadPointer(&param.recv_evd_handle), loadPointer(&param.request_evd_handle), loadPointer(&param.connect_evd_handle)}
		if err := cmp.Or(uses.apply(e.ia, &config, mask), applyAttributes(&param.ep_attr, &config, mask)); err != nil {
			return err
		}
		return e.Modify(config)
	})
}

//export daplgo_ep_query
func daplgo_ep_query(h C.uintptr_t, out *C.DAT_EP_PARAM) C.DAT_RETURN {
	return with(h, func(e *ep) error {
		a, config := e.ia, e.Config()
		peer, qualifier := e.Peer()
		if err := storeRequired(out, 3, C.DAT_EP_PARAM{
			ep_state: C.DAT_EP_STATE(e.State()), remote_port_qual: C.DAT_PORT_QUAL(qualifier),
			ep_attr: epAttributes(config, a.Attributes()),
		}); err != nil {
			return err
		}
		storePointer(&out.ia_handle, a.publicHandle())
		storePointer(&out.local_ia_address_ptr, a.allocations.cAddress(a.Attributes().Addr))
		storePointer(&out.remote_ia_address_ptr, e.allocations.cAddress(peer))
		storePointer(&out.pz_handle, a.handleOf(config.PZ))
		storePointer(&out.recv_evd_handle, a.handleOf(config.RecvEVD))
		storePointer(&out.request_evd_handle, a.handleOf(config.RequestEVD))
		storePointer(&out.connect_evd_handle, a.handleOf(config.ConnEVD))
		storePointer(&out.srq_handle, a.handleOf(config.SRQ))
		return nil
	})
}

//export daplgo_ep_get_status
func daplgo_ep_get_status(h C.uintptr_t, state *C.DAT_EP_STATE, recvsIdle, requestsIdle *C.DAT_BOOLEAN) C.DAT_RETURN {
	return with(h, func(e *ep) error {
		requests, recvs := e.Outstanding()
		store(state, C.DAT_EP_STATE(e.State()))
		store(recvsIdle, boolean(recvs == 0))
		store(requestsIdle, boolean(requests == 0))
		return nil
	})
}

//export daplgo_ep_recv_query
func daplgo_ep_recv_query(h C.uintptr_t, allocated, span *C.DAT_COUNT) C.DAT_RETURN {
	return with(h, func(e *ep) error {
		_, recvs := e.Outstanding()
		store(allocated, count(recvs))
		store(span, count(recvs)) // receives complete in order, so there are no gaps
		return nil
	})
}

//export daplgo_ep_reset
func daplgo_ep_reset(h C.uintptr_t) C.DAT_RETURN {
	return with(h, func(e *ep) error {
		err := e.Reset()
		if err == nil {
			e.allocations.freeAll()
		}
		return err
	})
}

//export daplgo_ep_free
func daplgo_ep_free(h C.uintptr_t) C.DAT_RETURN { return with(h, free[*ep]) }
