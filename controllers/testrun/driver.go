package testrun

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// failureGrace is how long a server has to give its side of a client's failure. One that was never reached has none.
const failureGrace = 2 * time.Second

// driver makes one attempt's calls to runners.
type driver struct {
	spec     v1alpha1.DaplTestSpec
	plan     *testPlan
	key      runnerapi.Key
	retest   int32
	until    time.Time
	runners  map[string]runner
	identity runnerapi.Identity

	parse  sync.Once
	parsed []parsedTest

	mu    sync.Mutex
	links map[string]*link
}

// replies is what the two ends of a run last said. An end that was never asked has said nothing.
type replies struct{ client, server runnerapi.Reply }

// call runs test. If a call is lost, it runs it once more on a new connection.
func (d *driver) call(round context.Context, direction plan.Direction, test parsedTest) (replies, *runnerError) {
	got, lost := d.callOnce(round, direction, test)
	if lost == nil || lost.client == nil || round.Err() != nil {
		return got, lost
	}
	if _, err := d.client(round, lost.node, lost.client); err != nil {
		return replies{}, err
	}
	return d.callOnce(round, direction, test)
}

func (d *driver) callOnce(round context.Context, direction plan.Direction, test parsedTest) (replies, *runnerError) {
	server, failure, lost := d.end(round, direction.Server, test)
	if failure != nil || lost != nil {
		return replies{server: runnerapi.Reply{Failure: failure}}, lost
	}
	client, failure, lost := d.end(round, direction.Client, test)
	if failure != nil || lost != nil {
		return replies{client: runnerapi.Reply{Failure: failure}}, lost
	}
	// The runners keep the real deadlines. This one is for a runner that is stuck.
	ctx, cancel := context.WithTimeout(round, test.timeout+3*runnerapi.Grace)
	defer cancel()

	serving, err := server.runner.Serve(ctx, server.job)
	if err != nil {
		return replies{}, server.lost(ctx, err)
	}
	defer serving.Close()
	var got replies
	if got.server, err = serving.Next(); err != nil {
		return replies{}, server.lost(ctx, err)
	}
	if got.server.Failure != nil {
		return got, nil
	}

	client.job.Server, server.job.Server = got.server.Listening, got.server.Listening
	if got.client, err = client.runner.Run(ctx, client.job); err != nil {
		return replies{}, client.lost(ctx, err)
	}
	if got.server, err = server.lastReply(ctx, serving, got.client.Failure); err != nil {
		return replies{}, server.lost(ctx, err)
	}
	return got, nil
}

// An end is one side of a run.
type end struct {
	node   string
	runner *runnerapi.Client
	job    runnerapi.Job
}

func (d *driver) end(ctx context.Context, port plan.Port, test parsedTest) (end, *runnerapi.Failure, *runnerError) {
	job, failure := d.job(port, test)
	if failure != nil {
		return end{}, failure, nil
	}
	client, lost := d.client(ctx, port.Node, nil)
	return end{port.Node, client, job}, nil, lost
}

// lost describes a failed call. A runner that was stuck until the deadline is not worth another.
func (e end) lost(ctx context.Context, err error) *runnerError {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &runnerError{node: e.node, err: err}
	}
	return &runnerError{node: e.node, err: err, client: e.runner}
}

// lastReply waits for a server whose client has ended. Both ends must agree on a pass: only the server
// sees what was written to it. A server that stays silent is asked about its port, which also shows
// that its runner has not died.
func (e end) lastReply(ctx context.Context, serving *runnerapi.Call, clientFailure *runnerapi.Failure) (runnerapi.Reply, error) {
	wait := runnerapi.Grace
	switch {
	case clientFailure == nil:
	case clientFailure.Cause == cause.Busy:
		wait = 0
	default:
		wait = failureGrace
	}
	type answer struct {
		reply runnerapi.Reply
		err   error
	}
	answered := make(chan answer, 1)
	go func() { // ends when serving is closed
		reply, err := serving.Next()
		answered <- answer{reply, err}
	}()
	select {
	case last := <-answered:
		return last.reply, last.err
	case <-time.After(wait):
	}
	port, err := e.runner.Report(ctx, e.job)
	select {
	case last := <-answered:
		return last.reply, last.err
	default:
	}
	silent := runnerapi.Reply{Port: port}
	if clientFailure == nil {
		silent.Failure = &runnerapi.Failure{
			Stage: cause.StageDisconnect, Cause: cause.Timeout,
			Message: fmt.Sprintf("still running %s after its client had finished", wait),
		}
	}
	return silent, err
}
