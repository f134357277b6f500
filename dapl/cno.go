package dapl

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
)

// A CNO waits on several EVDs at once.
type CNO struct {
	handle
	signal chan struct{}
	done   chan struct{}

	mu   sync.Mutex // taken after an EVD's
	evds []*EVD     // replaced, never changed in place
	next int        // where the next search starts, so that no EVD starves
}

// NewCNO makes a CNO. Attach EVDs to it with [EVD.SetCNO].
func (ia *IA) NewCNO() (*CNO, error) {
	cno := &CNO{signal: make(chan struct{}, 1), done: make(chan struct{})}
	if err := cno.addToIA(operation{ia, StageOpen, "create CNO"}, kindCNO, cno, func() error { return nil }); err != nil {
		return nil, err
	}
	return cno, nil
}

// Wait returns an attached EVD that has events, is enabled, and has no waiter
// of its own. It consumes nothing.
func (cno *CNO) Wait(ctx context.Context) (*EVD, error) {
	op := operation{cno.ia, StageTransfer, "wait on CNO"}
	for {
		if evd, err := cno.search(); evd != nil || err != nil {
			notify(cno.signal) // another waiter may have work too
			return evd, op.wrap(err)
		}
		select {
		case <-cno.signal:
		case <-cno.done:
			return nil, op.fail(Aborted, errors.New("the CNO was closed"))
		case <-ctx.Done():
			return nil, op.wrap(ctx.Err())
		}
	}
}

// Close frees the CNO, once no EVD is attached. Waiters return [Aborted].
func (cno *CNO) Close() error {
	return cno.close(func() error {
		close(cno.done)
		return nil
	})
}

func (cno *CNO) search() (*EVD, error) {
	cno.mu.Lock()
	evds, start := cno.evds, cno.next
	cno.next++
	cno.mu.Unlock()
	for i := range evds {
		evd := evds[(start+i)%len(evds)]
		switch ready, err := evd.readyForCNO(); {
		case err != nil:
			return nil, err
		case ready:
			return evd, nil
		}
	}
	return nil, nil
}

// SetCNO attaches the EVD to cno, or with nil to none.
func (evd *EVD) SetCNO(cno *CNO) error {
	op := operation{evd.ia, StageOpen, "attach EVD to CNO"}
	evd.mu.Lock()
	defer evd.mu.Unlock()
	if evd.closed.Load() {
		return op.closed(kindEVD)
	}
	var uses []*handle
	if cno != nil {
		uses = append(uses, &cno.handle)
	}
	return evd.setUses(op, func() error { evd.attach(cno); return nil }, uses...)
}

// CNO returns the CNO that the EVD is attached to, or nil.
func (evd *EVD) CNO() *CNO {
	evd.mu.Lock()
	defer evd.mu.Unlock()
	return evd.cno
}

// SetEnabled says whether the EVD's events wake its CNO, as they do at first.
func (evd *EVD) SetEnabled(enabled bool) {
	evd.mu.Lock()
	defer evd.mu.Unlock()
	evd.disabled = !enabled
	evd.wake()
}

// Enabled reports what [EVD.SetEnabled] last set.
func (evd *EVD) Enabled() bool {
	evd.mu.Lock()
	defer evd.mu.Unlock()
	return !evd.disabled
}

// attach needs evd.mu.
func (evd *EVD) attach(cno *CNO) {
	if old := evd.cno; old != nil {
		old.mu.Lock()
		old.evds = slices.DeleteFunc(slices.Clone(old.evds), func(e *EVD) bool { return e == evd })
		old.mu.Unlock()
	}
	if evd.cno = cno; cno != nil {
		cno.mu.Lock()
		cno.evds = append(slices.Clip(cno.evds), evd)
		cno.mu.Unlock()
		evd.wake()
	}
}

// readyForCNO reports whether the EVD should wake its CNO now. If not, it arms the CQ so that the
// next completion signals the CNO.
func (evd *EVD) readyForCNO() (bool, error) {
	evd.mu.Lock()
	defer evd.mu.Unlock()
	if evd.closed.Load() || evd.disabled || evd.hasWaiter() {
		return false, nil
	}
	if evd.cq == nil || evd.ring.len() > 0 {
		return evd.ring.len() > 0, nil
	}
	if !evd.relayed {
		evd.relayed = true
		evd.parked.Go(contain.Func(evd.relay))
	}
	if err := evd.cq.Arm(); err != nil {
		return false, err
	}
	err := evd.reap(1)
	return evd.ring.len() > 0, err
}

// relay turns the CQ's notifications into signals, since one goroutine cannot
// sleep on several CQs. Only EVDs that a CNO has waited on pay for the extra goroutine.
func (evd *EVD) relay() {
	for !evd.closed.Load() && evd.cq.Wait() == nil {
		evd.lockAndWake()
	}
	// If the CQ failed, the next waiter gets the error from its own poll.
	evd.mu.Lock()
	defer evd.mu.Unlock()
	evd.wake()
	evd.relayed = false
}
