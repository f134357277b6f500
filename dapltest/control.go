package dapltest

import (
	"context"
	"slices"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/internal/wire"
	"github.com/kubedapl/kubedapl/internal/cause"
)

const (
	// controlMessages is the most that either side sends before the test: a stock client's two.
	controlMessages = 2
	// reportSlots is how many reports may be waiting. A client sends reportsPerTimeout in the
	// server's timeout, so they run out only if the server has been stalled for longer than that.
	reportSlots       = 12
	reportsPerTimeout = 8
)

// A controlConn is the control connection, which carries the command, the reply and reports. One
// goroutine may send while another receives.
type controlConn struct {
	closeStack
	ep             *dapl.EP
	sent, received *dapl.EVD
	memory         *dapl.LMR
	recvSegments   []dapl.Segment // by cookie
}

// newControl makes the endpoint, ready for the given number of control messages and then reports.
func newControl(ia *dapl.IA, messages int) (_ *controlConn, err error) {
	c := new(controlConn)
	defer c.closeOnError(&err)
	pz, err := ia.NewPZ()
	if err = c.track(pz, err); err != nil {
		return nil, err
	}
	for _, evd := range []**dapl.EVD{&c.sent, &c.received} {
		*evd, err = ia.NewEVD(controlMessages+reportSlots, dapl.CompletionEvents)
		if err = c.track(*evd, err); err != nil {
			return nil, err
		}
	}
	// Outgoing messages come first in memory, and both sides have the same total number of messages.
	offset := (controlMessages + 1 - messages) * wire.ControlSize
	c.memory, err = pz.Alloc(offset+messages*wire.ControlSize+reportSlots*wire.MaxReportSize, dapl.LocalWrite)
	if err = c.track(c.memory, err); err != nil {
		return nil, err
	}
	c.ep, err = ia.NewEP(dapl.EPConfig{PZ: pz, RequestEVD: c.sent, RecvEVD: c.received})
	if err = c.track(c.ep, err); err != nil {
		return nil, err
	}
	for i := range messages + reportSlots {
		size := wire.MaxReportSize
		if i < messages {
			size = wire.ControlSize
		}
		c.recvSegments = append(c.recvSegments, c.memory.Segment(offset, size))
		offset += size
		if err = c.postRecv(uint64(i)); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *controlConn) postRecv(slot uint64) error {
	_, err := c.ep.PostRecv(dapl.Recv{Cookie: slot, Segments: c.recvSegments[slot : slot+1]})
	return err
}

// send posts the messages together and waits until all have gone.
func (c *controlConn) send(ctx context.Context, messages ...[]byte) error {
	requests := make([]dapl.Request, len(messages))
	for i, message := range messages {
		offset := i * wire.ControlSize
		copy(c.memory.Bytes()[offset:], message)
		requests[i] = dapl.Request{Op: dapl.Send, Segments: []dapl.Segment{c.memory.Segment(offset, len(message))}}
	}
	if _, err := c.ep.Post(requests...); err != nil {
		return postFailure(c.ep, err)
	}
	for _, message := range messages {
		e, err := c.sent.Wait(ctx)
		if err != nil {
			return contextCause(ctx, err)
		}
		if err := checkCompletion(&e, len(message)); err != nil {
			return err
		}
	}
	return nil
}

// receive returns a copy of the next message.
func (c *controlConn) receive(ctx context.Context) ([]byte, error) {
	e, err := c.received.Wait(ctx)
	if err != nil {
		return nil, contextCause(ctx, err)
	}
	if err := checkStatus(&e); err != nil {
		return nil, err
	}
	message := slices.Clone(c.memory.Bytes()[c.recvSegments[e.Cookie].Offset:][:e.Length])
	_ = c.postRecv(e.Cookie) // refused only on a broken connection, whose other receives report that
	return message, nil
}

// receiveStock returns the next message of a stock peer.
func (c *controlConn) receiveStock(ctx context.Context) ([]byte, error) {
	message, err := c.receive(ctx)
	if err == nil && len(message) != wire.ControlSize {
		return nil, causeErrorf(cause.Protocol, "a message has %d bytes, not %d; the peer is not a dapltest", len(message), wire.ControlSize)
	}
	return message, err
}

// disconnect ends the connection after a test with the given outcome. With peerFirst it gives the
// peer a moment to do so, since a disconnect can overtake the acknowledgement of a message and so
// fail its send.
func (c *controlConn) disconnect(ctx context.Context, outcome error, peerFirst bool) {
	ctx, cancel := withGrace(ctx, graceAfter(outcome))
	defer cancel()
	if peerFirst {
		_ = awaitClose(ctx, c.ep.Done())
	}
	_ = c.ep.Disconnect(ctx) // closing the endpoint ends the connection in any case
}
