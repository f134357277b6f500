//go:build cgo

package verbs

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"syscall"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

type cmListener struct {
	id        cmID
	qualifier uint64
}

func (cm *rdmaCM) listen(qualifier uint64, handle func(transport.ConnRequest)) (transport.Listener, error) {
	deliver := func(event cmEvent) {
		if event.kind != connectRequest {
			return
		}
		r := &cmRequest{rdmaConn: newRDMAConn(), request: event, peer: event.id.peer()}
		r.id = event.id
		cm.route(r.id, r.deliver)
		handle(r)
	}
	port := transport.Port(qualifier)
	for try := 1; ; try++ {
		id, err := cm.newID(deliver)
		if err != nil {
			return nil, err
		}
		if err = id.bind(port); err == nil {
			err = id.listen()
		}
		if err == nil {
			return cmListener{id, cmp.Or(qualifier, uint64(id.localPort()))}, nil
		}
		id.destroy()
		if port != 0 || !errors.Is(err, syscall.EADDRINUSE) || try == portTries {
			return nil, wrap(err, "listen on rdma_cm port %v", netip.AddrPortFrom(cm.device.settings.addr, port))
		}
	}
}

func (l cmListener) Qualifier() uint64 { return l.qualifier }

// Err is nil, since a request needs no descriptor.
func (cmListener) Err() error { return nil }

func (l cmListener) Close() error {
	l.id.destroy()
	return nil
}

// A cmRequest is a peer's request and, once accepted, the accepting end.
type cmRequest struct {
	*rdmaConn
	request cmEvent
	peer    netip.AddrPort
	qp      *qp
	reply   []byte
}

func (r *cmRequest) Peer() netip.AddrPort { return r.peer }

func (r *cmRequest) PrivateData() []byte { return r.request.data }

func (r *cmRequest) Reject(privateData []byte) error {
	defer r.close()
	// This fails only if the peer has given up, and then no rejection is needed.
	_ = r.id.reject(append([]byte(transport.RejectHeader), privateData...))
	return nil
}

func (r *cmRequest) Accept(with transport.QP, privateData []byte) error {
	r.qp, r.reply = with.(*qp), slices.Clone(privateData)
	r.qp.start(r)
	return nil
}

func (r *cmRequest) establish(ctx context.Context) transport.ConnEvent {
	// As in stock cma, the peer gets the depths that it asked for.
	d := r.qp.device
	readsIn, readsOut := readDepth(min(r.request.readsIn, d.limits.ReadsIn)), readDepth(min(r.request.readsOut, d.limits.ReadsOut))
	err := r.id.moveToRTS(r.qp, readsIn, readsOut)
	if err == nil {
		err = r.id.accept(r.qp, readsIn, readsOut, r.reply)
	}
	if err == nil {
		err = r.expect(ctx, established)
	}
	if err != nil {
		return failed(transport.AcceptFailed, wrap(err, "complete the handshake (did the peer give up?)"))
	}
	if d.siw {
		r.qp.awaitFirstFrame(ctx, netip.AddrPortFrom(d.settings.addr, r.id.localPort()), r.peer, len(r.request.data))
	}
	return transport.ConnEvent{Kind: transport.Established}
}
