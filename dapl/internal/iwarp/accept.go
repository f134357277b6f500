package iwarp

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"syscall"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A request is a peer's MPA request that waits for its reply.
type request struct {
	socket *socket
	frame  wire.Startup
	answer chan func() // run by the request's goroutine, which owns the socket
}

func newRequest(s *socket, frame wire.Startup) *request {
	r := &request{socket: s, frame: frame, answer: make(chan func(), 1)}
	s.device.goroutines.Go(contain.Func(func() {
		select {
		case answer := <-r.answer:
			answer()
		case <-s.device.ctx.Done():
			if len(r.answer) == 0 {
				s.close()
				return
			}
			(<-r.answer)() // a rejection just before Close still goes out
		}
	}))
	return r
}

func (r *request) Peer() netip.AddrPort { return addrPort(r.socket.tcp.RemoteAddr()) }

func (r *request) PrivateData() []byte { return r.frame.PrivateData }

// reply answers in the revision of the request (RFC 6581 section 10).
func (r *request) reply(privateData []byte) *wire.Startup {
	return &wire.Startup{
		Reply: true, Revision: r.frame.Revision, Enhanced: r.frame.Enhanced,
		CRC:         r.frame.CRC || r.socket.device.config.CRC,
		PrivateData: slices.Clone(privateData),
	}
}

func (r *request) Reject(privateData []byte) error {
	r.reject(append([]byte(transport.RejectHeader), privateData...))
	return nil
}

func (r *request) reject(privateData []byte) {
	reply := r.reply(privateData)
	reply.Rejected = true
	r.answer <- func() { r.socket.linger(reply.Append(nil)) }
}

func (r *request) Accept(target transport.QP, privateData []byte) error {
	qp, ok := target.(*queuePair)
	if !ok || qp.device != r.socket.device {
		r.answer <- r.socket.close
		return fmt.Errorf("accept with a queue pair of another device: %w", syscall.EINVAL)
	}
	if err := qp.claim(); err != nil {
		r.answer <- r.socket.close
		return err
	}
	reply := r.reply(privateData)
	agreed := connParams{crc: reply.CRC, readsIn: qp.config.ReadsIn, readsOut: qp.config.ReadsOut, startMode: receiveFirst}
	if r.frame.Enhanced {
		// Like the stock providers, serve as many reads as the peer asks for.
		agreed.readsIn = min(int(r.frame.ORD), maxReads)
		agreed.readsOut = min(agreed.readsOut, int(r.frame.IRD))
	}
	if r.frame.PeerToPeer { // RFC 6581 section 9.2
		agreed.startMode = answerRTR
		reply.PeerToPeer = true
		reply.ReadRTR = r.frame.ReadRTR && !r.frame.WriteRTR
		reply.WriteRTR = !reply.ReadRTR
	}
	if reply.ReadRTR {
		agreed.readsIn = max(agreed.readsIn, 1)
	}
	reply.IRD, reply.ORD = uint16(agreed.readsIn), uint16(agreed.readsOut)
	r.answer <- func() { qp.respond(r.socket, reply, agreed) }
	return nil
}

func (qp *queuePair) respond(s *socket, reply *wire.Startup, agreed connParams) {
	ctx, cancel := context.WithTimeout(qp.ctx, qp.device.policy.handshakeTimeout)
	err := s.handshakeIO(ctx, func() error {
		if err := s.writeStartup(reply); err != nil || !reply.PeerToPeer {
			return err
		}
		return s.awaitData()
	})
	cancel()
	if err != nil {
		s.close()
		qp.notifyFailure(transport.ConnEvent{
			Kind: transport.AcceptFailed,
			Err:  fmt.Errorf("the peer did not confirm the MPA reply, so it may have given up waiting: %w", err),
		})
		return
	}
	qp.serve(s, agreed, nil)
}
