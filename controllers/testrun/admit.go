package testrun

import (
	"cmp"
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/admission"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
)

// admit starts a queued test by storing its plan, or says in its status why not.
func (r *reconciler) admit(ctx context.Context, test *v1alpha1.DaplTest, active *activeTest) (recheck time.Duration, err error) {
	now := r.clock.Now()
	decision, err := r.queue.Admit(ctx, test, now)
	if err != nil {
		return 0, err
	}
	switch decision.Action {
	case admission.Wait:
		return decision.Recheck, r.writeStatus(ctx, test, withSkipped(queued(test, "Waiting "+decision.Why), decision.Plan))
	case admission.Refuse:
		return 0, r.writeStatus(ctx, test, abandoned(test, reasonRefused, decision.Why, now))
	case admission.NothingToRun:
		return 0, r.writeStatus(ctx, test, withSkipped(abandoned(test, reasonNothingToRun, decision.Why, now), decision.Plan))
	}

	if active.journal, err = r.journals.Start(ctx, test, decision.Plan); err == nil {
		r.queue.Hold(test, active.journal.Plan()) // the last leader's plan may have got there first
		return r.advance(ctx, test, active)
	}
	if errors.Is(err, journal.ErrTooLarge) {
		return 0, r.writeStatus(ctx, test, abandoned(test, reasonRefused, err.Error(), now))
	}
	if stored, openErr := r.journals.Open(ctx, test); stored != nil || openErr != nil {
		r.forget(client.ObjectKeyFromObject(test)) // the write has, or may have, happened all the same
		return pollInterval, openErr
	}
	// A test that stayed queued would keep later ones from its nodes, and its deadline has yet to begin.
	if active.firstRefusal = cmp.Or(active.firstRefusal, now); now.Sub(active.firstRefusal) >= r.blockedTimeout {
		return 0, r.writeStatus(ctx, test, abandoned(test, reasonRefused, "the namespace must allow the test's reports: "+err.Error(), now))
	}
	return pollInterval, r.writeStatus(ctx, test, queued(test, "Waiting to "+err.Error()))
}
