// Package executor runs the rounds of DaplTests on their runners, and turns the replies into results.
package executor

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
	"github.com/kubedapl/kubedapl/controllers/internal/runnerpod"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// Executor runs the rounds of one test.
type Executor struct {
	Dialer *runnerapi.Dialer
	// Verify returns an error unless the runner that has answered is the one in pod.
	Verify func(ctx context.Context, pod types.UID, runner runnerapi.Credentials) error
	Clock  clock.WithDelayedExecution
	// Ended is called, from another goroutine, whenever an attempt at a round ends.
	Ended func()
}

// Round is a round that has yet to be recorded. It is not safe for concurrent use.
type Round struct {
	journal.Round

	executor *Executor
	spec     *v1alpha1.DaplTestSpec
	plan     *planner.Plan
	tests    []parsedTest

	// pairs belong to the attempt that is running, until it has ended. due are those that the next is to run.
	pairs, due []*pairRun
	cancel     context.CancelFunc
	// redialled is set once runners that did not answer have had a second attempt.
	redialled bool
	// ended is when the latest attempt ended, or nil while it runs.
	ended atomic.Pointer[time.Time]
}

// pairRun is the latest attempt at one pair.
type pairRun struct {
	*plan.Pair
	journal.Outcome

	// runners holds the state of each node's runner when the attempt began.
	runners map[string]runnerpod.Runner
}

// attempt is one try at some or all of a round's pairs.
type attempt struct {
	*Round

	id      runnerapi.Round
	runners map[string]runnerpod.Runner
	// repeating ends when a burn-in's round is to stop before its time.
	repeating     context.Context
	stopRepeating context.CancelFunc
}

// NewRound returns work, ready to begin.
func (e *Executor) NewRound(spec *v1alpha1.DaplTestSpec, p *planner.Plan, work journal.Round) *Round {
	return e.newRound(spec, p, work, work.Pairs())
}

func (e *Executor) newRound(spec *v1alpha1.DaplTestSpec, p *planner.Plan, work journal.Round, pairs []*plan.Pair) *Round {
	r := &Round{Round: work, executor: e, spec: spec.DeepCopy(), plan: p, cancel: func() {}}
	for _, test := range p.Tests {
		r.tests = append(r.tests, parseTest(test))
	}
	for _, pair := range pairs {
		r.pairs = append(r.pairs, &pairRun{Pair: pair})
	}
	r.due = r.pairs
	return r
}

// Begin runs, in the background, all pairs or else those that [Round.Review] found lost. The number must be
// higher than any that the test has used. Past the test's deadline, it ends at once with every result NotRun.
// If ctx ends first the round never does, so that none of its results is stored.
func (r *Round) Begin(ctx context.Context, number int32, runners map[string]runnerpod.Runner) {
	ctx, cancel := context.WithCancel(ctx)
	a, pairs := &attempt{Round: r, id: runnerapi.Round{Number: int32(r.Number), Attempt: number}, runners: runners}, r.due
	r.cancel, r.due = cancel, nil
	r.ended.Store(nil)
	go func() {
		defer cancel()
		a.run(ctx, pairs)
		if ctx.Err() == nil {
			r.ended.Store(new(r.executor.Clock.Now()))
			r.executor.Ended()
		}
	}()
}

// Cancel stops the round for good.
func (r *Round) Cancel() { r.cancel() }

// Ended reports whether the latest attempt has ended.
func (r *Round) Ended() bool { return r.ended.Load() != nil }

func (a *attempt) run(ctx context.Context, pairs []*pairRun) {
	ctx, expire := context.WithCancel(ctx)
	defer expire()
	if left := a.plan.Deadline(a.spec).Sub(a.executor.Clock.Now()); left > 0 {
		defer a.executor.Clock.AfterFunc(left, expire).Stop()
	} else {
		expire()
	}
	a.repeating, a.stopRepeating = context.WithCancel(ctx)
	defer a.stopRepeating()
	for _, pair := range pairs {
		pair.runners = a.runners
	}
	var running sync.WaitGroup
	for _, linked := range groupsOf(pairs) {
		running.Go(func() { a.runGroup(ctx, linked) })
	}
	running.Wait()
	// A burn-in keeps its pace even when nothing can run, or it would use up its rounds too soon.
	a.sleepUntil(a.Until)
}

func (a *attempt) sleepUntil(t time.Time) {
	left := t.Sub(a.executor.Clock.Now())
	if left <= 0 {
		return
	}
	timer := a.executor.Clock.NewTimer(left)
	defer timer.Stop()
	select {
	case <-a.repeating.Done():
	case <-timer.C():
	}
}

func (p *pairRun) lacked(node string) bool {
	return slices.ContainsFunc(p.Skipped, func(skipped v1alpha1.NotTested) bool { return skipped.Node == node })
}

// Outcomes returns those of a round that has ended. A pod's status says more about a lost runner than the failed call did.
func (r *Round) Outcomes(runners map[string]runnerpod.Runner) []journal.Outcome {
	outcomes := make([]journal.Outcome, len(r.pairs))
	for i, pair := range r.pairs {
		for n, skipped := range pair.Skipped {
			if runner := runners[skipped.Node]; runner.Blocked {
				pair.Skipped[n] = runner.Skipped
			}
		}
		// Each port of a pair is the client in turn. Its warnings go with its first result as that.
		for _, direction := range pair.Directions() {
			first := slices.IndexFunc(pair.Results, func(result v1alpha1.Result) bool { return result.Client == direction.Client.PortRef })
			if first >= 0 {
				pair.Results[first].ClientPort.Warnings = r.plan.Warnings[direction.Client.PortRef]
			}
		}
		outcomes[i] = pair.Outcome
	}
	return outcomes
}
