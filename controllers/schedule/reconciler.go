// Package schedule creates the DaplTests of DaplTestSchedules and prunes their history.
package schedule

import (
	"context"
	"errors"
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
	ctrlevent "sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/reconciling"
)

// longestSleep bounds how late a step of the wall clock can make a test.
const longestSleep = 10 * time.Minute

// Setup adds the reconciler to mgr, and the schedules' metrics to controller-runtime's registry.
func Setup(ctx context.Context, mgr manager.Manager, operatorNamespace string) error {
	// Asking now starts the informer on a replica that does not lead, too, so that it has the metrics.
	if _, err := mgr.GetCache().GetInformer(ctx, &v1alpha1.DaplTestSchedule{}); err != nil {
		return fmt.Errorf("watch DaplTestSchedules: %w", err)
	}
	return errors.Join(metrics.Registry.Register(collector{mgr.GetCache()}), addReconciler(mgr, operatorNamespace, time.Now))
}

type reconciler struct {
	client client.Client
	// live does all reading. From a stale cache, a test that has run and been pruned would seem due again.
	live   client.Reader
	events events.EventRecorder
	now    func() time.Time

	operatorNamespace string
}

func addReconciler(mgr manager.Manager, operatorNamespace string, now func() time.Time) error {
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.DaplTestSchedule{}).
		Owns(&v1alpha1.DaplTest{}, builder.WithPredicates(predicate.Funcs{UpdateFunc: hasEnded})).
		WithOptions(reconciling.Options(4, time.Minute)).
		Complete(&reconciler{mgr.GetClient(), mgr.GetAPIReader(), mgr.GetEventRecorder(v1alpha1.Group + "/schedule"), now, operatorNamespace})
}

func hasEnded(update ctrlevent.UpdateEvent) bool {
	test, ok := update.ObjectNew.(*v1alpha1.DaplTest)
	return ok && test.Status.Phase.Finished()
}

// Reconcile creates the test that is due, if any, and takes note of those that have ended.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	now := r.now() // first, so that a test follows every edit made before it was due
	schedule := &v1alpha1.DaplTestSchedule{}
	switch err := r.live.Get(ctx, req.NamespacedName, schedule); {
	case apierrors.IsNotFound(err) || schedule.DeletionTimestamp != nil:
		return reconcile.Result{}, nil // the garbage collector removes its tests
	case err != nil:
		return reconcile.Result{}, fmt.Errorf("get schedule: %w", err)
	}
	tests, err := r.ownedTests(ctx, schedule)
	if err != nil {
		return reconcile.Result{}, err
	}

	d := decide(schedule, tests, now)
	startErr := r.start(ctx, schedule, &d)
	if err := r.writeStatus(ctx, schedule, d.status); err != nil {
		return reconcile.Result{}, errors.Join(startErr, err)
	}
	for _, e := range d.events {
		e.record(r.events, schedule)
	}
	// Only now, as the status must hold what a test tells before the test goes.
	if err := errors.Join(startErr, r.deleteTests(ctx, d.prune)); err != nil || d.next.IsZero() {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: min(max(d.next.Sub(r.now()), time.Millisecond), longestSleep)}, nil
}

func (r *reconciler) ownedTests(ctx context.Context, schedule *v1alpha1.DaplTestSchedule) ([]*v1alpha1.DaplTest, error) {
	var list v1alpha1.DaplTestList
	if err := r.live.List(ctx, &list, client.InNamespace(schedule.Namespace), client.MatchingLabels{v1alpha1.LabelSchedule: schedule.Name}); err != nil {
		return nil, fmt.Errorf("list tests: %w", err)
	}
	var tests []*v1alpha1.DaplTest
	for i := range list.Items {
		if test := &list.Items[i]; metav1.IsControlledBy(test, schedule) && test.DeletionTimestamp == nil {
			tests = append(tests, test)
		}
	}
	return tests, nil
}

// start carries out d.replace and d.start, and adds what came of them to d's status and events.
func (r *reconciler) start(ctx context.Context, schedule *v1alpha1.DaplTestSchedule, d *decision) error {
	if d.start == nil {
		return nil
	}
	if err := r.deleteTests(ctx, d.replace); err != nil {
		return err
	}
	for _, test := range d.replace {
		d.status.Active = slices.DeleteFunc(d.status.Active, func(active corev1.ObjectReference) bool { return active.UID == test.UID })
		d.status.LastFailureTime = new(metav1.NewTime(r.now()))
		d.events = append(d.events, warning(reasonReplaced, test, "%s had not ended when the next test was due, and is deleted", test.Name))
	}
	// A schedule from release 0.1.0 does not record its author's rights, and admission would go by the operator's.
	if d.start.Spec.RecordVerdicts == nil {
		d.start.Spec.RecordVerdicts = new(schedule.Namespace == r.operatorNamespace)
	}
	if err := r.client.Create(ctx, d.start); err != nil {
		d.events = append(d.events, warning(reasonFailedCreate, nil, "Cannot create %s, and will try again: %v", d.start.Name, err))
		return fmt.Errorf("create test %s: %w", d.start.Name, err)
	}
	due, _ := dueTime(schedule, d.start)
	d.status.LastScheduleTime, d.status.Active = &due, append(d.status.Active, reference(d.start))
	d.events = append(d.events, normal(reasonCreated, d.start, "Created %s", d.start.Name))
	return nil
}

// writeStatus patches, so that it does not fail for an edit of the spec and forget a replaced test.
func (r *reconciler) writeStatus(ctx context.Context, schedule *v1alpha1.DaplTestSchedule, status v1alpha1.DaplTestScheduleStatus) error {
	if equality.Semantic.DeepEqual(schedule.Status, status) {
		return nil
	}
	patch := client.MergeFrom(schedule.DeepCopy())
	schedule.Status = status
	if err := r.client.Status().Patch(ctx, schedule, patch); err != nil {
		return fmt.Errorf("write status: %w", err)
	}
	return nil
}

func (r *reconciler) deleteTests(ctx context.Context, tests []*v1alpha1.DaplTest) error {
	for _, test := range tests {
		if err := r.client.Delete(ctx, test, client.Preconditions{UID: &test.UID}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete test %s: %w", test.Name, err)
		}
	}
	return nil
}
