package dapl

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/kubedapl/kubedapl/dapl/internal/direct"
)

// An EPState is where an endpoint is in the lifecycle of a connection.
type EPState uint8

// Endpoint states, with their values in the C API.
const (
	StateUnconnected   EPState = 0
	StateReserved      EPState = 2  // by an RSP
	StateRequested     EPState = 4  // its RSP has a request
	StateConnecting    EPState = 6  // after a connect
	StateAccepting     EPState = 12 // after an accept
	StateConnected     EPState = 9
	StateDisconnecting EPState = 10
	StateDisconnected  EPState = 11 // until [EP.Reset]
)

var stateNames = map[EPState]string{
	StateUnconnected:   "unconnected",
	StateReserved:      "reserved",
	StateRequested:     "requested",
	StateConnecting:    "connecting",
	StateAccepting:     "accepting",
	StateConnected:     "connected",
	StateDisconnecting: "disconnecting",
	StateDisconnected:  "disconnected",
}

func (s EPState) String() string { return nameOf(stateNames, s) }

// An EP is one end of a reliable connection.
type EP struct {
	handle
	tag  atomic.Uint64
	conn atomic.Pointer[connection] // replaced under mu

	mu                    sync.Mutex // never taken on the data path
	config                EPConfig
	state                 EPState
	requestGate, recvGate *direct.Gate // see Share
}

// NewEP makes an unconnected endpoint.
func (ia *IA) NewEP(config EPConfig) (*EP, error) {
	op := operation{ia, StageOpen, "create EP"}
	if err := config.complete(op); err != nil {
		return nil, err
	}
	ep := &EP{config: config}
	ep.tag.Store(config.Tag)
	if err := ep.addToIA(op, kindEP, ep, func() error { return ep.replaceConnection(op, config) }, config.handles()...); err != nil {
		return nil, err
	}
	return ep, nil
}

// Tag returns [EPConfig.Tag], without a lock.
func (ep *EP) Tag() uint64 { return ep.tag.Load() }

// Config returns the EP's configuration, with the defaults filled in.
func (ep *EP) Config() EPConfig {
	ep.mu.Lock()
	defer ep.mu.Unlock()
	return ep.config
}

// State returns where the EP is in the lifecycle of a connection.
func (ep *EP) State() EPState {
	ep.mu.Lock()
	defer ep.mu.Unlock()
	return ep.state
}

// Outstanding returns how much work is posted and not yet reaped.
func (ep *EP) Outstanding() (requests, recvs int) {
	c := ep.conn.Load()
	if c.requests != nil {
		requests = c.requests.outstanding()
	}
	if c.recvs != nil {
		recvs = c.recvs.outstanding()
	}
	return requests, recvs
}

// Peer returns the other end's address and its qualifier, or for an accepted
// connection its port. They are zero before a connect or accept.
func (ep *EP) Peer() (netip.Addr, Qualifier) {
	ep.mu.Lock()
	defer ep.mu.Unlock()
	c := ep.conn.Load()
	return c.peer, c.qualifier
}

// PeerPrivateData returns what the peer passed to [CR.Accept] or [CR.Reject].
// InfiniBand and RoCE pad it with zeros.
func (ep *EP) PeerPrivateData() []byte {
	ep.mu.Lock()
	defer ep.mu.Unlock()
	return ep.conn.Load().peerData
}

// Modify gives an unconnected EP another configuration. While receives are
// posted, only ConnEVD and Tag can change.
func (ep *EP) Modify(config EPConfig) error {
	op := operation{ep.ia, StageOpen, "modify EP"}
	if err := config.complete(op); err != nil {
		return err
	}
	ep.mu.Lock()
	defer ep.mu.Unlock()
	if err := ep.checkState(op, StateUnconnected); err != nil {
		return err
	}
	return ep.setUses(op, func() error {
		if !ep.config.sameQueues(config) {
			if _, recvs := ep.Outstanding(); recvs > 0 {
				return op.fail(InvalidState, errors.New("receives are posted; modify the EP before posting"))
			}
			if err := ep.replaceConnection(op, config); err != nil {
				return err
			}
		}
		ep.config = config
		ep.tag.Store(config.Tag)
		return nil
	}, config.handles()...)
}

// Reset makes a disconnected EP unconnected, ready for another connection.
func (ep *EP) Reset() error {
	op := operation{ep.ia, StageOpen, "reset EP"}
	ep.mu.Lock()
	defer ep.mu.Unlock()
	if ep.state == StateUnconnected {
		return ep.checkState(op, StateUnconnected)
	}
	if err := ep.checkState(op, StateDisconnected); err != nil {
		return err
	}
	return ep.replaceConnection(op, ep.config)
}

// Close frees the EP, ending its connection at once. It queues no event:
// outstanding work is dropped, and its memory is the program's again.
func (ep *EP) Close() error {
	return ep.close(func() error {
		ep.mu.Lock()
		defer ep.mu.Unlock()
		ep.state = StateDisconnected
		return ep.conn.Load().destroy()
	})
}

// replaceConnection replaces the EP's connection with an unused one.
func (ep *EP) replaceConnection(op operation, config EPConfig) error {
	fresh, err := newConnection(ep, config)
	if err != nil {
		return op.wrap(err)
	}
	ep.state = StateUnconnected
	if old := ep.conn.Swap(fresh); old != nil {
		_ = old.destroy() // the EP is usable even if its old queues cannot be freed
	}
	fresh.share()
	return nil
}

func (ep *EP) checkState(op operation, want EPState) error {
	switch {
	case ep.closed.Load():
		return op.closed(kindEP)
	case ep.state == want:
		return nil
	case ep.state == StateDisconnected:
		return op.fail(InvalidState, errors.New("the EP is disconnected; reset it first"))
	default:
		return op.fail(InvalidState, fmt.Errorf("the EP is %v, and must be %v", ep.state, want))
	}
}
