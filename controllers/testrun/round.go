package testrun

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// activeRound is a round that runs in the background, or has ended and is not yet stored.
type activeRound struct {
	parts []part
	// pairs holds each part's pairs. They belong to the background work until it has ended.
	pairs  [][]*pairRun
	cancel context.CancelFunc
	// ended is when the latest attempt ended, or nil while it runs.
	ended atomic.Pointer[time.Time]
	// reports is nil until storing begins. From then on no pair runs again.
	reports []*v1alpha1.DaplTestReport
}

// pairRun is the latest attempt at one pair.
type pairRun struct {
	pair    plan.Pair
	outcome pairOutcome
	// runners holds the state of each end's runner when the attempt began, by node.
	runners map[string]runner
}

func newRound(parts []part) *activeRound {
	round := &activeRound{parts: parts, pairs: make([][]*pairRun, len(parts))}
	for i, part := range parts {
		for _, pair := range part.pairs {
			round.pairs[i] = append(round.pairs[i], &pairRun{pair: pair})
		}
	}
	return round
}

func (round *activeRound) hasEnded() bool { return round.ended.Load() != nil }

// begin runs some or all of round's pairs at once, and wakes the reconciler when they have ended.
// A round that is cancelled never ends, so none of its results is stored.
func (r *reconciler) begin(test *v1alpha1.DaplTest, p *testPlan, round *activeRound, pairs []*pairRun, runners map[string]runner) {
	ctx, cancel := context.WithCancel(r.leading)
	round.cancel = cancel
	round.ended.Store(nil)
	first := round.parts[0]
	key := runnerapi.Key{Test: string(test.UID), Round: int32(first.round), Attempt: test.Status.Attempts}
	d := &driver{
		spec: test.Spec, plan: p, key: key, retest: first.retest, until: first.until,
		runners: runners, identity: r.opts.Identity, links: map[string]*link{},
	}
	deadline, request := p.deadline(test), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(test)}
	go func() {
		defer cancel()
		bounded, stop := context.WithDeadline(ctx, deadline)
		defer stop()
		d.runPairs(bounded, pairs)
		if ctx.Err() == nil {
			round.ended.Store(new(time.Now()))
			r.wake(request)
		}
	}()
}

func (d *driver) runPairs(ctx context.Context, pairs []*pairRun) {
	defer d.closeLinks()
	var running sync.WaitGroup
	for _, run := range pairs {
		run.runners = d.runners
		running.Go(func() { run.outcome = d.runPair(ctx, run.pair) })
	}
	running.Wait()
	// A burn-in keeps its pace even when nothing can run, or it would use up its rounds too soon.
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(d.until)):
	}
}

// crashNotice is how long a kubelet gets to show that a runner which stopped answering has ended.
func (r *reconciler) crashNotice(rec *record) time.Duration {
	if len(rec.skippedNodes) > 0 {
		return 0 // the test can no longer pass, and a firewall would cost this wait in every round
	}
	return min(r.opts.Patience, 10*time.Second)
}

// lostPairs returns the pairs of an ended round that did not pass and have had a runner replaced since.
// It returns none, and waiting, while more replacements may come. A runner that stopped answering has
// until notice after the round to show as ended.
func (round *activeRound) lostPairs(runners map[string]runner, now time.Time, notice time.Duration) (lost []*pairRun, waiting bool) {
	if round.reports != nil {
		return nil, false
	}
	noticed := now.After(round.ended.Load().Add(notice))
	for _, run := range slices.Concat(round.pairs...) {
		if run.outcome.passed() {
			continue
		}
		replaced, ready := false, true
		for _, node := range []string{run.pair.A.Node, run.pair.B.Node} {
			switch then, current := run.runners[node], runners[node]; {
			case !current.ready():
				ready = false
				waiting = waiting || then.ready() && now.Before(current.waitUntil)
			case current.pod != then.pod:
				replaced = true
			case run.lacked(node) && !noticed:
				waiting = true
			}
		}
		if replaced && ready {
			lost = append(lost, run)
		}
	}
	if waiting {
		return nil, true
	}
	return lost, false
}

func (run *pairRun) lacked(node string) bool {
	return slices.ContainsFunc(run.outcome.skippedNodes, func(skipped v1alpha1.NotTested) bool { return skipped.Node == node })
}

// makeReports returns a report for each part. A pod's status says more about a lost runner than the failed call did.
func (round *activeRound) makeReports(runners map[string]runner) []*v1alpha1.DaplTestReport {
	reports := make([]*v1alpha1.DaplTestReport, len(round.parts))
	for i, part := range round.parts {
		report := &v1alpha1.DaplTestReport{Round: int32(part.round)}
		for _, run := range round.pairs[i] {
			report.Results = append(report.Results, run.outcome.results...)
			for _, skipped := range run.outcome.skippedNodes {
				if state := runners[skipped.Node]; state.troubled {
					skipped = state.skipped
				}
				report.NotTested = append(report.NotTested, skipped)
			}
		}
		slices.SortStableFunc(report.NotTested, byNode)
		report.NotTested = slices.CompactFunc(report.NotTested, func(a, b v1alpha1.NotTested) bool { return a.Node == b.Node })
		reports[i] = report
	}
	return reports
}
