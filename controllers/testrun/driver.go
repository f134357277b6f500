package testrun

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const (
	defaultTimeout = 5 * time.Minute
	// lastWords is how long a server has to give its side of a client's failure. One that was never reached has none.
	lastWords = 2 * time.Second
)

// driver makes one attempt's calls to runners.
type driver struct {
	spec     v1alpha1.DaplTestSpec
	plan     *testPlan
	key      runnerapi.Key
	retest   int32
	until    time.Time
	runners  map[string]runner
	identity runnerapi.Identity

	mu    sync.Mutex
	links map[string]*link
}

// runnerError is a runner's failure to answer, which says nothing about the fabric.
type runnerError struct {
	node string
	err  error
}

func (e *runnerError) Error() string {
	return e.err.Error() + "; check that the pod is running and that the operator may reach its port"
}

// accounts is what the two ends of a run last said. An end that was never reached has said nothing.
type accounts struct{ client, server runnerapi.Reply }

// call runs test once. Its error is a *runnerError unless round has ended.
func (d *driver) call(round context.Context, direction plan.Direction, test v1alpha1.Test) (accounts, error) {
	if err := round.Err(); err != nil {
		return accounts{}, err
	}
	serverJob, clientJob := d.job(direction.Server, test), d.job(direction.Client, test)
	// The runners keep the real deadlines. This one is for a runner that is stuck.
	ctx, cancel := context.WithTimeout(round, clientJob.Timeout+3*runnerapi.Grace)
	defer cancel()
	serverNode, clientNode := direction.Server.Node, direction.Client.Node

	server, ready, err := d.serve(ctx, serverNode, serverJob)
	if err != nil {
		return accounts{}, &runnerError{serverNode, err}
	}
	defer server.Close()
	if ready.Failure != nil {
		return accounts{server: ready}, nil
	}

	clientJob.Server = ready.Listening
	reply, err := d.run(ctx, clientNode, clientJob)
	if err != nil {
		return accounts{}, &runnerError{clientNode, err}
	}

	// Both ends must agree on a pass: only the server sees what was written to it.
	wait := runnerapi.Grace
	if reply.Failure != nil {
		wait = lastWords
	}
	timer := time.AfterFunc(wait, cancel)
	last, err := server.Next()
	if inTime := timer.Stop(); err == nil {
		return accounts{reply, last}, nil
	} else if !inTime {
		// Silence means that the client never got through, unless the server's whole node has gone.
		err = d.ping(round, serverNode)
	}
	if err != nil {
		return accounts{}, &runnerError{serverNode, err}
	}
	last.Port = ready.Port
	if reply.Failure == nil {
		last.Failure = &runnerapi.Failure{
			Stage: cause.StageDisconnect, Cause: cause.Timeout,
			Message: fmt.Sprintf("still running %s after its client had finished", wait),
		}
	}
	return accounts{reply, last}, nil
}

func (d *driver) serve(ctx context.Context, node string, job runnerapi.Job) (*runnerapi.Call, runnerapi.Reply, error) {
	client, err := d.client(ctx, node)
	if err != nil {
		return nil, runnerapi.Reply{}, err
	}
	call, err := client.Serve(ctx, job)
	if err != nil {
		return nil, runnerapi.Reply{}, err
	}
	first, err := call.Next()
	if err != nil {
		call.Close()
		return nil, runnerapi.Reply{}, err
	}
	return call, first, nil
}

func (d *driver) run(ctx context.Context, node string, job runnerapi.Job) (runnerapi.Reply, error) {
	client, err := d.client(ctx, node)
	if err != nil {
		return runnerapi.Reply{}, err
	}
	return client.Run(ctx, job)
}

func (d *driver) ping(ctx context.Context, node string) error {
	client, err := d.client(ctx, node)
	if err != nil {
		return err
	}
	return client.Ping(ctx)
}
