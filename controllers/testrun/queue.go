package testrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

// claim is another unfinished test's hold on nodes.
type claim struct {
	test  string
	nodes []string
}

// admit starts a queued test by storing its plan, or says in its status why not.
func (r *reconciler) admit(ctx context.Context, test *v1alpha1.DaplTest, run *run) (reconcile.Result, error) {
	now := time.Now().Truncate(time.Second) // as status.startTime will hold it
	c, err := r.observeCluster(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	claims, err := r.claimsBefore(ctx, test, c)
	if err != nil {
		return reconcile.Result{}, err
	}
	encoded, status := decideAdmission(test, c, claims, now, r.opts.Patience)
	if encoded != nil {
		if err = r.savePlan(ctx, test, run, planSuffix, encoded); err == nil {
			return r.advance(ctx, test, run)
		}
		status = queued(test, "Waiting to "+err.Error())
		// A test that stayed queued would keep later ones from its nodes, and its deadline has yet to begin.
		if apierrors.IsForbidden(err) && now.After(test.CreationTimestamp.Add(r.opts.Patience)) {
			status = abandoned(test, reasonRefused, "the namespace must allow the test's reports: "+err.Error(), now)
		}
	}
	if err := r.writeStatus(ctx, test, status); err != nil && !apierrors.IsConflict(err) {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: pollInterval}, nil
}

func (r *reconciler) savePlan(ctx context.Context, test *v1alpha1.DaplTest, run *run, suffix string, encoded []byte) error {
	stored, err := r.store(ctx, &v1alpha1.DaplTestReport{ObjectMeta: ownedMeta(test, suffix), Plan: encoded})
	if err == nil {
		run.record, err = loadRecord(stored)
	}
	if err != nil {
		r.forget(client.ObjectKeyFromObject(test)) // the write may have happened all the same
	}
	return err
}

// decideAdmission returns the encoded plan of a test that may start, or else its status.
func decideAdmission(
	test *v1alpha1.DaplTest, c cluster, claims []claim, now time.Time, patience time.Duration,
) ([]byte, v1alpha1.DaplTestStatus) {
	var rounds []plan.Round
	p, err := c.buildPlan(&test.Spec, now)
	if err == nil {
		rounds, err = p.rounds()
	}
	if err != nil {
		return nil, abandoned(test, reasonRefused, err.Error(), now)
	}
	// A test applied together with the chart comes before the device plugins' first reports.
	early := now.Before(test.CreationTimestamp.Add(patience))
	if len(p.Ports) == 0 {
		if early {
			return nil, withSkipped(queued(test, "Waiting because "+whyEmpty(p)), p)
		}
		return nil, withSkipped(abandoned(test, reasonNothingToRun, whyEmpty(p), now), p)
	}
	if node := c.yetToReport(p); node != "" && early && now.Before(c.lastJoined.Add(patience)) {
		return nil, withSkipped(queued(test, "Waiting because device plugins are starting, and that of "+node+" has not reported"), p)
	}
	nodes := nodesOf(portsOf(rounds))
	for _, other := range claims {
		for _, node := range other.nodes {
			if _, shared := slices.BinarySearch(nodes, node); shared {
				return nil, withSkipped(queued(test, fmt.Sprintf("Waiting for test %s, which comes first on node %s", other.test, node)), p)
			}
		}
	}
	encoded, err := p.encode()
	if err != nil {
		return nil, abandoned(test, reasonRefused, err.Error(), now)
	}
	return encoded, test.Status
}

// yetToReport names a node that p leaves out only because its device plugin has not reported, if there is one.
func (c cluster) yetToReport(p *testPlan) string {
	nodes := slices.Clone(p.portless)
	for _, skipped := range p.Missed {
		if skipped.Reason == v1alpha1.NotTestedNoPorts {
			nodes = append(nodes, skipped.Node)
		}
	}
	for _, node := range nodes {
		if len(c.status(node).Ports) == 0 {
			return node
		}
	}
	return ""
}

func whyEmpty(p *testPlan) string {
	switch {
	case len(p.Missed)+len(p.Excused)+len(p.portless) == 0:
		return "no node matches nodeSelector"
	case p.Pool == "":
		return "no node has an ib, roce or iwarp port; name a pool, or use pool soft to test without adapters"
	case len(p.Missed)+len(p.Excused) == 0:
		return "no node has a port in pool " + p.Pool + "; kubectl get rdmanodes lists the pools"
	}
	return "no chosen node can run a test on pool " + p.Pool + "; notTested says why"
}

func (r *reconciler) observeCluster(ctx context.Context) (cluster, error) {
	var nodes corev1.NodeList
	var rdmaNodes v1alpha1.RDMANodeList
	err := errors.Join(r.client.List(ctx, &nodes, client.UnsafeDisableDeepCopy), r.client.List(ctx, &rdmaNodes, client.UnsafeDisableDeepCopy))
	if err != nil {
		return cluster{}, fmt.Errorf("list nodes: %w", err)
	}
	slices.SortFunc(nodes.Items, func(a, b corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	c := cluster{nodes: nodes.Items, rdma: map[string]*v1alpha1.RDMANodeStatus{}, defaultPool: r.opts.DefaultPool, tolerations: r.opts.Runner.Tolerations}
	for i := range rdmaNodes.Items {
		node := &rdmaNodes.Items[i]
		c.rdma[node.Name] = &node.Status
		if node.CreationTimestamp.After(c.lastJoined) {
			c.lastJoined = node.CreationTimestamp.Time
		}
	}
	return c, nil
}

// claimsBefore returns the claims of the tests that have started, and of those queued before test.
func (r *reconciler) claimsBefore(ctx context.Context, test *v1alpha1.DaplTest, c cluster) ([]claim, error) {
	var tests v1alpha1.DaplTestList
	if err := r.client.List(ctx, &tests, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list tests: %w", err)
	}
	others := slices.DeleteFunc(tests.Items, func(other v1alpha1.DaplTest) bool {
		return other.UID == test.UID || other.Status.Phase.Finished() || other.DeletionTimestamp != nil
	})
	slices.SortFunc(others, func(a, b v1alpha1.DaplTest) int { return queueOrder(&a, &b) })
	var claims []claim
	for i := range others {
		other := &others[i]
		name := client.ObjectKeyFromObject(other).String()
		// Its cached phase may be stale, but its record is not.
		switch run, err := r.recall(ctx, other); {
		case errors.Is(err, errBrokenRecord):
		case err != nil:
			return nil, err
		case run.record != nil:
			claims = append(claims, claim{name, run.record.nodes})
		case queueOrder(other, test) < 0:
			if p, err := c.buildPlan(&other.Spec, time.Time{}); err == nil {
				claims = append(claims, claim{name, p.nodes()})
			}
		}
	}
	return claims, nil
}

func queueOrder(a, b *v1alpha1.DaplTest) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
