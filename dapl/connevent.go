package dapl

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// onEvent moves the EP along as the back end reports on its connection.
func (c *connection) onEvent(e transport.ConnEvent) {
	ep := c.ep
	ep.mu.Lock()
	defer ep.mu.Unlock()
	if c.ended {
		return
	}
	if e.PrivateData != nil {
		c.peerData = e.PrivateData
	}
	if e.Kind == transport.Established {
		if ep.state != StateDisconnecting {
			c.timer.Stop()
			ep.state = StateConnected
			c.requests.setMode(posting)
			c.announce(Event{Kind: Established, EP: ep})
			close(c.established)
		}
		return
	}

	// Completions first: one of them may be the reason.
	c.requests.setMode(flushing)
	c.recvs.setMode(flushing)
	c.reapShared()

	kind, err := c.explain(e)
	ep.state = StateDisconnected
	c.announceEnd(Event{Kind: kind, EP: ep, Err: err})
	c.end(err)
}

// announceEnd keeps the EPStopped events of an SRQ's users in the order of
// their connection events, which stock dtestsrq relies on.
func (c *connection) announceEnd(e Event) {
	if c.srq == nil {
		c.announce(e)
		return
	}
	c.srq.ending.Lock()
	defer c.srq.ending.Unlock()
	c.announce(e)
	c.ep.ia.async.offer(Event{Kind: EPStopped, EP: c.ep})
}

func (c *connection) announce(e Event) {
	if evd := c.ep.config.ConnEVD; evd != nil {
		evd.deliver(e)
	}
}

// endings gives the DAT event and a plain account of each way to fail.
var endings = map[transport.ConnKind]struct {
	kind EventKind
	code Code
	text string
}{
	transport.PeerRejected: {PeerRejected, Aborted, "the peer rejected the request"},
	transport.Refused:      {NonPeerRejected, Aborted, "nothing listens there; start the server first, and check its port and IA"},
	transport.AcceptFailed: {AcceptFailed, Aborted, "the peer left before the handshake was complete"},
	transport.Unreachable:  {Unreachable, InvalidAddress, "the peer cannot be reached; check both links, their addresses and the route"},
	transport.Broken:       {Broken, Aborted, "the connection broke"},
}

// explain picks the event that ends the connection. What this side did or saw
// outranks the back end's report, which is then only the echo of it.
func (c *connection) explain(e transport.ConnEvent) (EventKind, error) {
	stage := StageConnect
	switch {
	case c.wasEstablished():
		stage = StageTransfer
	case e.Resolving:
		stage = StageResolve
	}
	fail := func(kind EventKind, code Code, cause error) (EventKind, error) {
		if e.OutOfBand {
			cause = withDetail(cause, ErrOutOfBand)
		}
		err := c.operation(stage).refuse(code, cause)
		err.Event = kind
		return kind, err
	}

	fault, timedOut := c.fault.Load(), errors.Is(c.cutShort, context.DeadlineExceeded)
	switch {
	case fault != nil:
		return fail(Broken, Aborted, withDetail(*fault, e.Err))
	case timedOut && c.accepted:
		return fail(AcceptFailed, TimeoutExpired, c.cutShort)
	case timedOut:
		return fail(TimedOut, TimeoutExpired, c.cutShort)
	case c.cutShort != nil:
		return fail(Disconnected, Aborted, c.cutShort)
	case c.ep.state == StateDisconnecting, e.Kind == transport.Disconnected:
		return Disconnected, nil
	}
	ending := endings[e.Kind]
	return fail(ending.kind, ending.code, withDetail(errors.New(ending.text), e.Err))
}

func withDetail(err, detail error) error {
	if detail == nil {
		return err
	}
	return fmt.Errorf("%w: %w", err, detail)
}

// operation names both ends of the connection.
func (c *connection) operation(stage Stage) operation {
	ia := c.ep.ia
	switch {
	case c.wasEstablished():
		return operation{ia, stage, fmt.Sprintf("connection between %v and %v port %d", ia.attrs.Addr, c.peer, c.qualifier)}
	case c.accepted:
		return operation{ia, stage, describeAccept(ia, c.peer)}
	default:
		return operation{ia, stage, describeConnect(ia, c.peer, c.qualifier)}
	}
}
