// Package reconciling holds the settings that all reconcilers share.
package reconciling

import (
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Options gives each reconciliation a deadline, and caps the back-off after errors. The usual one grows to
// 16 minutes, for which a pod would wait, or a fault go unwritten, after an outage has ended.
func Options(workers int, timeout time.Duration) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   timeout,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 5*time.Second),
	}
}
