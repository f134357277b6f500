package executor

import (
	"context"
	"errors"
	"sync"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// A peer is one node's runner during an attempt.
type peer struct {
	node    string
	session *runnerapi.Session
	// err is that of a call in the current step.
	err error
	// missing is set once the runner is given up for this attempt.
	missing *missingRunner
}

// missingRunner is a runner's failure to answer, which says nothing about the fabric.
type missingRunner struct {
	v1alpha1.NotTested

	cause cause.Cause
}

// giveUp notes why the runner is missing. If blocked, its pod runs but no TCP connection has reached it.
func (p *peer) giveUp(err error, blocked bool) {
	why, remedy := cause.RunnerUnavailable, "check that the pod is running and that the operator may reach its port"
	switch {
	case blocked:
		why, remedy = cause.PodNetwork, "if the node is up, let the operator reach that port through its firewall and any NetworkPolicy"
	case errors.Is(err, runnerapi.ErrVersion):
		remedy = "leave out runner.image, or build it from the operator's release"
	}
	p.missing = &missingRunner{bounded.NotTested(p.node, v1alpha1.NotTestedRunnerUnavailable, err.Error()+"; "+remedy), why}
}

// connect calls the runners of pairs at once, so that their timeouts do not add up.
func (g *group) connect(ctx context.Context, pairs []*pairRun) {
	for _, pair := range pairs {
		for _, node := range []string{pair.A.Node, pair.B.Node} {
			g.peers[node] = &peer{node: node}
		}
	}
	var calls sync.WaitGroup
	for node, p := range g.peers {
		if runner := g.runners[node]; !runner.Ready() {
			p.missing = &missingRunner{runner.Skipped, cause.RunnerUnavailable}
			continue
		}
		calls.Go(func() {
			err := g.dial(ctx, p)
			if err != nil {
				err = g.dial(ctx, p)
			}
			if err != nil && ctx.Err() == nil {
				p.giveUp(err, errors.Is(err, runnerapi.ErrUnreachable))
			}
		})
	}
	calls.Wait()
}

// reconnect gives each peer whose call has failed a new session, or gives it up.
// A runner that was stuck until its deadline is not worth another.
func (g *group) reconnect(ctx context.Context, retry bool) {
	var calls sync.WaitGroup
	for _, p := range g.peers {
		if p.err == nil {
			continue
		}
		calls.Go(func() {
			err := p.err
			p.session.Close()
			if p.err = nil; retry && !errors.Is(err, runnerapi.ErrStuck) {
				err = g.dial(ctx, p)
			}
			if err != nil && ctx.Err() == nil {
				p.giveUp(err, false)
			}
		})
	}
	calls.Wait()
}

func (g *group) dial(ctx context.Context, p *peer) (err error) {
	runner := g.runners[p.node]
	p.session, err = g.executor.Dialer.Dial(ctx, runner.Address, g.id, func(shown runnerapi.Credentials) error {
		return g.executor.Verify(ctx, runner.Pod, shown)
	})
	return err
}

func (g *group) disconnect() {
	for _, p := range g.peers {
		if p.session != nil {
			p.session.Close()
		}
	}
}
