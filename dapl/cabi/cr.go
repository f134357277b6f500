package cabi

// #include "cabi.h"
import "C"

import (
	"cmp"
	"errors"
	"unsafe"

	"github.com/kubedapl/kubedapl/dapl"
)

type cr struct {
	header
	*dapl.CR
}

//export daplgo_cr_query
func daplgo_cr_query(h C.uintptr_t, out *C.DAT_CR_PARAM) C.DAT_RETURN {
	return with(h, func(r *cr) error {
		if err := storeRequired(out, 3, C.DAT_CR_PARAM{
			remote_port_qual: C.DAT_PORT_QUAL(r.Peer().Port()), private_data_size: count(len(r.PrivateData())),
		}); err != nil {
			return err
		}
		storePointer(&out.remote_ia_address_ptr, r.allocations.cAddress(r.Peer().Addr()))
		storePointer(&out.private_data, r.allocations.cBytes(r.PrivateData()))
		if listener, err := lookup[*rsp](r.ia.handleOf(r.RSP())); err == nil {
			storePointer(&out.local_ep_handle, listener.reserved)
		}
		return nil
	})
}

//export daplgo_cr_accept
func daplgo_cr_accept(h, endpoint C.uintptr_t, size C.DAT_COUNT, data unsafe.Pointer) C.DAT_RETURN {
	return with(h, func(r *cr) error {
		inner, epErr := optional[*ep](r.ia, endpoint)
		private, dataErr := privateData(size, data, 3)
		if err := cmp.Or(epErr, dataErr); err != nil {
			return err
		}
		return r.accept(inner, private)
	})
}

func (r *cr) accept(endpoint *dapl.EP, private []byte) (err error) {
	if endpoint != nil {
		if events, none := lookup[*evd](r.ia.handleOf(endpoint.Config().ConnEVD)); none == nil {
			events.setAccepting(endpoint, true)
			defer func() {
				if err != nil {
					events.setAccepting(endpoint, false)
				}
			}()
		}
	}
	if err = r.StartAccept(endpoint, private); err == nil {
		r.release()
	}
	return err
}

//export daplgo_cr_reject
func daplgo_cr_reject(h C.uintptr_t, size C.DAT_COUNT, data unsafe.Pointer) C.DAT_RETURN {
	return with(h, func(r *cr) error {
		private, err := privateData(size, data, 2)
		if err != nil {
			return err
		}
		if err = r.Reject(private); !errors.Is(err, dapl.InvalidParameter) {
			r.release()
		}
		return err
	})
}
