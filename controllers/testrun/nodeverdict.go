package testrun

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/report"
)

// nodeVerdict is what a test has to record about one node.
type nodeVerdict struct {
	v1alpha1.LastTest

	// full is set for a pass that is evidence enough to clear a failure.
	full bool
	// onlyReplaces keeps it from becoming the node's first verdict in the pool, which would imply that it had ports there.
	onlyReplaces bool
}

// nodeVerdicts returns test's verdicts by node.
func nodeVerdicts(test *v1alpha1.DaplTest, rec *record, ended time.Time) map[string]nodeVerdict {
	last := func(phase v1alpha1.Phase, sentence string) v1alpha1.LastTest {
		return v1alpha1.LastTest{
			Namespace: test.Namespace, Name: test.Name, Pool: rec.plan.Pool,
			Phase: phase, Summary: clip(sentence, maxMessageBytes) + ".", Time: metav1.NewTime(ended).Rfc3339Copy(),
		}
	}
	notTested := func(skipped v1alpha1.NotTested) v1alpha1.LastTest {
		return last(v1alpha1.PhaseIncomplete, fmt.Sprintf("Not tested (%s): %s", skipped.Reason, skipped.Message))
	}
	verdicts := map[string]nodeVerdict{}
	for node, verdict := range rec.diagnose().NodeVerdicts() {
		if skipped, missed := rec.skippedNodes[node]; missed && verdict.Phase == v1alpha1.PhaseIncomplete {
			verdicts[node] = nodeVerdict{LastTest: notTested(skipped)}
			continue
		}
		verdicts[node] = nodeVerdict{LastTest: last(verdict.Phase, report.NodeSentence(verdict)), full: verdict.Full}
	}
	// A node that has lost ports must not go on showing a pass.
	for _, skipped := range rec.plan.Missed {
		lostPorts := skipped.Reason == v1alpha1.NotTestedNoPorts || skipped.Reason == v1alpha1.NotTestedMissingRail
		if lostPorts && verdicts[skipped.Node].Phase != v1alpha1.PhaseFailed {
			verdicts[skipped.Node] = nodeVerdict{LastTest: notTested(skipped), onlyReplaces: skipped.Reason == v1alpha1.NotTestedNoPorts}
		}
	}
	return verdicts
}

// apply makes v the verdict of its pool in status, unless that would clear a failure on too little evidence.
func (v nodeVerdict) apply(status *v1alpha1.RDMANodeStatus) {
	stored, known := status.Verdict(v.Pool)
	clears := v.Phase == v1alpha1.PhasePassed && v.full
	if !known && v.onlyReplaces || stored.Phase == v1alpha1.PhaseFailed && v.Phase != v1alpha1.PhaseFailed && !clears {
		return
	}
	others := slices.DeleteFunc(slices.Clone(status.Verdicts()), func(other v1alpha1.LastTest) bool { return other.Pool == v.Pool })
	// MaxFunc returns the first of equals, and v is the latest even within one second.
	status.Pools = append([]v1alpha1.LastTest{v.LastTest}, others...)
	status.LastTest = new(slices.MaxFunc(status.Pools, func(a, b v1alpha1.LastTest) int {
		return cmp.Or(cmp.Compare(severity[a.Phase], severity[b.Phase]), a.Time.Compare(b.Time.Time))
	}))
	slices.SortFunc(status.Pools, func(a, b v1alpha1.LastTest) int { return cmp.Compare(a.Pool, b.Pool) })
}

var severity = map[v1alpha1.Phase]int{v1alpha1.PhasePassed: 0, v1alpha1.PhaseIncomplete: 1, v1alpha1.PhaseFailed: 2}

// recordVerdicts writes each node's verdict to its RDMANode, if test may. After an error it can be called again.
func (r *reconciler) recordVerdicts(ctx context.Context, test *v1alpha1.DaplTest, rec *record, ended time.Time) error {
	// A test from release 0.1.0 lacks the field. Its author could create pods in the test's own namespace.
	if !ptr.Deref(test.Spec.RecordVerdicts, test.Namespace == r.opts.Namespace) {
		return nil
	}
	// The cache may lack the verdicts of the test before this one.
	var nodes v1alpha1.RDMANodeList
	if err := r.live.List(ctx, &nodes); err != nil {
		return fmt.Errorf("list RDMANodes: %w", err)
	}
	verdicts := nodeVerdicts(test, rec, ended)
	var writes errgroup.Group
	writes.SetLimit(parallelWrites)
	for i := range nodes.Items {
		if verdict, judged := verdicts[nodes.Items[i].Name]; judged {
			writes.Go(func() error { return r.recordVerdict(ctx, &nodes.Items[i], verdict) })
		}
	}
	return writes.Wait()
}

// recordVerdict reads the node again if its device plugin has written to it since it was seen.
func (r *reconciler) recordVerdict(ctx context.Context, seen *v1alpha1.RDMANode, verdict nodeVerdict) error {
	key := client.ObjectKeyFromObject(seen)
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if seen == nil {
			seen = &v1alpha1.RDMANode{}
			if err := r.live.Get(ctx, key, seen); err != nil {
				return err
			}
		}
		wanted := seen.DeepCopy()
		if verdict.apply(&wanted.Status); equality.Semantic.DeepEqual(wanted.Status, seen.Status) {
			return nil
		}
		patch := client.MergeFromWithOptions(seen, client.MergeFromWithOptimisticLock{})
		seen = nil
		return r.client.Status().Patch(ctx, wanted, patch)
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("write the verdict of RDMANode %s: %w", key.Name, err)
	}
	return nil
}
