package testrun

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/executor"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
	"github.com/kubedapl/kubedapl/controllers/internal/runnerpod"
)

// activeTest is what this operator remembers of an unfinished test.
type activeTest struct {
	uid types.UID
	// firstRefusal is when the API server first refused the plan.
	firstRefusal time.Time
	// journal is nil while the test is queued.
	journal  *journal.Journal
	runners  *runnerpod.Set
	executor *executor.Executor
	// round is the one that is running or has yet to be recorded, if any.
	round *executor.Round
	// ending is nil until the last round is stored.
	ending *ending
}

// load returns what is known of test, and reads its journal if this operator has not met it before.
func (r *reconciler) load(ctx context.Context, test *v1alpha1.DaplTest) (*activeTest, error) {
	key := client.ObjectKeyFromObject(test)
	r.mu.Lock()
	known := r.tests[key]
	r.mu.Unlock()
	if known != nil && known.uid == test.UID {
		return known, nil
	}
	r.forget(key)
	j, err := r.journals.Open(ctx, test)
	if err != nil {
		return nil, err
	}
	if j != nil {
		r.queue.Hold(test, j.Plan())
	}
	active := &activeTest{uid: test.UID, journal: j, runners: r.pods.NewSet()}
	active.executor = &executor.Executor{Dialer: r.dialer, Verify: active.runners.Verify, Clock: r.clock, Ended: func() { r.queue.Wake(key) }}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tests[key] = active
	return active, nil
}

// forget stops a test's round, if it has one.
func (r *reconciler) forget(key types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.tests[key]; known != nil && known.round != nil {
		known.round.Cancel()
	}
	delete(r.tests, key)
}
