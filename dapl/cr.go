package dapl

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A CR is a peer's request for a connection. Answer it once.
type CR struct {
	handle
	sp          *servicePoint
	peer        netip.AddrPort
	privateData []byte

	mu      sync.Mutex            // taken before an EP's
	request transport.ConnRequest // nil once answered
}

// Peer returns where the request came from.
func (cr *CR) Peer() netip.AddrPort { return cr.peer }

// PrivateData returns what the peer passed to [EP.Connect]. InfiniBand and
// RoCE pad it with zeros.
func (cr *CR) PrivateData() []byte { return cr.privateData }

// Qualifier returns the qualifier that the peer connected to.
func (cr *CR) Qualifier() Qualifier { return cr.sp.Qualifier() }

// PSP returns the service point that took the request, or nil if an RSP did.
func (cr *CR) PSP() *PSP { return cr.sp.psp }

// RSP returns the service point that took the request, or nil if a PSP did.
func (cr *CR) RSP() *RSP { return cr.sp.rsp }

// Accept connects the unconnected ep to the peer, with the limits and errors
// of [EP.Connect]. The request of an RSP takes nil for its own EP. If the
// arguments are refused, the request can still be answered.
func (cr *CR) Accept(ctx context.Context, ep *EP, privateData []byte) error {
	c, err := cr.startAccept(ep, privateData, timeoutOf(ctx))
	if err != nil {
		return err
	}
	return c.await(ctx)
}

// StartAccept is [CR.Accept] without the wait: the outcome is an event on the
// EP's ConnEVD, within a minute.
func (cr *CR) StartAccept(ep *EP, privateData []byte) error {
	_, err := cr.startAccept(ep, privateData, 0)
	return err
}

// Reject refuses the request. The peer sees [PeerRejected] and privateData.
func (cr *CR) Reject(privateData []byte) error {
	op := operation{cr.ia, StageConnect, fmt.Sprintf("reject %v", cr.peer)}
	if err := op.inRange("the size of the private data", len(privateData), 0, cr.ia.attrs.MaxRejectData); err != nil {
		return err
	}
	if cr.closed.Load() {
		return op.fail(InvalidHandle, errAnswered)
	}
	return op.wrap(errors.Join(cr.reject(privateData), cr.Close()))
}

// Close rejects the request, unless it has been answered.
func (cr *CR) Close() error {
	return cr.close(func() error {
		_ = cr.reject(nil) // fails only if the peer has left, and then no rejection is needed
		return nil
	})
}

var errAnswered = errors.New("the request has been answered")

func (cr *CR) reject(privateData []byte) error {
	cr.mu.Lock()
	defer cr.mu.Unlock()
	request := cr.request
	if request == nil {
		return nil
	}
	cr.request = nil
	if ep := cr.sp.ep; ep != nil {
		ep.unreserve()
	}
	return request.Reject(privateData)
}

func (cr *CR) startAccept(ep *EP, privateData []byte, timeout time.Duration) (*connection, error) {
	op := operation{cr.ia, StageConnect, describeAccept(cr.ia, cr.peer.Addr())}
	if err := op.inRange("the size of the private data", len(privateData), 0, cr.ia.attrs.MaxAcceptData); err != nil {
		return nil, err
	}
	state := StateUnconnected
	switch reserved := cr.sp.ep; {
	case reserved != nil && (ep == nil || ep == reserved):
		ep, state = reserved, StateRequested
	case reserved != nil:
		return nil, op.fail(InvalidHandle, errors.New("the request of an RSP goes to its own EP; pass nil"))
	case ep == nil || ep.ia != cr.ia:
		return nil, op.fail(InvalidHandle, errors.New("it needs an EP of the same IA"))
	}
	c, err := cr.acceptOn(op, ep, state, privateData, timeout)
	if err != nil {
		return nil, err
	}
	return c, cr.Close()
}

func (cr *CR) acceptOn(op operation, ep *EP, state EPState, privateData []byte, timeout time.Duration) (*connection, error) {
	cr.mu.Lock()
	defer cr.mu.Unlock()
	request := cr.request
	if request == nil {
		return nil, op.fail(InvalidHandle, errAnswered)
	}
	ep.mu.Lock()
	defer ep.mu.Unlock()
	if err := ep.checkState(op, state); err != nil {
		return nil, err
	}
	if state == StateRequested {
		ep.ia.release([]*handle{&ep.handle})
	}

	c := ep.conn.Load()
	cr.request, ep.state = nil, StateAccepting
	c.accepted, c.peer, c.qualifier = true, cr.peer.Addr(), Qualifier(cr.peer.Port())
	c.startHandshakeTimer(timeout)
	if err := request.Accept(c.qp, privateData); err != nil {
		// A peer that left is an event, whenever the back end notices it.
		go contain.Run(func() { c.onEvent(transport.ConnEvent{Kind: transport.AcceptFailed, Err: err}) })
	}
	return c, nil
}

func describeAccept(ia *IA, peer netip.Addr) string {
	return fmt.Sprintf("accept from %v at %v", peer, ia.attrs.Addr)
}
