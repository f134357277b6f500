package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// session carries out the requests of one round.
type session struct {
	*Server

	conn  *runnerapi.Conn
	round runnerapi.Round
	// step holds the jobs of the last Prepare, until Finish.
	step []*task
}

// run answers requests until ctx or the connection ends, and then stops all jobs.
func (s *session) run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// Reading goes on during a request, so that jobs stop as soon as the operator has gone.
	requests := make(chan runnerapi.Request)
	go func() {
		defer stop()
		for {
			var request runnerapi.Request
			if s.conn.Receive(&request) != nil {
				return
			}
			select {
			case requests <- request:
			case <-ctx.Done():
				return
			}
		}
	}()

	err := s.conn.Send(runnerapi.Response{}) // the answer to Begin
	for err == nil {
		select {
		case request := <-requests:
			err = s.respond(ctx, request)
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

func (s *session) respond(ctx context.Context, request runnerapi.Request) error {
	work, err := s.workFor(ctx, request)
	if err != nil {
		return errors.Join(err, s.conn.Send(runnerapi.Response{Refusal: err.Error()}))
	}
	replies, done := make([]runnerapi.Reply, len(s.step)), make(chan struct{})
	var jobs sync.WaitGroup
	for i, task := range s.step {
		jobs.Go(func() { replies[i] = work(i, task) })
	}
	if request.Finish != nil {
		s.step = nil
	}
	go func() {
		jobs.Wait()
		close(done)
	}()

	heartbeat := time.NewTicker(runnerapi.HeartbeatInterval)
	defer heartbeat.Stop()
	for {
		select {
		case <-heartbeat.C:
			if err := s.conn.Send(runnerapi.Response{Heartbeat: true}); err != nil {
				return err
			}
		case <-done:
			// Interrupted work has no verdict: its failure would be taken for the fabric's.
			if err := ctx.Err(); err != nil {
				return err
			}
			return s.conn.Send(runnerapi.Response{Replies: replies})
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// workFor returns what request asks of each task of the step.
func (s *session) workFor(ctx context.Context, request runnerapi.Request) (func(int, *task) runnerapi.Reply, error) {
	switch jobs := len(s.step); {
	case jobs == 0 && len(request.Prepare) > 0:
		for _, job := range request.Prepare {
			job.Round = s.round
			s.step = append(s.step, s.newTask(ctx, job))
		}
		return func(_ int, t *task) runnerapi.Reply { return t.awaitReady() }, nil
	case jobs > 0 && len(request.Start) == jobs:
		return func(i int, t *task) runnerapi.Reply { return t.start(request.Start[i]) }, nil
	case jobs > 0 && len(request.Finish) == jobs:
		return func(i int, t *task) runnerapi.Reply { return t.finish(request.Finish[i]) }, nil
	}
	return nil, fmt.Errorf("the request does not fit a step with %d jobs", len(s.step))
}
