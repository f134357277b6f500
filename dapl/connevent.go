package dapl

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// onEvent updates the EP's state for a connection event of the back end.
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
			c.requests.setMode(modePost)
			c.postEvent(Event{Kind: Established, EP: ep})
			close(c.established)
		}
		return
	}

	// Completions first: one of them may be the reason.
	c.requests.setMode(modeFlush)
	c.recvs.setMode(modeFlush)
	c.reapShared()

	kind, err := c.finalEvent(e)
	ep.state = StateDisconnected
	c.postFinalEvent(Event{Kind: kind, EP: ep, Err: err})
	c.end(err)
}

// postFinalEvent keeps the EPStopped events of an SRQ's users in the order of
// their connection events, which stock dtestsrq relies on.
func (c *connection) postFinalEvent(e Event) {
	if c.srq == nil {
		c.postEvent(e)
		return
	}
	c.srq.finalEventMu.Lock()
	defer c.srq.finalEventMu.Unlock()
	c.postEvent(e)
	c.ep.ia.async.tryEnqueue(Event{Kind: EPStopped, EP: c.ep})
}

func (c *connection) postEvent(e Event) {
	if evd := c.ep.config.ConnEVD; evd != nil {
		evd.forceEnqueue(e)
	}
}

// failureEvents gives the DAT event and the message for each kind of failure.
var failureEvents = map[transport.ConnKind]struct {
	kind EventKind
	code Code
	text string
}{
	transport.PeerRejected: {PeerRejected, Aborted, "the peer rejected the request"},
	transport.Refused:      {NonPeerRejected, Aborted, "the request was refused"},
	transport.AcceptFailed: {AcceptFailed, Aborted, "the peer left before the handshake was complete"},
	transport.Unreachable:  {Unreachable, InvalidAddress, "the peer cannot be reached; check both links, their addresses and the route"},
	transport.Broken:       {Broken, Aborted, "the connection broke"},
}

// finalEvent picks the event that ends the connection. A local abort, timeout or transfer error
// takes precedence over the back end's report, which is then only its consequence.
func (c *connection) finalEvent(e transport.ConnEvent) (EventKind, error) {
	stage := StageConnect
	switch {
	case c.wasEstablished():
		stage = StageTransfer
	case e.Resolving:
		stage = StageResolve
	}
	failWith := func(kind EventKind, code Code, cause error) (EventKind, error) {
		if e.OutOfBand {
			cause = withDetail(cause, ErrOutOfBand)
		}
		err := c.operation(stage).fail(code, cause)
		err.Event = kind
		return kind, err
	}

	transferErr, timedOut := c.transferErr.Load(), errors.Is(c.handshakeErr, context.DeadlineExceeded)
	switch {
	case transferErr != nil:
		return failWith(Broken, Aborted, withDetail(*transferErr, e.Err))
	case timedOut && c.accepted:
		return failWith(AcceptFailed, TimeoutExpired, c.handshakeErr)
	case timedOut && e.Resolving:
		return failWith(Unreachable, TimeoutExpired, fmt.Errorf("no address or route was found for the peer: %w", c.handshakeErr))
	case timedOut:
		return failWith(TimedOut, TimeoutExpired, c.handshakeErr)
	case c.handshakeErr != nil:
		return failWith(Disconnected, Aborted, c.handshakeErr)
	case c.ep.state == StateDisconnecting, e.Kind == transport.Disconnected:
		return Disconnected, nil
	}
	failure := failureEvents[e.Kind]
	return failWith(failure.kind, failure.code, withDetail(errors.New(failure.text), e.Err))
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
