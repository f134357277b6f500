package testrun

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/report"
)

// endingPatience is how long RDMANodes that cannot be written may hold up a verdict.
const endingPatience = time.Minute

// ending is the work between a test's last round and its verdict.
type ending struct {
	began   time.Time
	custody custody
	// noted holds the nodes whose lastTest has been written.
	noted   map[string]bool
	settled bool
}

// conclude updates the RDMANodes and then gives the verdict, so that whoever waits for the verdict
// finds them up to date. An operator that takes over in between repeats the updates, to the same effect.
func (r *reconciler) conclude(ctx context.Context, test *v1alpha1.DaplTest, run *run, now time.Time) (reconcile.Result, error) {
	if run.ending == nil {
		run.ending = &ending{began: now, noted: map[string]bool{}}
	}
	end := run.ending
	if !end.settled {
		err := errors.Join(r.takeCustody(ctx, test, run.record, &end.custody), r.noteLastTest(ctx, test, run.record, end))
		if err != nil && now.Before(end.began.Add(endingPatience)) {
			return reconcile.Result{}, err
		}
		if end.settled = true; err != nil {
			r.event(test, nil, corev1.EventTypeWarning, eventNodesNotUpdated, err.Error())
		}
	}
	err := r.writeStatus(ctx, test, verdict(test, run.record, end.custody, end.began))
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: pollInterval}, nil
	}
	return reconcile.Result{}, err
}

// noteLastTest writes each node's own verdict into its RDMANode, if it has one.
func (r *reconciler) noteLastTest(ctx context.Context, test *v1alpha1.DaplTest, rec *record, end *ending) error {
	verdicts := rec.diagnose().NodeVerdicts()
	written := make([]bool, len(rec.nodes))
	var writes errgroup.Group
	writes.SetLimit(parallelWrites)
	for i, node := range rec.nodes {
		verdict, judged := verdicts[node]
		if !judged || end.noted[node] {
			continue
		}
		sentence := report.NodeSentence(verdict)
		if absence, missed := rec.absences[node]; missed && verdict.Phase == v1alpha1.PhaseIncomplete {
			sentence = fmt.Sprintf("Not tested (%s): %s", absence.Reason, absence.Message)
		}
		last := &v1alpha1.LastTest{
			Namespace: test.Namespace, Name: test.Name, Pool: rec.plan.Pool,
			Phase: verdict.Phase, Summary: clip(sentence, maxMessageBytes) + ".", Time: metav1.NewTime(end.began),
		}
		writes.Go(func() error {
			err := r.patchLastTest(ctx, node, last)
			written[i] = err == nil
			return err
		})
	}
	err := writes.Wait()
	for i, node := range rec.nodes {
		end.noted[node] = end.noted[node] || written[i]
	}
	return err
}

// patchLastTest touches no other field, so it cannot clash with the node's device plugin.
func (r *reconciler) patchLastTest(ctx context.Context, node string, last *v1alpha1.LastTest) error {
	patch, err := json.Marshal(map[string]v1alpha1.RDMANodeStatus{"status": {LastTest: last}})
	if err == nil {
		object := &v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{Name: node}}
		err = client.IgnoreNotFound(r.client.Status().Patch(ctx, object, client.RawPatch(types.MergePatchType, patch)))
	}
	if err != nil {
		return fmt.Errorf("write lastTest of RDMANode %s: %w", node, err)
	}
	return nil
}
