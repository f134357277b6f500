package dapltest

import (
	"context"
	"slices"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/internal/wire"
	"github.com/kubedapl/kubedapl/internal/cause"
)

const (
	// controlMessages is the most that either side sends before the test: the client's two.
	controlMessages = 2
	// reportSlots is how many reports may be waiting. A client sends four in the server's
	// timeout, so they run out only if the server has stood still for twice that.
	reportSlots = 8
)

// A control is the connection on which a test is asked for. One goroutine may send while another
// receives.
type control struct {
	owned
	ep           *dapl.EP
	sent, filled *dapl.EVD
	memory       *dapl.LMR
	inbox        []dapl.Segment // by cookie
}

// newControl makes the endpoint, ready for the given number of control messages and then reports.
func newControl(ia *dapl.IA, messages int) (_ *control, err error) {
	c := new(control)
	defer c.closeOnError(&err)
	pz, err := ia.NewPZ()
	if err = c.own(pz, err); err != nil {
		return nil, err
	}
	for _, evd := range []**dapl.EVD{&c.sent, &c.filled} {
		*evd, err = ia.NewEVD(controlMessages+reportSlots, dapl.CompletionEvents)
		if err = c.own(*evd, err); err != nil {
			return nil, err
		}
	}
	// Outgoing messages come first in memory, and the sides' counts add up to the same.
	offset := (controlMessages + 1 - messages) * wire.ControlSize
	c.memory, err = pz.Alloc(offset+messages*wire.ControlSize+reportSlots*wire.ReportSize, dapl.LocalWrite)
	if err = c.own(c.memory, err); err != nil {
		return nil, err
	}
	c.ep, err = ia.NewEP(dapl.EPConfig{PZ: pz, RequestEVD: c.sent, RecvEVD: c.filled})
	if err = c.own(c.ep, err); err != nil {
		return nil, err
	}
	for i := range messages + reportSlots {
		size := wire.ReportSize
		if i < messages {
			size = wire.ControlSize
		}
		c.inbox = append(c.inbox, c.memory.Segment(offset, size))
		offset += size
		if err = c.expect(uint64(i)); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *control) expect(slot uint64) error {
	_, err := c.ep.PostRecv(dapl.Recv{Cookie: slot, Segments: c.inbox[slot : slot+1]})
	return err
}

// send posts the messages together and waits until all have gone.
func (c *control) send(ctx context.Context, messages ...[]byte) error {
	requests := make([]dapl.Request, len(messages))
	for i, message := range messages {
		offset := i * wire.ControlSize
		copy(c.memory.Bytes()[offset:], message)
		requests[i] = dapl.Request{Op: dapl.Send, Segments: []dapl.Segment{c.memory.Segment(offset, len(message))}}
	}
	if _, err := c.ep.Post(requests...); err != nil {
		return err
	}
	for _, message := range messages {
		e, err := c.sent.Wait(ctx)
		if err != nil {
			return reason(ctx, err)
		}
		if err := checkCompletion(&e, len(message)); err != nil {
			return err
		}
	}
	return nil
}

// receive returns a copy of the next message.
func (c *control) receive(ctx context.Context) ([]byte, error) {
	e, err := c.filled.Wait(ctx)
	if err != nil {
		return nil, reason(ctx, err)
	}
	slot := c.inbox[e.Cookie]
	if err := checkCompletion(&e, slot.Length); err != nil {
		if causeOf(err) == cause.LengthMismatch {
			return nil, faultf(cause.Protocol, "%v; the peer is not a dapltest", err)
		}
		return nil, err
	}
	message := slices.Clone(c.memory.Bytes()[slot.Offset:][:slot.Length])
	if slot.Length == wire.ReportSize {
		err = c.expect(e.Cookie)
	}
	return message, err
}

// hangUp ends the connection. With peerFirst it gives the peer a moment to do so, since a
// disconnect can overtake the acknowledgement of a message and so fail its send.
func (c *control) hangUp(ctx context.Context, peerFirst bool) {
	ctx, cancel := withGrace(ctx)
	defer cancel()
	if peerFirst {
		_ = awaitClose(ctx, c.ep.Done())
	}
	_ = c.ep.Disconnect(ctx) // closing the endpoint ends the connection in any case
}
