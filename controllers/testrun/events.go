package testrun

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// The reasons of events, beside the final phases and the kinds of finding.
const (
	eventStarted         = "Started"
	eventNotTested       = "NotTested"
	eventRunnerReplaced  = "RunnerReplaced"
	eventQuarantined     = "Quarantined"
	eventReleased        = "Released"
	eventNodesNotUpdated = "NodesNotUpdated"
)

// maxNotTestedEvents keeps a cluster with many idle nodes from burying a test's other events.
const maxNotTestedEvents = 5

// announce emits events for what is new in the status that has just been written.
func (r *reconciler) announce(test *v1alpha1.DaplTest, before *v1alpha1.DaplTestStatus) {
	status := &test.Status
	if before.StartTime == nil && status.StartTime != nil {
		r.event(test, nil, corev1.EventTypeNormal, eventStarted, "Testing pool "+status.Pool+".")
	}
	for _, skipped := range firstOf(status.NotTested, maxNotTestedEvents) {
		if !slices.ContainsFunc(before.NotTested, func(a v1alpha1.NotTested) bool { return a.Node == skipped.Node }) {
			r.event(test, about(v1alpha1.PortRef{Node: skipped.Node}), corev1.EventTypeWarning, eventNotTested,
				"Node "+skipped.Node+" ("+string(skipped.Reason)+"): "+skipped.Message)
		}
	}
	if !status.Phase.Finished() {
		return
	}
	for _, finding := range status.Findings {
		r.event(test, about(finding.Ref()), corev1.EventTypeWarning, string(finding.Kind), finding.Summary+". "+finding.Advice)
	}
	kind := corev1.EventTypeWarning
	if status.Phase == v1alpha1.PhasePassed {
		kind = corev1.EventTypeNormal
	}
	r.event(test, nil, kind, string(status.Phase), status.Summary)
}

// about returns an event's related object. Events that differ only in their text would be merged.
func about(place v1alpha1.PortRef) runtime.Object {
	if place.Node == "" {
		return nil
	}
	return &corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: place.Node, FieldPath: place.Device}
}

func (r *reconciler) event(regarding, related runtime.Object, kind, reason, note string) {
	r.events.Eventf(regarding, related, kind, reason, "Test", "%s", clip(note, maxMessageBytes))
}
