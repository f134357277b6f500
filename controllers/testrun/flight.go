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
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// flight is a round that runs in the background. Until ended is set, parts and reports are its own.
type flight struct {
	cancel  context.CancelFunc
	ended   atomic.Bool
	parts   []part
	reports []*v1alpha1.DaplTestReport
}

// begin runs parts, and wakes the reconciler when they have ended. A round that is cancelled
// never ends, so none of its results is stored.
func (r *reconciler) begin(test *v1alpha1.DaplTest, p *testPlan, parts []part, runners map[string]runner) *flight {
	ctx, cancel := context.WithCancel(r.leading)
	f := &flight{cancel: cancel, parts: parts}
	key := runnerapi.Key{Test: string(test.UID), Round: int32(parts[0].round), Attempt: test.Status.Attempts}
	d := &driver{
		spec: test.Spec, plan: p, key: key, retest: parts[0].retest, until: parts[0].until,
		runners: runners, identity: r.opts.Identity, links: map[string]*link{},
	}
	deadline, request := p.deadline(test), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(test)}
	go func() {
		defer cancel()
		bounded, stop := context.WithDeadline(ctx, deadline)
		defer stop()
		f.reports = d.runRound(bounded, parts)
		if ctx.Err() == nil {
			f.ended.Store(true)
			r.wake(request)
		}
	}()
	return f
}

// runRound runs every pair of parts at once, and returns a report for each part.
func (d *driver) runRound(ctx context.Context, parts []part) []*v1alpha1.DaplTestReport {
	defer d.hangUp()
	outcomes := make([][]pairOutcome, len(parts))
	var pairs sync.WaitGroup
	for i, part := range parts {
		outcomes[i] = make([]pairOutcome, len(part.pairs))
		for j, pair := range part.pairs {
			pairs.Go(func() { outcomes[i][j] = d.runPair(ctx, pair) })
		}
	}
	pairs.Wait()
	// A burn-in keeps its pace even when nothing can run, or it would use up its rounds too soon.
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(d.until)):
	}

	reports := make([]*v1alpha1.DaplTestReport, len(parts))
	for i := range parts {
		report := &v1alpha1.DaplTestReport{Round: d.key.Round}
		for _, outcome := range outcomes[i] {
			report.Results = append(report.Results, outcome.results...)
			report.NotTested = append(report.NotTested, outcome.absences...)
		}
		slices.SortStableFunc(report.NotTested, byNode)
		report.NotTested = slices.CompactFunc(report.NotTested, func(a, b v1alpha1.NotTested) bool { return a.Node == b.Node })
		reports[i] = report
	}
	return reports
}
