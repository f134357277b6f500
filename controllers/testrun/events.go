package testrun

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/controllers/quarantine"
)

// The reasons of events, beside the final phases and the kinds of finding.
const (
	eventStarted         = "Started"
	eventNotTested       = "NotTested"
	eventRunnerReplaced  = "RunnerReplaced"
	eventQuarantined     = "Quarantined"
	eventReleased        = "Released"
	eventNodesNotUpdated = "NodesNotUpdated"
	eventReportNotStored = "ReportNotStored"
)

// maxNotTestedEvents keeps a cluster with many idle nodes from burying a test's other events.
const maxNotTestedEvents = 5

// announce logs, and emits events for, what is new in the status that has just been written.
func (r *reconciler) announce(ctx context.Context, test *v1alpha1.DaplTest, before *v1alpha1.DaplTestStatus) {
	status := &test.Status
	if before.StartTime == nil && status.StartTime != nil {
		log.FromContext(ctx).Info("Test started", "pool", status.Pool, "planned", status.Planned, "notTested", status.NotTestedCount)
		r.event(test, nil, corev1.EventTypeNormal, eventStarted, "Testing pool "+status.Pool+".")
	}
	for _, skipped := range bounded.List(status.NotTested, maxNotTestedEvents) {
		if !slices.ContainsFunc(before.NotTested, func(a v1alpha1.NotTested) bool { return a.Node == skipped.Node }) {
			r.event(test, aboutNode(skipped.Node, ""), corev1.EventTypeWarning, eventNotTested,
				"Node "+skipped.Node+" ("+string(skipped.Reason)+"): "+skipped.Message)
		}
	}
	if !status.Phase.Finished() {
		return
	}
	log.FromContext(ctx).Info("Test finished", "phase", status.Phase, "findings", status.FindingCount, "summary", status.Summary)
	for i, finding := range status.Findings {
		r.event(test, aboutFinding(test, i), corev1.EventTypeWarning, string(finding.Kind), finding.Summary+". "+finding.Advice)
	}
	kind := corev1.EventTypeWarning
	if status.Phase == v1alpha1.PhasePassed {
		kind = corev1.EventTypeNormal
	}
	r.event(test, nil, kind, string(status.Phase), status.Summary)
}

func (r *reconciler) announceReplaced(test *v1alpha1.DaplTest, replaced []v1alpha1.NotTested) {
	for _, runner := range replaced {
		r.event(test, aboutNode(runner.Node, ""), corev1.EventTypeWarning, eventRunnerReplaced, "Node "+runner.Node+": "+runner.Message)
	}
}

func (r *reconciler) announcePorts(test *v1alpha1.DaplTest, node *v1alpha1.RDMANode, ports []v1alpha1.PortRef, kind, reason string) {
	if len(ports) == 0 {
		return
	}
	verb := strings.ToLower(reason)
	r.event(node, test, kind, reason, fmt.Sprintf("Test %s/%s %s %s.", test.Namespace, test.Name, verb, quarantine.Names(ports)))
	quarantineChanges.WithLabelValues(verb).Add(float64(len(ports)))
}

// aboutFinding and aboutNode return an event's related object. Events that differ only in their text would be merged.
func aboutFinding(test *v1alpha1.DaplTest, i int) runtime.Object {
	path := fmt.Sprintf("status.findings[%d]", i)
	if node := test.Status.Findings[i].Node; node != "" {
		return aboutNode(node, path)
	}
	return &corev1.ObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "DaplTest", Namespace: test.Namespace, Name: test.Name, FieldPath: path}
}

func aboutNode(name, path string) runtime.Object {
	return &corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: name, FieldPath: path}
}

func (r *reconciler) event(regarding, related runtime.Object, kind, reason, note string) {
	r.events.Eventf(regarding, related, kind, reason, "Test", "%s", bounded.Message(note))
}
