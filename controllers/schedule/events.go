package schedule

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
)

const (
	reasonCreated         = "TestCreated"
	reasonPassed          = "TestPassed"
	reasonFailed          = "TestFailed"
	reasonReplaced        = "TestReplaced"
	reasonStillActive     = "TestStillActive"
	reasonFailedCreate    = "FailedCreate"
	reasonMissedSchedule  = "MissedSchedule"
	reasonInvalidSchedule = "InvalidSchedule"
)

type event struct {
	kind, reason, note string
	related            runtime.Object
}

func normal(reason string, related runtime.Object, format string, args ...any) event {
	return event{corev1.EventTypeNormal, reason, fmt.Sprintf(format, args...), related}
}

func warning(reason string, related runtime.Object, format string, args ...any) event {
	return event{corev1.EventTypeWarning, reason, fmt.Sprintf(format, args...), related}
}

func verdict(test *v1alpha1.DaplTest) event {
	if test.Status.Phase == v1alpha1.PhasePassed {
		return normal(reasonPassed, test, "%s: %s", test.Name, test.Status.Summary)
	}
	return warning(reasonFailed, test, "%s is %s: %s", test.Name, test.Status.Phase, test.Status.Summary)
}

func (e event) record(recorder events.EventRecorder, schedule *v1alpha1.DaplTestSchedule) {
	recorder.Eventf(schedule, e.related, e.kind, e.reason, "Schedule", "%s", bounded.Message(e.note))
}
