package testrun

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
	"github.com/kubedapl/kubedapl/controllers/internal/nodeverdict"
	"github.com/kubedapl/kubedapl/controllers/quarantine"
	"github.com/kubedapl/kubedapl/report"
)

// endingTimeout is how long writes that fail may hold up a verdict.
const endingTimeout = 5 * time.Minute

// ending is the work between a test's last round and its verdict.
type ending struct {
	began      time.Time
	findings   []v1alpha1.Finding
	quarantine quarantine.Result
	stopped    *interruption
}

// An interruption is why a test ends without its remaining rounds.
type interruption struct{ reason, clause string }

// beginEnding diagnoses j's results, and adds to it the findings that a status has no room for.
func beginEnding(j *journal.Journal, now time.Time) *ending {
	findings := report.Findings(j.Diagnosis())
	j.Conclude(findings[min(len(findings), maxFindings):])
	return &ending{began: now, findings: findings}
}

// conclude stores the diagnosis, updates the RDMANodes and then gives the verdict, so that whoever waits for the
// verdict finds them up to date. An operator that takes over in between repeats the writes, to the same effect.
func (r *reconciler) conclude(ctx context.Context, test *v1alpha1.DaplTest, active *activeTest) error {
	now, j := r.clock.Now(), active.journal
	if active.ending == nil {
		active.ending = beginEnding(j, now)
	}
	end := active.ending
	storeErr := j.Save(ctx)
	var nodesErr error
	if end.stopped == nil { // part of a plan neither clears a port nor confirms its fault
		nodesErr = errors.Join(r.updateQuarantine(ctx, test, active), r.recordVerdicts(ctx, test, active))
	}
	if err := errors.Join(storeErr, nodesErr); err != nil && now.Before(end.began.Add(endingTimeout)) {
		return err
	}
	// If the API server is away this fails too, and all the writes are tried again.
	if err := r.writeStatus(ctx, test, verdict(test, j, end)); err != nil {
		return err
	}
	for reason, err := range map[string]error{eventReportNotStored: storeErr, eventNodesNotUpdated: nodesErr} {
		if err != nil {
			r.event(test, nil, corev1.EventTypeWarning, reason, err.Error())
		}
	}
	return nil
}

// stop ends a test without its remaining rounds. Its nodes are freed first, as its author can hold up the verdict.
func (r *reconciler) stop(ctx context.Context, test *v1alpha1.DaplTest, active *activeTest, why interruption) error {
	if active.round != nil {
		active.round.Cancel()
	}
	r.queue.Hold(test, nil)
	active.ending = beginEnding(active.journal, r.clock.Now())
	active.ending.stopped = &why
	return errors.Join(r.pods.Remove(ctx, test), r.conclude(ctx, test, active))
}

// updateQuarantine releases the ports that test has cleared and quarantines its faults, if it may.
func (r *reconciler) updateQuarantine(ctx context.Context, test *v1alpha1.DaplTest, active *activeTest) error {
	if test.Namespace != r.namespace {
		return nil
	}
	diagnosis := active.journal.Diagnosis()
	evidence := quarantine.Evidence{Test: client.ObjectKeyFromObject(test).String(), Pool: active.journal.Plan().Pool, Cleared: diagnosis.ClearedPorts()}
	if test.Spec.OnFault == v1alpha1.OnFaultQuarantine {
		evidence.Faults = slices.DeleteFunc(slices.Clone(active.ending.findings), func(f v1alpha1.Finding) bool {
			return f.Kind != v1alpha1.FindingPortFault || !f.Confirmed
		})
	}
	changes, err := r.quarantine.Update(ctx, evidence, &active.ending.quarantine)
	for _, change := range changes {
		r.announcePorts(test, change.Node, change.Quarantined, corev1.EventTypeWarning, eventQuarantined)
		r.announcePorts(test, change.Node, change.Released, corev1.EventTypeNormal, eventReleased)
	}
	return err
}

// recordVerdicts writes each node's verdict to its RDMANode, if test may.
func (r *reconciler) recordVerdicts(ctx context.Context, test *v1alpha1.DaplTest, active *activeTest) error {
	// A test from release 0.1.0 lacks the field. Its author could create pods in the test's own namespace.
	if !ptr.Deref(test.Spec.RecordVerdicts, test.Namespace == r.namespace) {
		return nil
	}
	return r.verdicts.Record(ctx, nodeverdict.Of(test, active.journal, active.ending.began))
}
