package testrun

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/executor"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
	"github.com/kubedapl/kubedapl/controllers/internal/runnerpod"
)

// maxCrashNotice is how long a kubelet gets to show that a runner which stopped answering has ended.
const maxCrashNotice = 10 * time.Second

// advance stores the round that has ended, if any, and begins the next.
func (r *reconciler) advance(ctx context.Context, test *v1alpha1.DaplTest, active *activeTest) (recheck time.Duration, err error) {
	now, j := r.clock.Now(), active.journal
	p := j.Plan()
	runners, replaced, err := active.runners.Sync(ctx, test, p, now)
	r.announceReplaced(test, replaced)
	if err != nil {
		return 0, err
	}
	inTime := now.Before(p.Deadline(&test.Spec))
	seen := observation{journal: j, runners: runners, round: r.collect(active, runners, now, inTime)}
	if seen.storeErr = j.Save(ctx); seen.storeErr == nil && inTime {
		seen.storeErr = extend(ctx, j, now)
	}
	work, more := j.Next()
	switch {
	case errors.Is(seen.storeErr, journal.ErrBroken):
		return 0, seen.storeErr
	case j.Plan() != p: // a revision has been stored
		r.queue.Hold(test, j.Plan())
		return r.advance(ctx, test, active)
	case !more && seen.storeErr == nil:
		return 0, r.conclude(ctx, test, active)
	}

	next := decide(test, seen, now)
	if done, _ := j.Results(); next.begin && test.Status.Attempts == 0 && done == 0 && inTime {
		if revised := p.WithoutPartners(absent(runners)); revised != nil && j.Revise(revised) == nil {
			return r.advance(ctx, test, active)
		}
	}
	// The write fails if the test was read from a stale cache, so no attempt number is used twice.
	if err := r.writeStatus(ctx, test, next.status); err != nil {
		return 0, err
	}
	if next.begin {
		if active.round == nil {
			active.round = active.executor.NewRound(&test.Spec, p, work)
		}
		log.FromContext(ctx).Info("Round started", "round", work.Number, "of", work.Of, "retest", work.Retest, "attempt", test.Status.Attempts)
		active.round.Begin(r.leading, test.Status.Attempts, runners)
	}
	return next.recheck, seen.storeErr
}

// collect returns the state of the test's round, and hands it to the journal if it is complete.
func (r *reconciler) collect(active *activeTest, runners map[string]runnerpod.Runner, now time.Time, inTime bool) roundState {
	round := active.round
	if round == nil {
		return roundDue
	}
	if !round.Ended() {
		return roundRunning
	}
	notice := min(r.blockedTimeout, maxCrashNotice)
	if len(active.journal.Skipped()) > 0 {
		notice = 0 // the test can no longer pass, and a firewall would cost this wait in every round
	}
	if inTime {
		switch round.Review(runners, now, notice) {
		case executor.AwaitRunners:
			return roundAwaitsRunners
		case executor.RunAgain:
			return roundDue
		}
	}
	active.journal.Record(round.Round, round.Outcomes(runners))
	active.round = nil
	return roundDue
}

// extend stores what follows once every round has its results: another pass, a retest, or nothing.
func extend(ctx context.Context, j *journal.Journal, now time.Time) (err error) {
	if _, more := j.Next(); more {
		return nil
	}
	if p := j.Plan(); j.MayRepeat() && now.Before(p.Start.Add(p.Duration)) {
		err = j.Repeat()
	} else if pairs, number := j.Diagnosis().Retest(j.Present()); len(pairs) > 0 {
		err = j.Retest(number, pairs)
	}
	return errors.Join(err, j.Save(ctx))
}

// absent says, by node, why runners are not ready.
func absent(runners map[string]runnerpod.Runner) map[string]v1alpha1.NotTested {
	nodes := map[string]v1alpha1.NotTested{}
	for node, runner := range runners {
		if !runner.Ready() {
			nodes[node] = runner.Skipped
		}
	}
	return nodes
}
