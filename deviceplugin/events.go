package deviceplugin

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

type event struct{ kind, reason, message string }

// changes returns the events that lead from one published status to the next.
// Since they follow from the statuses alone, a plugin that restarts repeats none.
func changes(before, after v1alpha1.RDMANodeStatus) []event {
	var events []event
	add := func(kind, reason string, port v1alpha1.Port, what string) {
		events = append(events, event{kind, reason, fmt.Sprintf("%s port %d (pool %s) %s", port.Device, port.Port, port.Pool, what)})
	}
	earlier := map[string]v1alpha1.Port{} // by slot
	for _, port := range before.Ports {
		earlier[port.Slot] = port
	}
	for _, port := range after.Ports {
		old, known := earlier[port.Slot]
		delete(earlier, port.Slot)
		if known && old.Device != port.Device && port.State != v1alpha1.PortStateMissing {
			add(corev1.EventTypeNormal, "PortRenamed", port, "was called "+old.Device)
		}
		switch {
		case !port.Healthy && !port.Unused && port.Reason != old.Reason:
			add(corev1.EventTypeWarning, "PortUnhealthy", port, "is kept from new pods: "+port.Reason)
		case port.Healthy && known && !old.Healthy:
			add(corev1.EventTypeNormal, "PortHealthy", port, "is offered again")
		case port.Healthy && !known && len(before.Ports) > 0:
			add(corev1.EventTypeNormal, "PortAdded", port, "is offered")
		}
		for _, warning := range port.Warnings {
			if !slices.Contains(old.Warnings, warning) {
				add(corev1.EventTypeWarning, string(warning.Reason), port, "has a warning, which does not withhold it: "+warning.Message)
			}
		}
	}
	for _, port := range before.Ports {
		if _, gone := earlier[port.Slot]; gone {
			add(corev1.EventTypeNormal, "PortRemoved", port, "has left its pool: it was forgotten, excluded or skipped")
		}
	}
	for _, now := range after.Conditions {
		if now.Status == metav1.ConditionFalse && !meta.IsStatusConditionFalse(before.Conditions, now.Type) {
			events = append(events, event{corev1.EventTypeWarning, now.Reason, now.Message})
		}
	}
	return events
}
