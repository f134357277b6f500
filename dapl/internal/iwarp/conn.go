package iwarp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// connParams are what the MPA handshake negotiated.
type connParams struct {
	crc               bool
	readsIn, readsOut int
	startMode         startMode
}

// A conn is an established connection.
type conn struct {
	*queuePair
	connParams
	socket    stream
	sinkSTag  uint32 // the sink of our reads, so that they reveal no real key
	rx        receiver
	tx        sender
	ownership pollOwnership

	endReason atomic.Pointer[endReason] // once set, no new work starts
	quiesced  sync.Once
}

// An endReason is the first reason why a connection cannot go on.
type endReason struct {
	kind      transport.ConnKind
	err       error
	terminate []byte // the frame that tells the peer, if any
}

func newConn(qp *queuePair, s stream, agreed connParams) *conn {
	c := &conn{queuePair: qp, connParams: agreed, socket: s, sinkSTag: randomKey()}
	c.rx.init(c)
	c.tx.init(c)
	c.ownership.init(c)
	return c
}

// serve runs a connection from Established to the close of its socket.
func (qp *queuePair) serve(s *socket, agreed connParams, privateData []byte) {
	c := newConn(qp, s, agreed)
	if !qp.setConn(c) {
		s.close()
		qp.notifyFailure(transport.ConnEvent{Kind: transport.Disconnected})
		return
	}
	stopWatching := context.AfterFunc(qp.ctx, contain.Func(func() { c.end(endReason{kind: transport.Disconnected}) }))
	var writer sync.WaitGroup
	writer.Go(contain.Func(func() { c.writeLoop(s) }))
	c.tx.open()
	qp.config.Notify(transport.ConnEvent{Kind: transport.Established, PrivateData: privateData})
	qp.sendCQ.attach(c)
	qp.recvCQ.attach(c)

	c.readLoop(s)

	stopWatching()
	s.stopInterrupts()
	c.quiesce()
	qp.sendCQ.detach(c)
	qp.recvCQ.detach(c)
	close(c.tx.writerWakeup)
	_ = s.tcp.SetWriteDeadline(pastDeadline)
	writer.Wait()

	end := c.endReason.Load()
	qp.device.goroutines.Go(contain.Func(func() { s.linger(append(c.finalBytes(s), end.terminate...)) }))
	qp.config.Notify(transport.ConnEvent{Kind: end.kind, Err: end.err})
}

// readLoop receives whenever no polling caller does.
func (c *conn) readLoop(s *socket) {
	step := func(uintptr) bool {
		c.rx.drain()
		return c.ended()
	}
	for !c.ended() {
		if err := s.raw.Read(step); errors.Is(err, os.ErrDeadlineExceeded) { // interrupted
			_ = s.tcp.SetReadDeadline(time.Time{})
		} else if err != nil {
			c.end(endReason{kind: transport.Broken, err: fmt.Errorf("wait for the peer: %w", err)})
		}
	}
}

// writeLoop sends what Post and Poll could not, because the socket was full.
func (c *conn) writeLoop(s *socket) {
	step := func(uintptr) bool {
		for c.tx.resume() {
			// This poll also makes the kernel signal when the socket becomes writable.
			switch events := s.ready(unix.POLLOUT); {
			case events == 0:
				return false
			case events != unix.POLLOUT:
				return true // the reader will learn what went wrong
			}
		}
		return true
	}
	for range c.tx.writerWakeup {
		_ = s.raw.Write(step)
	}
}

func (c *conn) ended() bool { return c.endReason.Load() != nil }

// end may be called under any lock. Only the first call counts.
func (c *conn) end(e endReason) {
	if c.endReason.CompareAndSwap(nil, &e) {
		c.socket.interrupt()
	}
}

// terminate breaks the connection and tells the peer why (RFC 5040 section 7.1).
func (c *conn) terminate(fault wire.Fault, badFrame []byte, err error) {
	message := wire.Terminate{Fault: fault, BadFrame: badFrame}
	frame := wire.AppendFrame(nil, wire.Header{Op: wire.OpTerminate, Last: true, MSN: 1}, message.Append(nil), c.crc)
	c.end(endReason{kind: transport.Broken, err: err, terminate: frame})
}

// rejectFrame terminates the connection for a protocol violation by the peer.
func (c *conn) rejectFrame(fault wire.Fault, badFrame []byte) {
	c.terminate(fault, badFrame, fmt.Errorf("refused a message from the peer: %w", fault))
}

// quiesce follows end. On return nothing touches memory or adds a completion.
func (c *conn) quiesce() {
	c.quiesced.Do(func() {
		c.ownership.release()
		c.rx.stop()
		c.tx.stop()
	})
}
