package cabi

// #include "cabi.h"
import "C"

import (
	"cmp"

	"github.com/kubedapl/kubedapl/dapl"
)

// allEPFields selects each parameter of an EP that a program can choose.
const allEPFields C.DAT_EP_PARAM_MASK = C.DAT_EP_FIELD_PZ_HANDLE | C.DAT_EP_FIELD_RECV_EVD_HANDLE |
	C.DAT_EP_FIELD_REQUEST_EVD_HANDLE | C.DAT_EP_FIELD_CONNECT_EVD_HANDLE | C.DAT_EP_FIELD_EP_ATTR_ALL

// epHandles are the objects that an EP uses.
type epHandles struct{ zone, recvs, requests, connection handle }

// apply copies to config those that mask selects.
func (h epHandles) apply(a *ia, config *dapl.EPConfig, mask C.DAT_EP_PARAM_MASK) error {
	var errs [4]error
	if mask&C.DAT_EP_FIELD_PZ_HANDLE != 0 {
		config.PZ, errs[0] = optional[*pz](a, h.zone)
	}
	if mask&C.DAT_EP_FIELD_RECV_EVD_HANDLE != 0 {
		config.RecvEVD, errs[1] = optional[*evd](a, h.recvs)
	}
	if mask&C.DAT_EP_FIELD_REQUEST_EVD_HANDLE != 0 {
		config.RequestEVD, errs[2] = optional[*evd](a, h.requests)
	}
	if mask&C.DAT_EP_FIELD_CONNECT_EVD_HANDLE != 0 {
		config.ConnEVD, errs[3] = optional[*evd](a, h.connection)
	}
	return cmp.Or(errs[:]...)
}

// applyAttributes copies to config the sizes that mask selects. It reads no other
// size, as programs written for the stock providers leave those uninitialised.
func applyAttributes(attr *C.DAT_EP_ATTR, config *dapl.EPConfig, mask C.DAT_EP_PARAM_MASK) error {
	if attr == nil {
		return nil
	}
	if mask&C.DAT_EP_FIELD_EP_ATTR_SERVICE_TYPE != 0 && attr.service_type != C.DAT_SERVICE_TYPE_RC {
		return errorf(modelNotSupported, "create EP: only reliable connections are supported; for datagrams use a stock provider")
	}
	for _, size := range []struct {
		field C.DAT_EP_PARAM_MASK
		from  C.DAT_COUNT
		to    *int
	}{
		{C.DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, attr.max_recv_dtos, &config.MaxRecvs},
		{C.DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS, attr.max_request_dtos, &config.MaxRequests},
		{C.DAT_EP_FIELD_EP_ATTR_MAX_RECV_IOV, attr.max_recv_iov, &config.RecvSegments},
		{C.DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_IOV, attr.max_request_iov, &config.RequestSegments},
		{C.DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_IN, attr.max_rdma_read_in, &config.ReadsIn},
		{C.DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_OUT, attr.max_rdma_read_out, &config.ReadsOut},
	} {
		if mask&size.field != 0 {
			*size.to = int(size.from)
		}
	}
	return nil
}

func epAttributes(config dapl.EPConfig, at dapl.Attributes) C.DAT_EP_ATTR {
	return C.DAT_EP_ATTR{
		service_type:       C.DAT_SERVICE_TYPE_RC,
		max_message_size:   length(at.MaxMessageSize),
		max_rdma_size:      length(at.MaxMessageSize),
		max_recv_dtos:      count(config.MaxRecvs),
		max_request_dtos:   count(config.MaxRequests),
		max_recv_iov:       count(config.RecvSegments),
		max_request_iov:    count(config.RequestSegments),
		max_rdma_read_in:   count(config.ReadsIn),
		max_rdma_read_out:  count(config.ReadsOut),
		max_rdma_read_iov:  count(config.RequestSegments),
		max_rdma_write_iov: count(config.RequestSegments),
	}
}
