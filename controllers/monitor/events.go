package monitor

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/fabric/mesh"
	"github.com/kubedapl/kubedapl/report"
)

// The reasons of events.
const (
	eventOpened = "FaultOpened"
	eventClosed = "FaultClosed"
)

func newFault(found *mesh.Fault, now metav1.Time) *v1alpha1.Fault {
	return &v1alpha1.Fault{Finding: report.MonitorFinding(found), Since: now}
}

// announceOpened takes a related object, since events that differ only in their text would be merged.
func announceOpened(ctx context.Context, recorder events.EventRecorder, regarding, related runtime.Object, pool string, fault *v1alpha1.Fault) {
	log.FromContext(ctx).Info("Fault opened", "summary", fault.Summary, "evidence", fault.Evidence)
	faultsOpened.WithLabelValues(pool, string(fault.Kind)).Inc()
	recorder.Eventf(regarding, related, corev1.EventTypeWarning, eventOpened, "Monitor", "%s", bounded.Message(fault.Summary+". "+fault.Evidence+" "+fault.Advice))
}

func announceClosed(ctx context.Context, recorder events.EventRecorder, regarding, related runtime.Object, fault *v1alpha1.Fault, recovered bool) {
	outcome := "Over"
	if !recovered {
		outcome = "No longer monitored"
	}
	log.FromContext(ctx).Info("Fault closed", "summary", fault.Summary, "recovered", recovered)
	recorder.Eventf(regarding, related, corev1.EventTypeNormal, eventClosed, "Monitor", "%s after %s: %s.",
		outcome, duration.HumanDuration(time.Since(fault.Since.Time)), bounded.Message(fault.Summary))
}
