package poddatconf

import (
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// standbyDelay lets the leader write first, so that the other replicas find nothing to do while it lives.
const standbyDelay = 3 * time.Second

// standby holds a replica back until it is elected.
type standby struct{ elected <-chan struct{} }

func (s standby) leads() bool {
	select {
	case <-s.elected:
		return true
	default:
		return false
	}
}

func (s standby) newQueue(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) queue {
	return standbyQueue{workqueue.NewTypedRateLimitingQueueWithConfig(limiter, workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Name: name}), s}
}

type standbyQueue struct {
	queue
	standby
}

func (q standbyQueue) Add(pod reconcile.Request) {
	if q.leads() {
		q.queue.Add(pod)
	} else {
		q.AddAfter(pod, standbyDelay)
	}
}
