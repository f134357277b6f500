package testrun

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// run is what this operator remembers of an unfinished test.
type run struct {
	uid types.UID
	// record is nil while the test is queued.
	record *record
	// round is the round that is running or not yet stored, if any.
	round *activeRound
	// requests holds, by node, the runner pods that were asked for but have not been seen.
	requests map[string]request
	// pods holds, by node, the runner pods that have been seen.
	pods map[string]podHistory
	// ending is nil until the last round is stored.
	ending *ending
}

// recall returns test's run, reading its record if this operator has not met it before.
func (r *reconciler) recall(ctx context.Context, test *v1alpha1.DaplTest) (*run, error) {
	key := client.ObjectKeyFromObject(test)
	if known := r.runs[key]; known != nil && known.uid == test.UID {
		return known, nil
	}
	r.forget(key)
	record, err := r.readRecord(ctx, test)
	if err != nil {
		return nil, err
	}
	r.runs[key] = &run{uid: test.UID, record: record, requests: map[string]request{}, pods: map[string]podHistory{}}
	return r.runs[key], nil
}

func (r *reconciler) forget(key types.NamespacedName) {
	if known := r.runs[key]; known != nil && known.round != nil {
		known.round.cancel()
	}
	delete(r.runs, key)
}
