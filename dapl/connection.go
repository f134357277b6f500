package dapl

import (
	"errors"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A connection is the queue pair and state of one connection attempt of an EP. Reset replaces all
// of it, so that late events of an old connection cannot affect the next.
type connection struct {
	ep            *EP
	qp            transport.QP
	placeholderCQ transport.CQ // used where the EP has no request or receive EVD

	requests, recvs *workQueue // nil where the EP cannot post
	srq             *SRQ
	srqEVD          *EVD

	transferErr atomic.Pointer[error] // the first failed transfer

	established chan struct{}
	done        chan struct{}

	// Guarded by ep.mu.
	peer         netip.Addr
	qualifier    Qualifier
	peerData     []byte
	accepted     bool
	timer        *time.Timer // bounds the handshake
	handshakeErr error       // why this side ended the handshake
	ended        bool
	err          error
}

func newConnection(ep *EP, config EPConfig) (*connection, error) {
	c := &connection{
		ep: ep, srq: config.SRQ,
		established: make(chan struct{}), done: make(chan struct{}),
	}
	if err := c.createQP(config); err != nil {
		return nil, errors.Join(err, c.closePlaceholderCQ())
	}

	if config.RequestEVD != nil {
		c.requests = newWorkQueue(c, config.RequestEVD, config.MaxRequests, modeReject)
		c.requests.batch, c.requests.post = newBatch(postRequest, config.PZ, config.RequestSegments), c.qp.Post
	}
	switch evd := config.RecvEVD; {
	case config.SRQ != nil:
		c.srqEVD = evd
		evd.mu.Lock()
		defer evd.mu.Unlock()
		if evd.reaper.srqUsers == nil {
			evd.reaper.srqUsers = map[uint32]*connection{}
		}
		evd.reaper.srqUsers[c.qp.Number()] = c
	case evd != nil:
		c.recvs = newWorkQueue(c, evd, config.MaxRecvs, modePost)
		c.recvs.batch, c.recvs.post = newBatch(postReceive, config.PZ, config.RecvSegments), c.qp.PostRecv
	}
	return c, nil
}

func (c *connection) createQP(config EPConfig) (err error) {
	ia := c.ep.ia
	if config.RequestEVD == nil || config.RecvEVD == nil {
		if c.placeholderCQ, err = ia.device.NewCQ(1); err != nil {
			return err
		}
	}
	qp := transport.QPConfig{
		SendCQ: c.cqOf(config.RequestEVD), RecvCQ: c.cqOf(config.RecvEVD),
		SendDepth:    config.MaxRequests*readPieces(config.RequestSegments, ia.attrs.NativeReadSegments) + drainRequests,
		RecvDepth:    config.MaxRecvs,
		SendSegments: config.RequestSegments, RecvSegments: config.RecvSegments,
		ReadsIn: config.ReadsIn, ReadsOut: config.ReadsOut,
		Notify: c.onEvent,
	}
	if config.SRQ != nil {
		qp.SRQ = config.SRQ.queue
	}
	c.qp, err = config.PZ.pd.NewQP(qp)
	return err
}

func (c *connection) cqOf(evd *EVD) transport.CQ {
	if evd == nil {
		return c.placeholderCQ
	}
	return evd.cq
}

// destroy frees the queue pair without an event. It needs ep.mu.
func (c *connection) destroy() error {
	c.end(c.operation(StageDisconnect).fail(Aborted, errors.New("the EP was closed")))
	c.requests.setMode(modeReject)
	c.recvs.setMode(modeReject)

	number := c.qp.Number()
	c.reapShared() // some drivers discard a destroyed QP's completions
	err := c.qp.Close()
	c.requests.detach()
	c.recvs.detach()
	if evd := c.srqEVD; evd != nil {
		evd.mu.Lock()
		evd.reapAll()
		if evd.reaper.srqUsers[number] == c {
			delete(evd.reaper.srqUsers, number)
		}
		evd.mu.Unlock()
	}
	return errors.Join(err, c.closePlaceholderCQ())
}

// reapShared collects the receives that the QP took from its SRQ, if any.
func (c *connection) reapShared() {
	if evd := c.srqEVD; evd != nil {
		evd.mu.Lock()
		defer evd.mu.Unlock()
		evd.reapAll()
	}
}

func (c *connection) closePlaceholderCQ() error {
	if c.placeholderCQ == nil {
		return nil
	}
	return c.placeholderCQ.Close()
}

// end records the first outcome and wakes all goroutines that wait for it.
func (c *connection) end(err error) {
	if c.ended {
		return
	}
	if c.timer != nil {
		c.timer.Stop()
	}
	c.ended, c.err = true, err
	close(c.done)
}
