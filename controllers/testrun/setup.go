package testrun

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/admission"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
	"github.com/kubedapl/kubedapl/controllers/internal/nodeverdict"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
	"github.com/kubedapl/kubedapl/controllers/internal/reconciling"
	"github.com/kubedapl/kubedapl/controllers/internal/runnerpod"
	"github.com/kubedapl/kubedapl/controllers/quarantine"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const (
	// workers is how many tests are reconciled at once. Rounds run in the background, and take none.
	workers = 8
	// podEventDelay lets one reconcile, which looks at all of a test's runners, answer the events of many.
	podEventDelay = 100 * time.Millisecond
)

// RunnerPorts is the length of the range that starts at [Options.Port].
const RunnerPorts = planner.RunnerPorts

// RunnerDefaults holds the chart's runner values.
type RunnerDefaults = runnerpod.Defaults

// ParseRunnerDefaults reads them from JSON or YAML.
func ParseRunnerDefaults(text string) (RunnerDefaults, error) { return runnerpod.ParseDefaults(text) }

// Options configures the reconciler.
type Options struct {
	// Identity is the key that runners trust. All replicas must share it.
	Identity runnerapi.Identity
	// DefaultPool is the pool of tests that name none, or empty for the one that pods get.
	DefaultPool string
	// Image and PullPolicy are those of runners.
	Image      string
	PullPolicy corev1.PullPolicy
	// Runner holds the settings that every test's runners start from.
	Runner RunnerDefaults
	// AssignedUIDs says that the platform gives each pod its user, and refuses a pod that names one.
	AssignedUIDs bool
	// PreemptAfter is how long an administrator's test waits for a tenant's to end by itself.
	PreemptAfter time.Duration
	// Port is the first of the RunnerPorts TCP ports on which runners take calls.
	Port uint16
	// BlockedTimeout is how long an obstacle, such as a failing image pull, may last before a test goes on without the node.
	BlockedTimeout time.Duration
	// Namespace is the operator's own. Only tests there quarantine and release ports, as a tenant could forge results.
	Namespace string
	// Quarantine is how they do so.
	Quarantine *quarantine.Updater
	// Clock is the real one if it is nil.
	Clock clock.WithDelayedExecution
}

type requestQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Setup adds the reconciler to mgr, whose cache must hold the pods labelled v1alpha1.RoleRunner.
func Setup(ctx context.Context, mgr manager.Manager, opts Options) error {
	r, err := newReconciler(ctx, mgr, opts)
	if err != nil {
		return err
	}
	if err := mgr.Add(nodeMetrics{mgr.GetClient()}); err != nil {
		return fmt.Errorf("add the metrics of nodes: %w", err)
	}
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.DaplTest{}).
		Watches(&corev1.Pod{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, q requestQueue) { enqueueOwner(e.Object, q) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q requestQueue) { enqueueOwner(e.ObjectNew, q) },
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, q requestQueue) { enqueueOwner(e.Object, q) },
		}).
		WatchesRawSource(source.Func(func(ctx context.Context, q requestQueue) error {
			r.leading = ctx
			r.queue.Wake = func(test types.NamespacedName) { q.Add(reconcile.Request{NamespacedName: test}) }
			return nil
		})).
		WithOptions(reconciling.Options(workers, 2*time.Minute)).
		Complete(r)
}

func newReconciler(ctx context.Context, mgr manager.Manager, opts Options) (*reconciler, error) {
	cached, live := mgr.GetClient(), mgr.GetAPIReader()
	pods, err := runnerpod.NewManager(ctx, cached, live, mgr.GetFieldIndexer(), runnerpod.Config{
		Operator: opts.Identity.Public(), Image: opts.Image, PullPolicy: opts.PullPolicy, Defaults: opts.Runner,
		AssignedUIDs: opts.AssignedUIDs, Port: opts.Port, BlockedTimeout: opts.BlockedTimeout,
	})
	if err != nil {
		return nil, err
	}
	dialer, err := runnerapi.NewDialer(opts.Identity)
	if err != nil {
		return nil, fmt.Errorf("prepare to call runners: %w", err)
	}
	journals := journal.Store{Writer: cached, Live: live}
	return &reconciler{
		client:         cached,
		events:         mgr.GetEventRecorder(v1alpha1.Group + "/dapltest"),
		clock:          cmp.Or[clock.WithDelayedExecution](opts.Clock, clock.RealClock{}),
		namespace:      opts.Namespace,
		blockedTimeout: opts.BlockedTimeout,
		queue: &admission.Queue{
			Cache: cached, PluginTimeout: opts.BlockedTimeout, Namespace: opts.Namespace, PreemptAfter: opts.PreemptAfter, StoredPlan: journals.FirstPlan,
			Settings: planner.Settings{DefaultPool: opts.DefaultPool, Tolerations: opts.Runner.Tolerations},
		},
		journals:   journals,
		pods:       pods,
		dialer:     dialer,
		quarantine: opts.Quarantine,
		verdicts:   nodeverdict.Recorder{Client: cached, Live: live},
		tests:      map[types.NamespacedName]*activeTest{},
	}, nil
}

func enqueueOwner(pod client.Object, q requestQueue) {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "DaplTest" {
		q.AddAfter(reconcile.Request{NamespacedName: types.NamespacedName{Namespace: pod.GetNamespace(), Name: owner.Name}}, podEventDelay)
	}
}
