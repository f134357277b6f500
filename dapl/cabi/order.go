//go:build cgo

package cabi

import (
	"time"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/internal/contain"
)

// maxHoldTime is the longest that a slow accept can delay another EP's disconnect event.
const maxHoldTime = 2 * time.Second

// A disconnectOrder keeps disconnect events behind the outcomes of accepts that are under way.
//
// A peer that makes many connections and then ends them sends every confirmation
// before the first disconnect. Stock providers report them in that order, and
// programs such as dtestcm count on it, but here each connection has its own goroutine.
//
// A held event comes back through the EVD as a software event, its placeholder, so waits and CNOs
// need no special case. The EVD's lock guards a disconnectOrder.
type disconnectOrder struct {
	accepting map[*dapl.EP]bool
	held      []dapl.Event
	posted    int // how many of held have a placeholder in the EVD
	timer     *time.Timer
}

// placeholderCookie is the cookie of such a software event. It points into a cell, so no program
// has it.
func (e *evd) placeholderCookie() uint64 { return uint64(e.handle()) + 1 }

func (e *evd) setAccepting(endpoint *dapl.EP, accepting bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !accepting {
		delete(e.order.accepting, endpoint)
		return
	}
	if e.order.accepting == nil {
		e.order.accepting = map[*dapl.EP]bool{}
	}
	e.order.accepting[endpoint] = true
}

// deliverable reports whether the program may have event now. It replaces a placeholder by the real
// event.
func (e *evd) deliverable(event *dapl.Event) bool {
	o := &e.order
	if event.Kind == dapl.Completion && len(o.held) == 0 {
		return true
	}
	defer e.releaseHeld()
	switch event.Kind {
	case dapl.Completion:
		return true
	case dapl.SoftwareEvent:
		if event.Cookie == e.placeholderCookie() {
			*event, o.held, o.posted = o.held[0], o.held[1:], o.posted-1
		}
		return true
	}
	delete(o.accepting, event.EP)
	if event.Kind != dapl.Disconnected || len(o.accepting)+len(o.held) == 0 {
		return true
	}
	o.held = append(o.held, *event)
	if o.timer == nil {
		o.timer = time.AfterFunc(maxHoldTime, contain.Func(e.stopHolding))
	}
	return false
}

func (e *evd) stopHolding() {
	e.mu.Lock()
	defer e.mu.Unlock()
	clear(e.order.accepting)
	e.releaseHeld()
}

// releaseHeld posts the placeholders once no accept is under way. Those that do not
// fit are tried again when the next event has made room.
func (e *evd) releaseHeld() {
	o := &e.order
	if len(o.accepting) > 0 && o.timer != nil {
		return
	}
	if o.timer != nil {
		o.timer.Stop()
		o.timer = nil
	}
	for o.posted < len(o.held) && e.PostSoftware(e.placeholderCookie()) == nil {
		o.posted++
	}
}
