package dapltest

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/dapltest/internal/wire"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// A session serves one client.
type session struct {
	*Server
	client  peer
	control *controlConn
	watch   *watchdog
	cmd     args.Command
	timeout time.Duration
}

func (s *Server) serve(ctx context.Context, cr *dapl.CR) Session {
	defer cr.Close()
	ctx, watch := watch(ctx, s.config.Timeout)
	defer watch.stop()
	control, err := newControl(s.ia, controlMessages)
	if err != nil {
		return Session{Client: cr.Peer(), Err: failed(cause.StageOpen, err)}
	}
	client := peer{addr: cr.Peer().Addr(), stock: !wire.HasMagic(cr.PrivateData())}
	current := &session{Server: s, client: client, control: control, watch: watch, timeout: s.config.Timeout}
	err = current.run(ctx, cr)
	return Session{Client: cr.Peer(), Command: current.cmd, Err: cmp.Or(err, failed(cause.StageDisconnect, control.Close()))}
}

func (s *session) run(ctx context.Context, cr *dapl.CR) error {
	magic, readCommand := []byte(wire.Magic), s.readCommand
	if s.client.stock {
		magic, readCommand = nil, s.readStockCommand
	}
	if err := cr.Accept(ctx, s.control.ep, magic); err != nil {
		return failed(cause.StageConnect, handshakeFailure(ctx, err))
	}
	s.watch.recordProgress()
	if err := readCommand(ctx); err != nil {
		f := asFailure(cause.StageExchange, fmt.Errorf("wait for the command: %w", err))
		if f.Cause == cause.Protocol || f.Cause == cause.Unsupported {
			return s.refuse(ctx, f)
		}
		return f
	}
	s.watch.recordProgress()
	if s.cmd.Mode == args.Quit {
		_ = s.sendReply(ctx, wire.Reply{}) // the server quits even if the client has left
		s.control.disconnect(ctx, nil, true)
		return nil
	}
	return s.runTest(ctx)
}

func (s *session) readCommand(ctx context.Context) error {
	message, err := s.control.receive(ctx)
	if err != nil {
		return err
	}
	request, err := wire.DecodeRequest(message)
	if err != nil {
		return causeErrorf(cause.Unsupported, "%v", err)
	}
	s.cmd, s.client.seed = request.Command, request.Seed
	// There is no use in waiting for a client that has given up. The client times out a second
	// earlier, so that it can report why.
	if s.cmd.Timeout < s.timeout-time.Second {
		s.timeout = s.cmd.Timeout + time.Second
		s.watch.setTimeout(s.timeout)
	}
	return nil
}

func (s *session) readStockCommand(ctx context.Context) error {
	info, err := s.control.receiveStock(ctx)
	if err != nil {
		return err
	}
	command, err := s.control.receiveStock(ctx)
	if err != nil {
		return err
	}
	cmd, err := wire.DecodeStockRequest(info, command)
	if err != nil {
		return causeErrorf(cause.Protocol, "%v", err)
	}
	s.cmd = cmd
	if err := cmd.Check(); err != nil {
		return causeErrorf(cause.Unsupported, "%v", err)
	}
	return nil
}

func (s *session) runTest(ctx context.Context) (err error) {
	cmd := s.cmd
	cmd.Timeout = s.timeout
	t := newTest(s.ia, cmd, true, s.watch)
	if err := s.budget.reserve(t.usage()); err != nil {
		return s.refuse(ctx, asFailure(cause.StageOpen, err))
	}
	defer func() {
		err = cmp.Or(err, t.close())
		s.budget.release(t.usage())
	}()
	if err := s.prepare(ctx, t); err != nil {
		return s.refuse(ctx, asFailure(cause.StageOpen, err))
	}
	defer s.ports.release()
	if err := s.sendReply(ctx, wire.Reply{FirstPort: uint32(t.firstPort)}); err != nil {
		return err
	}
	defer func() { s.control.disconnect(ctx, err, s.client.stock) }()
	if s.client.stock {
		return t.run(ctx)
	}
	r := peerReporter{control: s.control, watch: s.watch, peer: "client"}
	return r.supervise(ctx, 0, func() error { return t.run(ctx) })
}

func (s *session) prepare(ctx context.Context, t *test) error {
	if err := t.prepare(ctx); err != nil {
		return err
	}
	if err := t.setPeer(ctx, s.client); err != nil {
		return err
	}
	return s.ports.listen(ctx, t)
}

func (s *session) sendReply(ctx context.Context, reply wire.Reply) error {
	reply.Timeout = s.timeout
	message := reply.Encode()
	if s.client.stock {
		message = reply.EncodeStock()
	}
	if err := s.control.send(ctx, message); err != nil {
		return failed(cause.StageExchange, fmt.Errorf("answer the command: %w", err))
	}
	s.watch.recordProgress()
	return nil
}

func (s *session) refuse(ctx context.Context, f *Failure) error {
	ctx, cancel := withGrace(ctx, gracePeriod)
	defer cancel()
	if s.sendReply(ctx, wire.Reply{Refusal: new(reportOf(f))}) == nil {
		s.control.disconnect(ctx, f, true)
	}
	return f
}
