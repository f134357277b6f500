package monitor

import (
	"context"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type requests = workqueue.TypedRateLimitingInterface[reconcile.Request]

// A queue lets the rounds ask a reconciler for writes without waiting for the API server. It is a source of the reconciler's.
type queue struct{ started atomic.Pointer[requests] }

// Start implements source.Source.
func (q *queue) Start(_ context.Context, to requests) error {
	q.started.Store(&to)
	return nil
}

// add does nothing before the reconciler has started, which then takes every object that exists.
func (q *queue) add(names ...string) {
	if to := q.started.Load(); to != nil {
		for _, name := range names {
			(*to).Add(reconcile.Request{NamespacedName: types.NamespacedName{Name: name}})
		}
	}
}
