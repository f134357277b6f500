package iwarp

import (
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
)

// A startMode says how one end starts to send. Besides the RFCs it allows for
// two races in Linux's siw, in ways that cost other peers no time:
//
//   - siw misses a frame that arrives just as its handshake ends, until another
//     follows. So we send empty writes until its first frame arrives.
//   - As initiator, siw resets the connection if it finds a frame behind the
//     MPA reply. It never asks for peer-to-peer mode, and we always do.
type startMode uint8

const (
	// sendFirst is the initiator's mode. Its first empty write is the ready-to-receive (RTR)
	// message (RFC 6581 section 9.2).
	sendFirst startMode = iota
	// answerRTR is the responder's mode with peer-to-peer. It sends one empty write, which stops
	// those of the initiator.
	answerRTR
	// receiveFirst is the responder's mode otherwise. It should wait for a frame (RFC 5044 section
	// 7.1.2), but DAT servers may send first, so it waits no longer than firstFrameTimeout.
	receiveFirst
)

// The delay between empty writes grows fourfold within these bounds.
const (
	minEmptyWriteDelay = 5 * time.Millisecond
	maxEmptyWriteDelay = 6 * time.Second
	// finalEmptyWriteDelay is the delay before the empty write that precedes our FIN.
	finalEmptyWriteDelay = 100 * time.Millisecond
)

// emptyWrite is a zero-length RDMA write, whose STag no receiver checks (RFC 5041 section 5.2).
var emptyWrite = wire.Header{Op: wire.OpWrite, Last: true}

// open starts the sender.
func (s *sender) open() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended() {
		return
	}
	s.emptyWriteDelay = minEmptyWriteDelay
	if s.startMode == receiveFirst {
		s.emptyWriteTimer = time.AfterFunc(s.device.policy.firstFrameTimeout, contain.Func(s.onEmptyWriteTimer))
		return
	}
	s.maySend, s.sent.emptyWriteDue = true, true
	s.flush()
}

// scheduleEmptyWrite follows every write, with the lock held.
func (s *sender) scheduleEmptyWrite() {
	if s.gotFirstFrame || s.emptyWriteTimer != nil || s.emptyWriteDelay > maxEmptyWriteDelay {
		return
	}
	s.emptyWriteTimer = time.AfterFunc(s.emptyWriteDelay, contain.Func(s.onEmptyWriteTimer))
	s.emptyWriteDelay *= 4
}

func (s *sender) onEmptyWriteTimer() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emptyWriteTimer, s.maySend = nil, true
	s.sent.emptyWriteDue = s.sent.emptyWriteDue || s.written > 0 && !s.gotFirstFrame
	s.flush()
}

// onFirstFrame records that the peer has sent a frame.
func (s *sender) onFirstFrame() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gotFirstFrame, s.maySend = true, true
	s.stopEmptyWrites()
	s.flush()
}

func (s *sender) stopEmptyWrites() {
	if s.emptyWriteTimer != nil {
		s.emptyWriteTimer.Stop()
	}
}

// finalBytes returns what a quiesced connection must still send: the rest of a frame or, if siw may
// have missed sends that have completed, one more empty write.
func (c *conn) finalBytes(s *socket) []byte {
	tx := &c.tx
	tx.mu.Lock()
	rest, maybeMissed := tx.rest, tx.written > 0 && !tx.gotFirstFrame && !tx.sent.midMessage()
	tx.mu.Unlock()
	if !maybeMissed {
		return rest
	}
	_ = s.tcp.SetReadDeadline(time.Now().Add(finalEmptyWriteDelay))
	if s.awaitData() == nil {
		return rest
	}
	return wire.AppendFrame(rest, emptyWrite, nil, c.crc)
}
