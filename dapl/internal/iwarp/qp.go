package iwarp

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

type queuePair struct {
	device         *device
	pd             *protectionDomain
	config         transport.QPConfig
	number         uint32
	sendCQ, recvCQ *completionQueue
	receives       *receiveQueue

	ctx    context.Context // ends at Disconnect
	cancel context.CancelFunc
	used   atomic.Bool

	mu   sync.Mutex           // orders setting conn against Close
	conn atomic.Pointer[conn] // set just before Established
}

func (pd *protectionDomain) NewQP(config transport.QPConfig) (transport.QP, error) {
	qp := &queuePair{device: pd.device, pd: pd, config: config, number: pd.device.lastQP.Add(1)}
	qp.sendCQ, _ = config.SendCQ.(*completionQueue)
	qp.recvCQ, _ = config.RecvCQ.(*completionQueue)
	if config.SRQ == nil {
		qp.receives = newReceiveQueue(config.RecvDepth, config.RecvSegments)
	} else {
		qp.receives, _ = config.SRQ.(*receiveQueue)
	}
	if qp.sendCQ == nil || qp.recvCQ == nil || qp.receives == nil {
		return nil, fmt.Errorf("create queue pair: its queues must come from the soft device: %w", syscall.EINVAL)
	}
	qp.ctx, qp.cancel = context.WithCancel(pd.device.ctx)
	return qp, nil
}

func (qp *queuePair) Number() uint32 { return qp.number }

func (qp *queuePair) Post(reqs []transport.Request, segments []transport.Segment) (int, error) {
	c := qp.conn.Load()
	if c == nil {
		return 0, fmt.Errorf("post before the connection is established: %w", syscall.ENOTCONN)
	}
	return c.tx.post(reqs, segments)
}

func (qp *queuePair) PostRecv(reqs []transport.Request, segments []transport.Segment) (int, error) {
	return qp.receives.PostRecv(reqs, segments)
}

func (qp *queuePair) Disconnect() { qp.cancel() }

func (qp *queuePair) Close() error {
	qp.mu.Lock()
	qp.cancel()
	c := qp.conn.Load()
	qp.mu.Unlock()
	if c != nil {
		c.end(endReason{kind: transport.Disconnected})
		c.quiesce()
	}
	return nil
}

// claim marks the QP as used, since it carries only one connection.
func (qp *queuePair) claim() error {
	if qp.used.Swap(true) {
		return fmt.Errorf("queue pair %d has already had a connection: %w", qp.number, syscall.EISCONN)
	}
	return nil
}

// setConn makes c the QP's connection, unless Disconnect came first.
func (qp *queuePair) setConn(c *conn) bool {
	qp.mu.Lock()
	defer qp.mu.Unlock()
	if qp.ctx.Err() != nil {
		return false
	}
	qp.conn.Store(c)
	return true
}

// notifyFailure reports a connection that was never established.
func (qp *queuePair) notifyFailure(event transport.ConnEvent) {
	if qp.ctx.Err() != nil {
		event = transport.ConnEvent{Kind: transport.Disconnected}
	}
	qp.config.Notify(event)
}
