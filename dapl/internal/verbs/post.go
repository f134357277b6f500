package verbs

/*
#cgo noescape kubedapl_post
#cgo nocallback kubedapl_post
#cgo noescape kubedapl_post_recv
#cgo nocallback kubedapl_post_recv
#include "datapath.h"
*/
import "C"

import "github.com/kubedapl/kubedapl/dapl/internal/transport"

// internalRequestID is the ID of requests that package dapl never sees.
const internalRequestID = C.INTERNAL_REQUEST

func (q *qp) Post(reqs []transport.Request, segments []transport.Segment) (int, error) {
	q.notePost()
	if q.order == nil {
		return q.post(reqs, segments)
	}
	accepted, err := q.post(q.order.record(q.log, reqs), segments)
	if err != nil {
		q.order.forget(q.log, len(reqs)-accepted)
	}
	return accepted, err
}

func (q *qp) post(reqs []transport.Request, segments []transport.Segment) (int, error) {
	posted := C.kubedapl_post(cHandle(q.handle), cRequests(reqs), C.int(len(reqs)), cSegments(segments), q.maxInline, C.bool(q.device.siw))
	if posted.error != 0 {
		return int(posted.accepted), wrap(check(posted.error), "the driver refused")
	}
	return len(reqs), nil
}

func (q *qp) PostRecv(reqs []transport.Request, segments []transport.Segment) (int, error) {
	return q.device.postRecv(q.handle, nil, reqs, segments)
}

func (s *srq) PostRecv(reqs []transport.Request, segments []transport.Segment) (int, error) {
	return s.device.postRecv(nil, s.handle, reqs, segments)
}

func (d *device) postRecv(own *C.struct_ibv_qp, shared *C.struct_ibv_srq, reqs []transport.Request, segments []transport.Segment) (int, error) {
	posted := C.kubedapl_post_recv(cHandle(own), cHandle(shared), cRequests(reqs), C.int(len(reqs)), cSegments(segments), C.bool(d.siw))
	if posted.error != 0 {
		return int(posted.accepted), wrap(check(posted.error), "the driver refused")
	}
	return len(reqs), nil
}
