package cabi

// #include "cabi.h"
import "C"

import (
	"cmp"
	"net/netip"
	"time"
	"unsafe"

	"github.com/kubedapl/kubedapl/dapl"
)

//export daplgo_ep_connect
func daplgo_ep_connect(h C.uintptr_t, to *C.DAT_SOCK_ADDR, q C.DAT_CONN_QUAL, timeout C.DAT_TIMEOUT,
	size C.DAT_COUNT, data unsafe.Pointer, qos C.DAT_QOS, flags C.DAT_CONNECT_FLAGS,
) C.DAT_RETURN {
	return with(h, func(e *ep) error {
		if flags&C.DAT_CONNECT_MULTIPATH_REQUIRED_FLAG != 0 {
			return errorf(modelNotSupported, "connect: multipath is not supported; use DAT_CONNECT_DEFAULT_FLAG")
		}
		peer, addressErr := addressAt(to)
		private, dataErr := privateData(size, data, 5)
		if err := cmp.Or(addressErr, dataErr, checkQoS(qos)); err != nil {
			return err
		}
		return e.connect(peer.Addr(), dapl.Qualifier(q), private, timeout)
	})
}

//export daplgo_ep_common_connect
func daplgo_ep_common_connect(h C.uintptr_t, to *C.DAT_SOCK_ADDR, timeout C.DAT_TIMEOUT, size C.DAT_COUNT, data unsafe.Pointer) C.DAT_RETURN {
	return with(h, func(e *ep) error {
		peer, addressErr := addressAt(to)
		private, dataErr := privateData(size, data, 4)
		if err := cmp.Or(addressErr, dataErr); err != nil {
			return err
		}
		return e.connect(peer.Addr(), dapl.Qualifier(peer.Port()), private, timeout)
	})
}

//export daplgo_ep_dup_connect
func daplgo_ep_dup_connect(h, model C.uintptr_t, timeout C.DAT_TIMEOUT, size C.DAT_COUNT, data unsafe.Pointer, qos C.DAT_QOS) C.DAT_RETURN {
	return with(h, func(e *ep) error {
		other, modelErr := lookup[*ep](model)
		private, dataErr := privateData(size, data, 4)
		if err := cmp.Or(modelErr, dataErr, checkQoS(qos)); err != nil {
			return err
		}
		if state := other.State(); state != dapl.StateConnected {
			return errorf(dapl.InvalidState, "duplicate a connection: the EP to copy is %v; connect it first", state)
		}
		peer, qualifier := other.Peer()
		return e.connect(peer, qualifier, private, timeout)
	})
}

func checkQoS(qos C.DAT_QOS) error {
	if qos != C.DAT_QOS_BEST_EFFORT {
		return errorf(modelNotSupported, "connect: only DAT_QOS_BEST_EFFORT is supported; set tos= or sl= in dat.conf instead")
	}
	return nil
}

func (e *ep) connect(peer netip.Addr, q dapl.Qualifier, private []byte, timeout C.DAT_TIMEOUT) error {
	if timeout == 0 {
		return errorf(dapl.InvalidParameter, "connect to %v: the timeout is zero; give one in microseconds", peer)
	}
	var limit time.Duration // DAT_TIMEOUT_INFINITE gets package dapl's default, since no connect may hang
	if timeout != ^C.DAT_TIMEOUT(0) {
		limit = time.Duration(timeout) * time.Microsecond
	}
	return e.StartConnect(peer, q, private, limit)
}

//export daplgo_ep_disconnect
func daplgo_ep_disconnect(h C.uintptr_t, flags C.DAT_CLOSE_FLAGS) C.DAT_RETURN {
	return with(h, func(e *ep) error {
		switch flags {
		case C.DAT_CLOSE_ABRUPT_FLAG:
			return e.Abort()
		case C.DAT_CLOSE_GRACEFUL_FLAG:
			return e.StartDisconnect()
		}
		return badArgument(2)
	})
}
