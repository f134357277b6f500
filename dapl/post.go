package dapl

import (
	"errors"
	"fmt"

	"github.com/kubedapl/kubedapl/dapl/internal/direct"
)

const postRequest, postReceive = "post request", "post receive"

// Post queues requests in order, with one call to the adapter. It returns how
// many were queued; the error, if any, is that of the next one, and a full
// queue is [InsufficientResources].
//
// The EP must be connected. Once its connection has ended, requests are
// accepted and complete as [Flushed].
func (ep *EP) Post(requests ...Request) (int, error) {
	q := ep.conn.Load().requests
	if q == nil {
		return 0, operation{ep.ia, StageTransfer, postRequest}.fail(InvalidState, errors.New("the EP was made without a RequestEVD"))
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	n, rejection := q.begin(len(requests))
	for i := range n {
		r, seq := &requests[i], q.Head.Load()+uint32(i)
		length, err := q.batch.addRequest(workID(q.Index, seq), r)
		if err != nil {
			return q.finish(i, err)
		}
		*q.slot(seq) = direct.Slot{Cookie: r.Cookie, Length: length, Op: uint8(r.Op), Suppression: suppressionOf(r.Flags)}
	}
	return q.finish(n, rejection)
}

// PostRecv queues receives, as [EP.Post] queues requests. They may precede
// the connection, and should: on iWARP hardware a message that finds no
// receive breaks it.
func (ep *EP) PostRecv(recvs ...Recv) (int, error) {
	q := ep.conn.Load().recvs
	if q == nil {
		return 0, operation{ep.ia, StageTransfer, postReceive}.fail(InvalidState, errors.New("the EP has an SRQ, or was made without a RecvEVD"))
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	n, rejection := q.begin(len(recvs))
	for i := range n {
		seq := q.Head.Load() + uint32(i)
		if err := q.batch.addRecv(workID(q.Index, seq), &recvs[i]); err != nil {
			return q.finish(i, err)
		}
		*q.slot(seq) = direct.Slot{Cookie: recvs[i].Cookie, Op: uint8(Receive)}
	}
	return q.finish(n, rejection)
}

// begin starts a batch. It returns how much of count fits, and why the rest does not.
func (q *workQueue) begin(count int) (int, error) {
	q.batch.reset()
	switch op, room := &q.batch.op, max(int(q.Depth)-q.outstanding(), 0); {
	case q.mode == modeReject && q.conn.ep.closed.Load():
		return 0, op.closed(kindEP)
	case q.mode == modeReject:
		return 0, op.fail(InvalidState, errors.New("the EP is not connected"))
	case count > room:
		return room, op.fail(InsufficientResources, fmt.Errorf("all %d entries of the queue are in use; reap completions first", q.Depth))
	}
	return count, nil
}

// finish submits the n requests or receives that precede the rejected one, if any.
func (q *workQueue) finish(n int, rejection error) (int, error) {
	n, err := q.submit(n)
	if err != nil {
		return n, q.batch.op.wrap(err)
	}
	return n, rejection
}
