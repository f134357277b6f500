package dapl

import (
	"errors"
	"fmt"
	"sync"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// An SRQ is a pool of receives that several EPs draw from. Each receive
// completes on the RecvEVD of the EP that took it.
type SRQ struct {
	handle
	queue transport.SRQ

	finalEventMu sync.Mutex // held while one of its EPs reports the end of a connection

	mu      sync.Mutex // taken after an EVD's
	depth   int
	cookies []uint64 // by slot; receives complete in any order
	unused  []uint32
	batch   batch
}

// NewSRQ makes a queue for depth receives of up to segments segments each.
func (pz *PZ) NewSRQ(depth, segments int) (*SRQ, error) {
	op := operation{pz.ia, StageOpen, "create SRQ"}
	attrs := &pz.ia.attrs
	if attrs.MaxSRQs == 0 {
		return nil, op.fail(NotImplemented, errors.New("the device has no shared receive queues"))
	}
	if err := op.inRange("the depth", depth, 1, attrs.MaxSRQRecvs); err != nil {
		return nil, err
	}
	if err := op.inRange("the number of segments", segments, 1, attrs.MaxSegments); err != nil {
		return nil, err
	}
	srq := &SRQ{depth: depth, batch: newBatch("post shared receive", pz, segments)}
	err := srq.addToIA(op, kindSRQ, srq, func() (err error) {
		srq.queue, err = pz.pd.NewSRQ(depth, segments)
		return op.wrap(err)
	}, &pz.handle)
	if err != nil {
		return nil, err
	}
	return srq, nil
}

// PostRecv queues receives, as [EP.PostRecv] does.
func (srq *SRQ) PostRecv(recvs ...Recv) (int, error) {
	op := &srq.batch.op
	srq.mu.Lock()
	defer srq.mu.Unlock()
	if srq.closed.Load() {
		return 0, op.closed(kindSRQ)
	}

	var rejection error
	srq.batch.reset()
	for i := range recvs {
		if srq.outstanding() >= srq.depth {
			rejection = op.fail(InsufficientResources,
				fmt.Errorf("all %d entries of the SRQ are in use; reap completions first", srq.depth))
			break
		}
		n := srq.allocSlot(recvs[i].Cookie)
		if rejection = srq.batch.addRecv(workID(sharedQueue, n), &recvs[i]); rejection != nil {
			srq.unused = append(srq.unused, n)
			break
		}
	}
	if len(srq.batch.requests) == 0 {
		return 0, rejection
	}
	accepted, err := srq.queue.PostRecv(srq.batch.requests, srq.batch.segments)
	if err != nil {
		for _, r := range srq.batch.requests[accepted:] {
			srq.unused = append(srq.unused, uint32(r.ID))
		}
		return accepted, op.wrap(err)
	}
	return accepted, rejection
}

// Len returns how many receives are posted and not yet reaped.
func (srq *SRQ) Len() int {
	srq.mu.Lock()
	defer srq.mu.Unlock()
	return srq.outstanding()
}

// Cap returns the SRQ's depth.
func (srq *SRQ) Cap() int {
	srq.mu.Lock()
	defer srq.mu.Unlock()
	return srq.depth
}

// Resize changes the SRQ's depth. Some devices cannot grow one, and give
// [NotImplemented].
func (srq *SRQ) Resize(depth int) error {
	op := operation{srq.ia, StageOpen, "resize SRQ"}
	if err := op.inRange("the depth", depth, 1, srq.ia.attrs.MaxSRQRecvs); err != nil {
		return err
	}
	srq.mu.Lock()
	defer srq.mu.Unlock()
	switch n := srq.outstanding(); {
	case srq.closed.Load():
		return op.closed(kindSRQ)
	case n > depth:
		return op.fail(InvalidState, fmt.Errorf("it holds %d receives", n))
	case depth > srq.depth:
		if err := srq.queue.Resize(depth); err != nil {
			return op.wrap(err)
		}
	}
	srq.depth = depth
	return nil
}

// Close frees the SRQ, once its EPs are closed. Receives that no EP took do
// not complete.
func (srq *SRQ) Close() error {
	return srq.close(func() error {
		srq.mu.Lock()
		defer srq.mu.Unlock()
		return srq.queue.Close()
	})
}

func (srq *SRQ) outstanding() int { return len(srq.cookies) - len(srq.unused) }

func (srq *SRQ) allocSlot(cookie uint64) uint32 {
	last := len(srq.unused) - 1
	if last < 0 {
		srq.cookies = append(srq.cookies, cookie)
		return uint32(len(srq.cookies) - 1)
	}
	n := srq.unused[last]
	srq.unused, srq.cookies[n] = srq.unused[:last], cookie
	return n
}

// release frees the slot of a completed receive and returns its cookie.
func (srq *SRQ) release(n uint32) uint64 {
	srq.mu.Lock()
	defer srq.mu.Unlock()
	srq.unused = append(srq.unused, n)
	return srq.cookies[n]
}
