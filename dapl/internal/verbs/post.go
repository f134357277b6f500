package verbs

/*
#cgo noescape kubedapl_post
#cgo nocallback kubedapl_post
#cgo noescape kubedapl_post_recv
#cgo nocallback kubedapl_post_recv
#include "datapath.h"
*/
import "C"

import (
	"sync/atomic"
	"unsafe"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// internalRequestID is the ID of requests that package dapl never sees.
const internalRequestID = C.INTERNAL_REQUEST

func (q *qp) Native() unsafe.Pointer {
	if q.device.siw { // its requests need recording
		return nil
	}
	return unsafe.Pointer(q.native)
}

func (q *qp) Post(reqs []transport.Request, segments []transport.Segment) (int, error) {
	if q.order != nil {
		reqs = q.order.record(q.log, reqs)
	}
	accepted, err := q.post(reqs, segments)
	if err != nil && q.order != nil {
		q.order.forget(q.log, len(reqs)-accepted)
	}
	q.notePost()
	return accepted, err
}

func (q *qp) post(reqs []transport.Request, segments []transport.Segment) (int, error) {
	return outcome(C.kubedapl_post(q.native, cRequests(reqs), C.int(len(reqs)), cSegments(segments)))
}

func (q *qp) PostRecv(reqs []transport.Request, segments []transport.Segment) (int, error) {
	return outcome(C.kubedapl_post_recv(q.native, cRequests(reqs), C.int(len(reqs)), cSegments(segments)))
}

func (s *srq) PostRecv(reqs []transport.Request, segments []transport.Segment) (int, error) {
	return outcome(C.kubedapl_post_recv(s.native, cRequests(reqs), C.int(len(reqs)), cSegments(segments)))
}

func outcome(posted C.struct_posted) (accepted int, err error) {
	if posted.error != 0 {
		err = wrap(check(posted.error), "the driver refused")
	}
	return int(posted.accepted), err
}

// posted is set by a post, and cleared by pollState. While it is clear, C leaves posts to Go.
func (q *qp) posted() *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(&q.native.posted)) }
