package runnerapi

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"
)

// ErrStuck marks a runner that kept sending heartbeats, but did not answer in time.
var ErrStuck = errors.New("it is running, but did not answer in time")

// Session is the operator's connection to one runner for one round. Its calls must not overlap, and
// after an error it can only be closed. Each call returns one reply for each job of the step.
type Session struct {
	conn *Conn
	// longest is the longest timeout among the step's jobs.
	longest time.Duration
}

// Prepare begins a step. A job's reply has a Failure if the job has ended, and else a server's address.
func (s *Session) Prepare(ctx context.Context, jobs []Job) ([]Reply, error) {
	s.longest = 0
	for _, job := range jobs {
		s.longest = max(s.longest, job.Timeout)
	}
	return s.call(ctx, "prepare", Request{Prepare: jobs}, len(jobs), PrepareTimeout)
}

// Start runs the step's clients at once, and returns their replies. A job with no address does not run.
func (s *Session) Start(ctx context.Context, servers []netip.AddrPort) ([]Reply, error) {
	return s.call(ctx, "run", Request{Start: servers}, len(servers), s.longest+Grace)
}

// Finish ends the step, and returns its servers' replies. No wait may be longer than [Grace].
func (s *Session) Finish(ctx context.Context, waits []time.Duration) ([]Reply, error) {
	return s.call(ctx, "finish", Request{Finish: waits}, len(waits), Grace)
}

// Close stops whatever the runner is still doing for s. It may be called at any time, and more than once.
func (s *Session) Close() { s.conn.Abort() }

// call allows a little more than limit, which the runner itself keeps to.
func (s *Session) call(ctx context.Context, verb string, request Request, jobs int, limit time.Duration) ([]Reply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit+Grace, ErrStuck)
	defer cancel()
	replies, err := s.exchange(ctx, request)
	if err == nil && len(replies) != jobs {
		err = fmt.Errorf("it gave %d replies for %d jobs", len(replies), jobs)
	}
	if err != nil {
		return nil, fmt.Errorf("%s jobs on runner at %s: %w", verb, s.conn.RemoteAddr(), err)
	}
	return replies, nil
}

func (s *Session) exchange(ctx context.Context, request Request) ([]Reply, error) {
	defer context.AfterFunc(ctx, s.Close)()
	response, err := s.roundTrip(request)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, err
	case response.Refusal != "":
		return nil, errors.New("it refused: " + response.Refusal)
	}
	return response.Replies, nil
}

func (s *Session) roundTrip(request Request) (Response, error) {
	if err := s.conn.Send(request); err != nil {
		return Response{}, err
	}
	for {
		var response Response
		if err := s.conn.SetReadDeadline(time.Now().Add(ioTimeout)); err != nil {
			return response, err
		}
		if err := s.conn.Receive(&response); err != nil || !response.Heartbeat {
			return response, err
		}
	}
}
