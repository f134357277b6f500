package verbs

// #include "datapath.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// wantInline is the least inline data asked for. Drivers round it up to fill
// their queue entries; much more would make every entry larger.
const wantInline = 64

type qp struct {
	device            *device
	number            uint32
	native            *C.struct_kubedapl_qp
	readsIn, readsOut uint8
	shared            bool // receives come from an SRQ
	notify            func(transport.ConnEvent)
	order             *completionSorter // of the send CQ, on siw
	log               *sendLog

	active chan struct{} // posted was set

	ctx       context.Context // ends at Disconnect
	cancel    context.CancelFunc
	fault     chan error    // the first failure of the queue pair
	drained   chan struct{} // it will take nothing more from its SRQ
	destroyed chan struct{} // closed by Close

	// The connection's goroutine holds a read lock whenever it uses the handle
	// or tells the kernel the number, which Close frees for reuse.
	closeMu sync.RWMutex
	handle  *C.struct_ibv_qp
	closed  bool
}

func (p *pd) NewQP(cfg transport.QPConfig) (transport.QP, error) {
	d := p.device
	init := &C.struct_ibv_qp_init_attr{
		qp_type: C.IBV_QPT_RC,
		send_cq: cfg.SendCQ.(*cq).handle,
		recv_cq: cfg.RecvCQ.(*cq).handle,
	}
	want := C.struct_ibv_qp_cap{max_send_wr: C.uint32_t(cfg.SendDepth + d.internalRequests()), max_send_sge: C.uint32_t(cfg.SendSegments)}
	if cfg.SRQ != nil {
		init.srq = cfg.SRQ.(*srq).handle
	} else {
		want.max_recv_wr, want.max_recv_sge = C.uint32_t(cfg.RecvDepth), C.uint32_t(cfg.RecvSegments)
	}

	// No attribute tells how much a driver can inline; it can only be tried.
	var handle *C.struct_ibv_qp
	var err error
	for _, inline := range []C.uint32_t{wantInline, 0} {
		handle, err = create(func() (*C.struct_ibv_qp, error) {
			init.cap = want
			init.cap.max_inline_data = inline
			handle, err := C.ibv_create_qp(p.handle, init)
			return handle, err
		})
		if err == nil {
			break
		}
	}
	if err != nil {
		return nil, pinError(fmt.Sprintf("make a queue pair for %d requests and %d receives on %s", cfg.SendDepth, cfg.RecvDepth, d.adapter.name), err)
	}

	q := &qp{
		device:    d,
		handle:    handle,
		number:    uint32(handle.qp_num),
		native:    &C.struct_kubedapl_qp{qp: cHandle(handle), max_inline: init.cap.max_inline_data, pad: C.bool(d.siw)},
		readsIn:   readDepth(cfg.ReadsIn),
		readsOut:  readDepth(cfg.ReadsOut),
		shared:    cfg.SRQ != nil,
		notify:    cfg.Notify,
		order:     cfg.SendCQ.(*cq).order,
		active:    make(chan struct{}, 1),
		fault:     make(chan error, 1),
		drained:   make(chan struct{}, 1),
		destroyed: make(chan struct{}),
	}
	q.ctx, q.cancel = context.WithCancel(context.Background())
	if q.order != nil {
		q.log = q.order.add(q.number, cfg.SendDepth)
	}
	if err := q.initialise(); err != nil {
		return nil, errors.Join(err, q.Close())
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.qps[q.number] = q
	return q, nil
}

func (q *qp) Number() uint32 { return q.number }

// whileOpen runs use unless the queue pair is closed, and blocks Close meanwhile.
func (q *qp) whileOpen(use func() error) error {
	q.closeMu.RLock()
	defer q.closeMu.RUnlock()
	if q.closed {
		return net.ErrClosed
	}
	return use()
}

func (q *qp) Close() error {
	q.cancel()
	signal(q.drained)
	if q.order != nil {
		q.order.remove(q.number)
	}
	q.device.mu.Lock()
	delete(q.device.qps, q.number)
	q.device.mu.Unlock()

	q.closeMu.Lock()
	defer q.closeMu.Unlock()
	q.closed = true
	defer close(q.destroyed)
	return wrap(check(C.ibv_destroy_qp(q.handle)), "free a queue pair")
}
