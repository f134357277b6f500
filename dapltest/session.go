package dapltest

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/dapltest/internal/wire"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// A session serves one client.
type session struct {
	*Server
	client  netip.Addr
	control *control
	watch   *watchdog
	request wire.Request
}

func (s *Server) serve(ctx context.Context, cr *dapl.CR) Session {
	defer cr.Close()
	ctx, watch := watch(ctx, s.config.Timeout)
	defer watch.stop()
	control, err := newControl(s.ia, controlMessages)
	if err != nil {
		return Session{Client: cr.Peer(), Err: failed(cause.StageOpen, err)}
	}
	visit := &session{Server: s, client: cr.Peer().Addr(), control: control, watch: watch}
	err = visit.run(ctx, cr)
	return Session{Client: cr.Peer(), Command: visit.request.Command, Err: cmp.Or(err, failed(cause.StageDisconnect, control.Close()))}
}

func (s *session) run(ctx context.Context, cr *dapl.CR) error {
	if err := cr.Accept(ctx, s.control.ep, nil); err != nil {
		return failed(cause.StageConnect, reason(ctx, err))
	}
	var messages [controlMessages][]byte
	for i := range messages {
		s.watch.moved()
		var err error
		if messages[i], err = s.control.receive(ctx); err != nil {
			return failed(cause.StageExchange, fmt.Errorf("wait for the command: %w", err))
		}
	}
	var err error
	if s.request, err = wire.DecodeRequest(messages[0], messages[1]); err != nil {
		return s.refuse(ctx, asFailure(cause.StageExchange, faultf(cause.Protocol, "%v", err)))
	}
	if err := s.request.Command.Check(); err != nil {
		return s.refuse(ctx, asFailure(cause.StageExchange, faultf(cause.Unsupported, "%v", err)))
	}
	if s.request.Command.Mode == args.Quit {
		_ = s.answer(ctx, wire.Reply{}) // the order stands even if the client has left
		s.control.hangUp(ctx, true)
		return nil
	}
	return s.runTest(ctx)
}

func (s *session) runTest(ctx context.Context) (err error) {
	cmd := s.request.Command
	cmd.Timeout = s.config.Timeout
	t := newTest(s.ia, cmd, true, s.watch)
	if err := s.budget.take(t.usage()); err != nil {
		return s.refuse(ctx, asFailure(cause.StageOpen, err))
	}
	defer func() {
		err = cmp.Or(err, t.close())
		s.budget.give(t.usage())
	}()
	if err := s.prepare(ctx, t); err != nil {
		return s.refuse(ctx, asFailure(cause.StageOpen, err))
	}
	if err := s.answer(ctx, wire.Reply{FirstPort: uint32(t.firstPort)}); err != nil {
		return err
	}
	if t.peer.stock {
		defer s.control.hangUp(ctx, true)
		return t.run(ctx)
	}
	defer s.control.hangUp(ctx, false)
	l := liaison{control: s.control, watch: s.watch, peer: "client"}
	return l.supervise(ctx, 0, func() error { return t.run(ctx) })
}

func (s *session) prepare(ctx context.Context, t *test) error {
	if err := t.prepare(ctx); err != nil {
		return err
	}
	if err := t.meet(ctx, peer{addr: s.client, stock: !s.request.Extended, seed: s.request.Seed}); err != nil {
		return err
	}
	return s.ports.listen(ctx, t)
}

func (s *session) answer(ctx context.Context, reply wire.Reply) error {
	reply.Extended, reply.Timeout = s.request.Extended, s.config.Timeout
	message := make([]byte, wire.ControlSize)
	reply.Encode(message)
	if err := s.control.send(ctx, message); err != nil {
		return failed(cause.StageExchange, fmt.Errorf("answer the command: %w", err))
	}
	s.watch.moved()
	return nil
}

func (s *session) refuse(ctx context.Context, f *Failure) error {
	ctx, cancel := withGrace(ctx)
	defer cancel()
	refusal := reportOf(f)
	if s.answer(ctx, wire.Reply{Refusal: &refusal}) == nil {
		s.control.hangUp(ctx, true)
	}
	return f
}
