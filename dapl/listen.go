package dapl

import (
	"errors"
	"fmt"
	"sync"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A PSP is a public service point: it reports every request for its qualifier.
type PSP struct{ servicePoint }

// An RSP is a reserved service point: it reports one request, for its one EP.
type RSP struct{ servicePoint }

// Listen makes a PSP whose requests arrive on evd, so evd's length is the
// backlog. Qualifier zero picks a free one.
func (ia *IA) Listen(q Qualifier, evd *EVD) (*PSP, error) {
	psp := new(PSP)
	psp.psp = psp
	if err := psp.listen(ia.listening(q), q, evd); err != nil {
		return nil, err
	}
	return psp, nil
}

// ListenReserved makes an RSP for the unconnected ep. The EP cannot be closed
// until the request is answered, or the RSP is closed without one.
func (ia *IA) ListenReserved(q Qualifier, evd *EVD, ep *EP) (*RSP, error) {
	op := ia.listening(q)
	if ep == nil {
		return nil, op.fail(InvalidHandle, errors.New("an RSP needs an EP"))
	}
	if err := ep.reserve(op); err != nil {
		return nil, err
	}
	rsp := new(RSP)
	rsp.rsp, rsp.ep = rsp, ep
	if err := rsp.listen(op, q, evd); err != nil {
		ep.unreserve()
		return nil, err
	}
	return rsp, nil
}

func (ia *IA) listening(q Qualifier) operation {
	return operation{ia, StageOpen, fmt.Sprintf("listen at %v port %d", ia.attrs.Addr, q)}
}

type servicePoint struct {
	handle
	evd *EVD
	psp *PSP
	rsp *RSP
	ep  *EP // of an RSP

	mu        sync.Mutex
	listener  transport.Listener
	epClaimed bool // an RSP's EP has gone to a request, or back to the program
}

func (sp *servicePoint) listen(op operation, q Qualifier, evd *EVD) error {
	if err := evd.checkStream(op, "EVD", RequestEvents); err != nil {
		return err
	}
	sp.evd = evd
	return sp.addToIA(op, kindListener, sp, func() (err error) {
		sp.mu.Lock()
		defer sp.mu.Unlock()
		sp.listener, err = op.ia.device.Listen(uint64(q), sp.onRequest)
		return op.wrap(err)
	}, &evd.handle)
}

// Qualifier returns what peers connect to.
func (sp *servicePoint) Qualifier() Qualifier {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	return Qualifier(sp.listener.Qualifier())
}

// Err returns why a peer that is waiting cannot be reported, such as a lack of descriptors, for as
// long as that lasts. The service point keeps trying.
func (sp *servicePoint) Err() error {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	what := fmt.Sprintf("accept at %v port %d", sp.ia.attrs.Addr, sp.listener.Qualifier())
	return operation{sp.ia, StageConnect, what}.wrap(sp.listener.Err())
}

// Close stops listening. Requests already reported, and connections, stay valid.
func (sp *servicePoint) Close() error {
	return sp.close(func() error {
		if sp.ep != nil && sp.claimEP() {
			sp.ep.unreserve()
		}
		return sp.listener.Close()
	})
}

// claimEP reports whether the caller is the first to claim an RSP's EP.
func (sp *servicePoint) claimEP() bool {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	first := !sp.epClaimed
	sp.epClaimed = true
	return first
}

func (sp *servicePoint) onRequest(request transport.ConnRequest) {
	// A rejection fails only if the peer has left, and then no rejection is needed.
	if sp.closed.Load() || sp.ep != nil && !sp.claimEP() {
		_ = request.Reject(nil)
		return
	}
	if sp.ep != nil {
		sp.ep.markRequested()
	}
	cr := &CR{sp: sp, request: request, peer: request.Peer(), privateData: request.PrivateData()}
	op := operation{sp.ia, StageConnect, "queue request"}
	if cr.addToIA(op, kindCR, cr, func() error { return nil }) != nil {
		_ = cr.reject(nil)
	} else if !sp.evd.tryEnqueue(Event{Kind: ConnectionRequest, CR: cr}) {
		sp.evd.reportOverflow()
		_ = cr.Close()
	}
}

func (ep *EP) reserve(op operation) error {
	ep.mu.Lock()
	defer ep.mu.Unlock()
	if err := ep.checkState(op, StateUnconnected); err != nil {
		return err
	}
	if err := op.ia.retain(op, []*handle{&ep.handle}); err != nil {
		return err
	}
	ep.state = StateReserved
	return nil
}

func (ep *EP) markRequested() {
	ep.mu.Lock()
	defer ep.mu.Unlock()
	ep.state = StateRequested
}

func (ep *EP) unreserve() {
	ep.mu.Lock()
	defer ep.mu.Unlock()
	ep.state = StateUnconnected
	ep.ia.release([]*handle{&ep.handle})
}
