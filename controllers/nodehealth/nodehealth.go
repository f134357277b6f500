// Package nodehealth acts on the ports' verdicts. It keeps the Node condition RDMAHealthy, has faulty ports
// withheld and their nodes tainted, and keeps new nodes tainted until they have passed a test.
package nodehealth

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/quarantine"
)

// Options configures the reconcilers.
type Options struct {
	Quarantine *quarantine.Updater
	// Taint has the nodes with a confirmed fault tainted.
	Taint bool
	// GateSince is the time from which new nodes must pass a test, or zero if none must.
	GateSince time.Time
	// Namespace is the operator's, where those tests run.
	Namespace string
}

// Setup adds the reconcilers to mgr.
func Setup(mgr manager.Manager, opts Options) error {
	events := mgr.GetEventRecorder(v1alpha1.Group + "/node-health")
	err := errors.Join(setupNodes(mgr, opts, events), setupActions(mgr, opts, events))
	if !opts.GateSince.IsZero() {
		err = errors.Join(err, setupGateTests(mgr, opts))
	}
	return err
}

type requests = workqueue.TypedRateLimitingInterface[reconcile.Request]

const reconcileTimeout = 2 * time.Minute

// wholeCluster is the handler of a reconciler that has one request, and makes it a moment after any event.
// Changes that come together, as when a switch fails, are then seen together.
func wholeCluster(delay time.Duration) handler.EventHandler {
	later := func(q requests) { q.AddAfter(reconcile.Request{}, delay) }
	return handler.Funcs{
		CreateFunc: func(_ context.Context, _ event.TypedCreateEvent[client.Object], q requests) { later(q) },
		UpdateFunc: func(_ context.Context, _ event.TypedUpdateEvent[client.Object], q requests) { later(q) },
		DeleteFunc: func(_ context.Context, _ event.TypedDeleteEvent[client.Object], q requests) { later(q) },
	}
}
