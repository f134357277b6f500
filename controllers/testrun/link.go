package testrun

import (
	"context"
	"errors"
	"sync"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// A link is the connection to a runner that all of a round's pairs on its node share. If each made
// its own, all but one TLS handshake would be thrown away, and each would wait for a lost runner.
type link struct {
	mu sync.Mutex
	// clients holds every connection made. The last is current; earlier ones may still carry calls.
	clients []*runnerapi.Client
	// err is why the runner was given up for this round.
	err *runnerError
}

// runnerError is a runner's failure to answer, which says nothing about the fabric.
type runnerError struct {
	node string
	err  error
	// client is the connection on which a call was lost. It is nil once the runner is given up.
	client *runnerapi.Client
	// blocked says that the pod runs, but that no TCP connection reached it in this round.
	blocked bool
}

func (e *runnerError) Error() string {
	if e.blocked {
		return e.err.Error() + "; if the node is up, let the operator reach that port through its firewall and any NetworkPolicy"
	}
	return e.err.Error() + "; check that the pod is running and that the operator may reach its port"
}

func (e *runnerError) cause() cause.Cause {
	if e.blocked {
		return cause.PodNetwork
	}
	return cause.RunnerUnavailable
}

// client returns once node's runner has answered. If broken is still the current connection, it is replaced.
func (d *driver) client(ctx context.Context, node string, broken *runnerapi.Client) (*runnerapi.Client, *runnerError) {
	l := d.linkTo(node)
	l.mu.Lock()
	defer l.mu.Unlock()
	first := len(l.clients) == 0
	if l.err == nil && (first || l.clients[len(l.clients)-1] == broken) {
		err := d.dial(ctx, node, l)
		if err != nil && first {
			err = d.dial(ctx, node, l)
		}
		if err != nil {
			l.err = &runnerError{node: node, err: err, blocked: first && errors.Is(err, runnerapi.ErrUnreachable)}
		}
	}
	if l.err != nil {
		return nil, l.err
	}
	return l.clients[len(l.clients)-1], nil
}

func (d *driver) dial(ctx context.Context, node string, l *link) error {
	client, err := runnerapi.NewClient(d.identity, d.identity.Runner(d.key.Test, node).Public(), d.runners[node].address)
	if err != nil {
		return err
	}
	l.clients = append(l.clients, client)
	return client.Ping(ctx)
}

func (d *driver) linkTo(node string) *link {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.links[node] == nil {
		d.links[node] = &link{}
	}
	return d.links[node]
}

func (d *driver) closeLinks() {
	for _, l := range d.links {
		for _, client := range l.clients {
			client.Close()
		}
	}
}
