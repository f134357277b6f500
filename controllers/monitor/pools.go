package monitor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/reconciling"
	"github.com/kubedapl/kubedapl/fabric/mesh"
)

// poolWriter keeps an RDMAPool for each of the mesh's pools. It writes one when its faults change, and for its heartbeat.
type poolWriter struct {
	*monitor

	events events.EventRecorder
}

func (m *monitor) setupPools(mgr manager.Manager, recorder events.EventRecorder) error {
	return builder.ControllerManagedBy(mgr).
		Named("monitored-pools").
		For(&v1alpha1.RDMAPool{}).
		WatchesRawSource(&m.poolWrites).
		WithOptions(reconciling.Options(1, time.Minute)).
		Complete(poolWriter{m, recorder})
}

func (w poolWriter) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	err := w.awaitReady(ctx)
	if err == nil {
		err = w.write(ctx, request.Name)
	}
	// After a conflict, the watch brings the newer object.
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsAlreadyExists(err) && !apierrors.IsConflict(err) {
		return reconcile.Result{}, fmt.Errorf("write RDMAPool %s: %w", request.Name, err)
	}
	return reconcile.Result{}, nil
}

func (w poolWriter) write(ctx context.Context, name string) error {
	w.mu.Lock()
	exists, open := slices.Contains(w.mesh.Pools(), name), w.mesh.WideFaults(name)
	w.mu.Unlock()
	seen := &v1alpha1.RDMAPool{ObjectMeta: metav1.ObjectMeta{Name: name}}
	err := w.client.Get(ctx, client.ObjectKey{Name: name}, seen)
	if exists && apierrors.IsNotFound(err) {
		err = w.client.Create(ctx, seen)
	}
	if err != nil {
		return err
	}
	if !exists {
		return w.client.Delete(ctx, seen)
	}

	now := metav1.Now().Rfc3339Copy()
	faults, opened, closed := follow(seen.Status.Faults, open, now)
	if len(opened)+len(closed) == 0 && now.Sub(seen.Status.HeartbeatTime.Time).Abs() < v1alpha1.HeartbeatInterval {
		return nil
	}
	want := seen.DeepCopy()
	w.mu.Lock()
	want.Status = w.mesh.Figures(name)
	w.mu.Unlock()
	want.Status.HeartbeatTime, want.Status.Faults = now, faults
	if err := w.client.Status().Update(ctx, want); err != nil {
		return err
	}
	related := func(fault v1alpha1.Fault) *corev1.ObjectReference {
		return &corev1.ObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "RDMAPool", Name: name, FieldPath: fmt.Sprint(mesh.PlaceOf(fault.Finding))}
	}
	for _, fault := range opened {
		announceOpened(ctx, w.events, want, related(fault), name, &fault)
	}
	for _, fault := range closed {
		announceClosed(ctx, w.events, want, related(fault), &fault, true)
	}
	return nil
}

// follow returns the stored faults that are still open, and then the new ones. One whose summary has changed counts
// as new, but keeps its time. It uses up open.
func follow(stored []v1alpha1.Fault, open map[mesh.Place]*mesh.Fault, now metav1.Time) (faults, opened, closed []v1alpha1.Fault) {
	for _, fault := range stored {
		place := mesh.PlaceOf(fault.Finding)
		switch found, still := open[place]; {
		case !still:
			closed = append(closed, fault)
		case found != nil && newFault(found, now).Summary != fault.Summary:
			opened = append(opened, *newFault(found, fault.Since))
		default:
			faults = append(faults, fault)
		}
		delete(open, place)
	}
	for _, found := range open {
		if found != nil {
			opened = append(opened, *newFault(found, now))
		}
	}
	slices.SortFunc(opened, func(a, b v1alpha1.Fault) int { return cmp.Compare(a.Summary, b.Summary) })
	return append(faults, opened...), opened, closed
}
