package nodehealth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/controllers/internal/reconciling"
	"github.com/kubedapl/kubedapl/internal/linkstate"
	"github.com/kubedapl/kubedapl/internal/portverdict"
)

const (
	// gateRecheck is how often waiting nodes are looked at.
	gateRecheck = 5 * time.Second
	// A node is tested again after firstRetry, and then after twice as long for each of its tests that is still kept.
	firstRetry  = time.Minute
	gateTestTTL = time.Hour
	// gateTestDeadline keeps one test from holding up the nodes that join after it.
	gateTestDeadline = 30 * time.Minute
	// maxSubjects bounds how many nodes one test takes, and so how many partners it loads.
	maxSubjects = 64
)

// gateTester creates the tests that gated nodes must pass, one at a time in each pool. There is one request.
type gateTester struct {
	client client.Client
	// live lists the tests, since a cache may lack the one just made.
	live      client.Reader
	namespace string
}

func setupGateTests(mgr manager.Manager, opts Options) error {
	gated := predicate.NewPredicateFuncs(func(object client.Object) bool {
		node, ok := object.(*corev1.Node)
		return ok && hasTaint(node, v1alpha1.TaintUntested)
	})
	return builder.ControllerManagedBy(mgr).
		Named("gate-tests").
		Watches(&corev1.Node{}, wholeCluster(gateRecheck), builder.WithPredicates(gated)).
		WithOptions(reconciling.Options(1, reconcileTimeout)).
		Complete(&gateTester{mgr.GetClient(), mgr.GetAPIReader(), opts.Namespace})
}

func (g *gateTester) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	now := time.Now()
	waiting, gated, err := g.waitingNodes(ctx, now)
	if !gated {
		return reconcile.Result{}, err
	}
	for pool, nodes := range waiting {
		err = errors.Join(err, g.test(ctx, pool, nodes, now))
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: gateRecheck}, nil
}

// waitingNodes returns, by pool, the gated nodes that are ready for a test, and whether any node is gated.
func (g *gateTester) waitingNodes(ctx context.Context, now time.Time) (waiting map[string][]string, gated bool, err error) {
	var nodes corev1.NodeList
	if err := g.client.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return nil, false, fmt.Errorf("list Nodes: %w", err)
	}
	waiting = map[string][]string{}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		if !hasTaint(node, v1alpha1.TaintUntested) {
			continue
		}
		gated = true
		var rdma v1alpha1.RDMANode
		if err := g.client.Get(ctx, client.ObjectKeyFromObject(node), &rdma, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
			return nil, false, fmt.Errorf("read RDMANode %s: %w", node.Name, err)
		}
		if verdicts := portverdict.Of(&rdma, now); readyForTest(node, verdicts) {
			for _, pool := range untestedPools(node, &rdma, verdicts) {
				waiting[pool] = append(waiting[pool], node.Name)
			}
		}
	}
	return waiting, gated, nil
}

// readyForTest is false for a node that is still starting. A test would fail it, and tell no more than its ports do.
func readyForTest(node *corev1.Node, verdicts []portverdict.Verdict) bool {
	_, hasPlugin := node.Status.Capacity[v1alpha1.ResourceProbe]
	return hasPlugin && !hasTaint(node, corev1.TaintNodeNotReady) && !hasTaint(node, corev1.TaintNodeUnreachable) &&
		!slices.ContainsFunc(verdicts, func(v portverdict.Verdict) bool {
			return v.Reason == portverdict.Stale || !linkstate.IsActive(v.Port.State)
		})
}

func (g *gateTester) test(ctx context.Context, pool string, waiting []string, now time.Time) error {
	// The cache spares the API server a list while a test runs, or nodes wait to try again.
	var subjects []string
	for _, from := range []client.Reader{g.client, g.live} {
		var tests v1alpha1.DaplTestList
		if err := from.List(ctx, &tests, client.InNamespace(g.namespace), client.MatchingLabels{v1alpha1.LabelGate: pool}); err != nil {
			return fmt.Errorf("list the tests of new nodes: %w", err)
		}
		if subjects = chooseSubjects(waiting, tests.Items, now); len(subjects) == 0 {
			return nil
		}
	}
	test := &v1alpha1.DaplTest{
		ObjectMeta: metav1.ObjectMeta{Namespace: g.namespace, GenerateName: "gate-" + pool + "-", Labels: map[string]string{v1alpha1.LabelGate: pool}},
		Spec: v1alpha1.DaplTestSpec{
			Pool: pool, NodeNames: subjects,
			ActiveDeadlineSeconds: int32(gateTestDeadline.Seconds()), TTLSecondsAfterFinished: new(int32(gateTestTTL.Seconds())),
		},
	}
	if err := g.client.Create(ctx, test); err != nil {
		return fmt.Errorf("create a test of the new nodes in pool %s: %w", pool, err)
	}
	log.FromContext(ctx).Info("Testing new nodes", "test", test.Name, "nodes", subjects)
	return nil
}

// chooseSubjects takes those with the fewest tests, unless one is still running. It takes only half of the waiting
// nodes, since the others are idle partners, and in a new cluster the only ones. A partner that passes needs no test of its own.
func chooseSubjects(waiting []string, tests []v1alpha1.DaplTest, now time.Time) []string {
	tries, ended := map[string]int{}, map[string]time.Time{}
	for i := range tests {
		status := &tests[i].Status
		if status.CompletionTime == nil {
			return nil
		}
		for _, node := range tests[i].Spec.NodeNames {
			if tries[node]++; status.CompletionTime.After(ended[node]) {
				ended[node] = status.CompletionTime.Time
			}
		}
	}
	due := slices.DeleteFunc(slices.Clone(waiting), func(node string) bool {
		return tries[node] > 0 && now.Sub(ended[node]) < firstRetry<<min(tries[node]-1, 10)
	})
	slices.SortFunc(due, func(a, b string) int { return cmp.Or(cmp.Compare(tries[a], tries[b]), cmp.Compare(a, b)) })
	return bounded.List(due, min((len(waiting)+1)/2, maxSubjects))
}
