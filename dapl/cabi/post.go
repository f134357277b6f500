package cabi

// #include "cabi.h"
import "C"

import (
	"encoding/binary"
	"errors"
	"math"
	"unsafe"

	"github.com/kubedapl/kubedapl/dapl"
)

// honouredFlags are the completion flags that change a request. As in stock, the rest are ignored.
const honouredFlags = dapl.Suppress | dapl.Solicited | dapl.Fence

// segmentBuffer keeps the segments of most posts on the stack.
type segmentBuffer [4]dapl.Segment

// appendSegments translates an I/O vector. A wrong key or range is left for package dapl to refuse.
func appendSegments(segments []dapl.Segment, n C.DAT_COUNT, iov *C.DAT_LMR_TRIPLET) ([]dapl.Segment, error) {
	switch {
	case n < 0 || n > math.MaxUint16:
		return nil, badArgument(2)
	case n > 0 && iov == nil:
		return nil, badArgument(3)
	}
	for _, t := range unsafe.Slice(iov, n) {
		s := dapl.Segment{Length: int(t.segment_length)}
		if o := handles.at(uint64(t.lmr_context)); o != nil {
			if l, ok := o.self.(*lmr); ok {
				s.LMR, s.Offset = l.LMR, int(uint64(t.virtual_address)-l.Remote(0).Addr)
			}
		}
		segments = append(segments, s)
	}
	return segments, nil
}

// postResult keeps a full queue out of the log, as programs post until the queue is full.
func postResult(_ int, err error) error {
	if err != nil && errors.Is(err, dapl.InsufficientResources) {
		return errQueueFull
	}
	return err
}

func post(h handle, r dapl.Request, n C.DAT_COUNT, iov *C.DAT_LMR_TRIPLET, remote *C.DAT_RMR_TRIPLET, flags C.DAT_COMPLETION_FLAGS) C.DAT_RETURN {
	return with(h, func(e *ep) error {
		var buffer segmentBuffer
		segments, err := appendSegments(buffer[:0], n, iov)
		if err != nil {
			return err
		}
		request := r // a copy, since pointing r at buffer would move buffer to the heap
		request.Segments, request.Flags = segments, dapl.Flags(flags)&honouredFlags
		if r.Op != dapl.Send {
			if remote == nil {
				return badArgument(5)
			}
			request.Remote = dapl.Remote{Addr: uint64(remote.virtual_address), Key: uint32(remote.rmr_context)}
		}
		return postResult(e.Post(request))
	})
}

//export daplgo_ep_post_send
func daplgo_ep_post_send(h C.uintptr_t, n C.DAT_COUNT, iov *C.DAT_LMR_TRIPLET, cookie C.DAT_UINT64, flags C.DAT_COMPLETION_FLAGS) C.DAT_RETURN {
	return post(h, dapl.Request{Op: dapl.Send, Cookie: uint64(cookie)}, n, iov, nil, flags)
}

//export daplgo_ep_post_rdma_read
func daplgo_ep_post_rdma_read(h C.uintptr_t, n C.DAT_COUNT, iov *C.DAT_LMR_TRIPLET, cookie C.DAT_UINT64,
	remote *C.DAT_RMR_TRIPLET, flags C.DAT_COMPLETION_FLAGS,
) C.DAT_RETURN {
	return post(h, dapl.Request{Op: dapl.RDMARead, Cookie: uint64(cookie)}, n, iov, remote, flags)
}

//export daplgo_ep_post_rdma_write
func daplgo_ep_post_rdma_write(h C.uintptr_t, n C.DAT_COUNT, iov *C.DAT_LMR_TRIPLET, cookie C.DAT_UINT64,
	remote *C.DAT_RMR_TRIPLET, flags C.DAT_COMPLETION_FLAGS,
) C.DAT_RETURN {
	return post(h, dapl.Request{Op: dapl.RDMAWrite, Cookie: uint64(cookie)}, n, iov, remote, flags)
}

//export daplgo_ep_post_write_immediate
func daplgo_ep_post_write_immediate(h C.uintptr_t, n C.DAT_COUNT, iov *C.DAT_LMR_TRIPLET, cookie C.DAT_UINT64,
	remote *C.DAT_RMR_TRIPLET, immediate C.DAT_UINT32, flags C.DAT_COMPLETION_FLAGS,
) C.DAT_RETURN {
	r := dapl.Request{Op: dapl.RDMAWriteImmediate, Cookie: uint64(cookie), Immediate: swapImmediate(uint32(immediate))}
	return post(h, r, n, iov, remote, flags)
}

// swapImmediate undoes package dapl's conversion to network order. The stock
// providers send the bytes of immediate data in host order, and may be the peer.
func swapImmediate(value uint32) uint32 { return binary.BigEndian.Uint32(bytesOf(&value)) }

//export daplgo_ep_post_atomic
func daplgo_ep_post_atomic(h C.uintptr_t, swap C.int, compare, operand C.DAT_UINT64, local *C.DAT_LMR_TRIPLET,
	cookie C.DAT_UINT64, remote *C.DAT_RMR_TRIPLET, flags C.DAT_COMPLETION_FLAGS,
) C.DAT_RETURN {
	r := dapl.Request{Op: dapl.FetchAdd, Cookie: uint64(cookie), Compare: uint64(compare), Operand: uint64(operand)}
	if swap != 0 {
		r.Op = dapl.CompareSwap
	}
	return post(h, r, 1, local, remote, flags)
}

//export daplgo_ep_post_recv
func daplgo_ep_post_recv(h C.uintptr_t, n C.DAT_COUNT, iov *C.DAT_LMR_TRIPLET, cookie C.DAT_UINT64) C.DAT_RETURN {
	return with(h, func(e *ep) error {
		var buffer segmentBuffer
		segments, err := appendSegments(buffer[:0], n, iov)
		if err != nil {
			return err
		}
		return postResult(e.PostRecv(dapl.Recv{Cookie: uint64(cookie), Segments: segments}))
	})
}

//export daplgo_srq_post_recv
func daplgo_srq_post_recv(h C.uintptr_t, n C.DAT_COUNT, iov *C.DAT_LMR_TRIPLET, cookie C.DAT_UINT64) C.DAT_RETURN {
	return with(h, func(s *srq) error {
		var buffer segmentBuffer
		segments, err := appendSegments(buffer[:0], n, iov)
		if err != nil {
			return err
		}
		return postResult(s.PostRecv(dapl.Recv{Cookie: uint64(cookie), Segments: segments}))
	})
}
