package dapl

import (
	"context"
	"fmt"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
	"github.com/kubedapl/kubedapl/dapl/internal/direct"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

const (
	// drainTimeout is how long a graceful disconnect waits for a completion.
	drainTimeout = 30 * time.Second
	// drainRequests is how many entries every send queue reserves for postDrainRequest.
	drainRequests = 1
)

// Disconnect lets outstanding requests finish, ends the connection and waits
// until it has ended. If ctx ends first it aborts, and returns without waiting.
// An EP that is disconnected already is no error; [EP.Err] says why it is.
func (ep *EP) Disconnect(ctx context.Context) error {
	c, err := ep.disconnect((*connection).startDraining)
	if err != nil {
		return err
	}
	select {
	case <-c.done:
		return nil
	case <-ctx.Done():
		c.abortIfLive()
		return c.operation(StageDisconnect).wrap(ctx.Err())
	}
}

// StartDisconnect is [EP.Disconnect] without the wait. It aborts if no
// request completes for 30 seconds.
func (ep *EP) StartDisconnect() error {
	_, err := ep.disconnect((*connection).startDraining)
	return err
}

// Abort ends the connection, or the attempt at one, without waiting.
// Outstanding work is flushed; sends that have completed still arrive.
func (ep *EP) Abort() error {
	_, err := ep.disconnect((*connection).abort)
	return err
}

// Done returns a channel that is closed when the present connection, or the
// next attempt at one, has ended and its work has completed.
func (ep *EP) Done() <-chan struct{} { return ep.conn.Load().done }

// Err returns why the connection ended. It is nil until then, and after an
// orderly disconnect by either side.
func (ep *EP) Err() error { return ep.conn.Load().outcome() }

func (c *connection) outcome() error {
	c.ep.mu.Lock()
	defer c.ep.mu.Unlock()
	return c.err
}

func (ep *EP) disconnect(how func(*connection)) (*connection, error) {
	op := operation{ep.ia, StageDisconnect, "disconnect EP"}
	ep.mu.Lock()
	defer ep.mu.Unlock()
	c := ep.conn.Load()
	switch {
	case ep.closed.Load(), !c.peer.IsValid():
		return nil, ep.checkState(op, StateConnected)
	case !c.ended:
		how(c)
	}
	return c, nil
}

// abort needs ep.mu.
func (c *connection) abort() {
	c.ep.state = StateDisconnecting
	c.qp.Disconnect()
}

func (c *connection) abortIfLive() {
	c.ep.mu.Lock()
	defer c.ep.mu.Unlock()
	if !c.ended {
		c.abort()
	}
}

// breakOn ends the connection because a transfer failed. Its callers hold
// locks that come after ep.mu.
func (c *connection) breakOn(op Op, status Status) {
	err := fmt.Errorf("%v failed: %v", op, status)
	if c.transferErr.CompareAndSwap(nil, &err) {
		go contain.Run(c.abortIfLive)
	}
}

// startDraining needs ep.mu.
func (c *connection) startDraining() {
	if c.ep.state == StateDisconnecting {
		return
	}
	q := c.requests
	if c.ep.state != StateConnected || q == nil || q.outstanding() == 0 {
		c.abort()
		return
	}
	c.ep.state = StateDisconnecting
	q.setMode(modeReject)
	q.postDrainRequest()
	go contain.Run(c.drain)
}

// postDrainRequest follows a suppressed last request with an empty signalled write,
// whose completion shows that the queue is done.
func (q *workQueue) postDrainRequest() {
	q.mu.Lock()
	defer q.mu.Unlock()
	head := q.Head.Load()
	if q.slot(head-1).Suppression != direct.SuppressOnSuccess {
		return
	}
	*q.slot(head) = direct.Slot{Suppression: direct.SuppressAlways}
	q.batch.reset()
	q.batch.requests = append(q.batch.requests,
		transport.Request{ID: workID(q.Index, head), Op: transport.OpWrite, Flags: transport.Signaled})
	_, _ = q.submit(1) // if it fails, the drain times out
}

// drain aborts once the requests have completed. It polls the CQ itself, since
// the program may be waiting for the disconnect and nothing else.
func (c *connection) drain() {
	defer c.abortIfLive()
	q := c.requests
	pause, progressed := 50*time.Microsecond, time.Now()
	for left := q.outstanding(); left > 0 && time.Since(progressed) < drainTimeout; {
		select {
		case <-c.done:
			return
		case <-time.After(pause):
		}
		q.evd.mu.Lock()
		if !q.evd.closed.Load() {
			q.evd.reapAll()
		}
		q.evd.mu.Unlock()
		if now := q.outstanding(); now < left {
			left, progressed = now, time.Now()
		}
		pause = min(2*pause, 10*time.Millisecond)
	}
}
