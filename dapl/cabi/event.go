package cabi

// #include "cabi.h"
import "C"

import "github.com/kubedapl/kubedapl/dapl"

// translate writes in to the cleared out, and reports whether the program is to see it.
func (e *evd) translate(in *dapl.Event, out *C.DAT_EVENT) bool {
	out.event_number = C.DAT_EVENT_NUMBER(in.Kind)
	storePointer(&out.evd_handle, e.handle())
	if in.Err != nil {
		logf("%v", in.Err)
	}
	switch in.Kind {
	case dapl.Completion:
		translateCompletion(in, out)
	case dapl.SoftwareEvent:
		storePointer(&member[C.DAT_SOFTWARE_EVENT_DATA](&out.event_data).pointer, handle(in.Cookie))
	case dapl.ConnectionRequest:
		return e.ia.translateRequest(in.CR, member[C.DAT_CR_ARRIVAL_EVENT_DATA](&out.event_data))
	case dapl.Established, dapl.PeerRejected, dapl.NonPeerRejected, dapl.AcceptFailed,
		dapl.Disconnected, dapl.Broken, dapl.TimedOut, dapl.Unreachable:
		translateConnection(in, member[C.DAT_CONNECTION_EVENT_DATA](&out.event_data))
	case dapl.EVDOverflow:
		asyncError(out, e.ia.handleOf(in.EVD), C.DAT_EVD_OVERFLOW_ERROR)
	case dapl.EPStopped:
		asyncError(out, handle(in.EP.Tag()), C.DAT_EP_OTHER_ERROR)
	case dapl.IAFailed:
		asyncError(out, e.ia.publicHandle(), C.DAT_IA_CATASTROPHIC_ERROR)
	case dapl.PortDown: // DAT has no event for a port; the stock providers use this one
		out.event_number = C.DAT_ASYNC_ERROR_IA_CATASTROPHIC
		asyncError(out, e.ia.publicHandle(), C.DAT_IA_OTHER_ERROR)
	default:
		return false
	}
	return true
}

func translateCompletion(in *dapl.Event, out *C.DAT_EVENT) {
	dto := member[C.DAT_DTO_COMPLETION_EVENT_DATA](&out.event_data)
	storePointer(&dto.ep_handle, handle(in.EP.Tag()))
	*member[uint64](&dto.user_cookie) = in.Cookie
	dto.status, dto.transfered_length = C.DAT_DTO_COMPLETION_STATUS(in.Status), C.DAT_SEG_LENGTH(in.Length)

	switch in.Op {
	case dapl.Send:
		dto.operation = C.DAT_DTO_SEND
	case dapl.Receive:
		dto.operation = C.DAT_DTO_RECEIVE
	case dapl.RDMAWrite:
		dto.operation = C.DAT_DTO_RDMA_WRITE
	case dapl.RDMARead:
		dto.operation = C.DAT_DTO_RDMA_READ
	case dapl.FetchAdd:
		dto.operation = extend(in, out, C.DAT_IB_DTO_FETCH_ADD, C.DAT_IB_FETCH_AND_ADD)
	case dapl.CompareSwap:
		dto.operation = extend(in, out, C.DAT_IB_DTO_CMP_SWAP, C.DAT_IB_CMP_AND_SWAP)
	case dapl.SendImmediate: // only ever received: the extension has no call to send one
		dto.operation = extend(in, out, C.DAT_IB_DTO_RECV_MSG_IMMED, C.DAT_IB_RECV_IMMED_DATA)
	case dapl.RDMAWriteImmediate:
		if in.Received {
			dto.operation = extend(in, out, C.DAT_IB_DTO_RECV_IMMED, C.DAT_IB_RDMA_WRITE_IMMED_DATA)
		} else {
			dto.operation = extend(in, out, C.DAT_IB_DTO_RDMA_WRITE_IMMED, C.DAT_IB_RDMA_WRITE_IMMED)
		}
	}
}

// extend makes out an event of the InfiniBand extension.
func extend(in *dapl.Event, out *C.DAT_EVENT, operation C.DAT_DTOS, kind C.DAT_IB_EXT_TYPE) C.DAT_DTOS {
	out.event_number = C.DAT_IB_DTO_EVENT
	extension := member[C.DAT_IB_EXTENSION_EVENT_DATA](&out.event_extension_data)
	extension._type = kind
	if in.Status != dapl.Success {
		extension.status = C.DAT_IB_OP_ERR
	}
	member[C.DAT_IB_IMMED_DATA](&extension.val).data = C.DAT_UINT32(swapImmediate(in.Immediate))
	return operation
}

func translateConnection(in *dapl.Event, out *C.DAT_CONNECTION_EVENT_DATA) {
	h := handle(in.EP.Tag())
	storePointer(&out.ep_handle, h)
	if in.Kind != dapl.Established && in.Kind != dapl.PeerRejected {
		return
	}
	if e, err := lookup[*ep](h); err == nil && e.EP == in.EP {
		data := e.PeerPrivateData()
		out.private_data_size = count(len(data))
		storePointer(&out.private_data, e.allocations.cBytes(data))
	}
}

func (a *ia) translateRequest(request *dapl.CR, out *C.DAT_CR_ARRIVAL_EVENT_DATA) bool {
	h, err := a.newHandle(&cr{CR: request}, C.DAT_HANDLE_TYPE_CR, request)
	if err != nil {
		logf("reject the connection request of %v: %v", request.Peer(), err)
		return false
	}
	storePointer(&out.cr_handle, h)
	storePointer(&out.sp_handle, max(a.handleOf(request.PSP()), a.handleOf(request.RSP())))
	storePointer(&out.local_ia_address_ptr, a.allocations.cAddress(a.Attributes().Addr))
	out.conn_qual = C.DAT_CONN_QUAL(request.Qualifier())
	return true
}

func asyncError(out *C.DAT_EVENT, about handle, reason C.DAT_COUNT) {
	data := member[C.DAT_ASYNCH_ERROR_EVENT_DATA](&out.event_data)
	storePointer(&data.dat_handle, about)
	data.reason = reason
}
