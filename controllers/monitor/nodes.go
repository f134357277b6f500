package monitor

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/owned"
	"github.com/kubedapl/kubedapl/controllers/internal/porthistory"
	"github.com/kubedapl/kubedapl/controllers/internal/reconciling"
	"github.com/kubedapl/kubedapl/fabric/mesh"
	"github.com/kubedapl/kubedapl/report"
)

// nodeWriter keeps status.monitor of each RDMANode equal to what the mesh knows.
type nodeWriter struct {
	*monitor

	events events.EventRecorder
}

func (m *monitor) setupNodes(mgr manager.Manager, recorder events.EventRecorder) error {
	return builder.ControllerManagedBy(mgr).
		Named("monitored-nodes").
		For(&v1alpha1.RDMANode{}).
		WatchesRawSource(&m.nodeWrites).
		WithOptions(reconciling.Options(owned.ParallelWrites, time.Minute)).
		Complete(nodeWriter{m, recorder})
}

func (w nodeWriter) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if err := w.awaitReady(ctx); err != nil {
		return reconcile.Result{}, err
	}
	var seen v1alpha1.RDMANode
	if err := w.client.Get(ctx, request.NamespacedName, &seen, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	w.mu.Lock()
	ports := slices.Collect(w.mesh.Ports(seen.Name))
	w.mu.Unlock()
	now := metav1.Now().Rfc3339Copy()
	entries := w.entries(&seen.Status, ports, now)
	if equality.Semantic.DeepEqual(entries, seen.Status.Monitor) {
		return reconcile.Result{}, nil
	}

	want := seen.DeepCopy()
	want.Status.Monitor = entries
	recordHistory(&want.Status, now)
	err := w.client.Status().Patch(ctx, want, client.MergeFromWithOptions(&seen, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) { // the watch brings the newer object
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, fmt.Errorf("write what the monitor has found of node %s: %w", seen.Name, err)
	}
	for _, port := range want.Status.Ports {
		w.announce(ctx, want, port, seen.Status.Monitored(port).Fault, want.Status.Monitored(port))
	}
	return reconcile.Result{}, nil
}

// entries keeps what is stored of a port for as long as the mesh has nothing newer.
func (w nodeWriter) entries(stored *v1alpha1.RDMANodeStatus, ports []mesh.PortStatus, now metav1.Time) []v1alpha1.MonitoredPort {
	var entries []v1alpha1.MonitoredPort
	for _, listed := range stored.Ports {
		entry := stored.Monitored(listed)
		if i := slices.IndexFunc(ports, func(port mesh.PortStatus) bool { return port.Port.Slot == listed.Slot }); i >= 0 {
			entry = updated(entry, ports[i], now)
		}
		if w.Enabled && listed.OnFabric() && entry.State != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

func updated(stored v1alpha1.MonitoredPort, port mesh.PortStatus, now metav1.Time) v1alpha1.MonitoredPort {
	entry := v1alpha1.MonitoredPort{Slot: port.Port.Slot, State: port.State, Message: report.MonitorMessage(port)}
	switch {
	case port.State == stored.State && entry.Message == "":
		return stored
	case port.Fault != nil:
		entry.Fault = newFault(port.Fault, now)
	case port.State == v1alpha1.MonitorFaulty: // restored, and since removed with the RDMANode or by hand
		entry.Fault = &v1alpha1.Fault{Since: now, Finding: v1alpha1.Finding{
			Kind: v1alpha1.FindingPortFault, Summary: "The monitor has found a fault", Advice: "Run a test on the node.",
		}}
	}
	return entry
}

func recordHistory(status *v1alpha1.RDMANodeStatus, now metav1.Time) {
	for _, port := range status.Ports {
		porthistory.Edit(status, port.Slot, func(history *porthistory.History) {
			if fault := status.Monitored(port).Fault; fault != nil {
				history.Open(v1alpha1.PastFault{Start: fault.Since, Summary: fault.Summary})
			} else {
				history.Close(porthistory.Monitor, now)
			}
		})
	}
}

func (w nodeWriter) announce(ctx context.Context, node *v1alpha1.RDMANode, port v1alpha1.Port, before *v1alpha1.Fault, after v1alpha1.MonitoredPort) {
	related := &corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node.Name, FieldPath: port.Name()}
	switch {
	case before == nil && after.Fault != nil:
		announceOpened(ctx, w.events, node, related, port.Pool, after.Fault)
	case before != nil && after.Fault == nil:
		announceClosed(ctx, w.events, node, related, before, after.State == v1alpha1.MonitorHealthy || after.State == v1alpha1.MonitorAffected)
	}
}
