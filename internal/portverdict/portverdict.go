// Package portverdict gives each fabric port its one verdict, from its health, the tests and the monitor.
package portverdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
)

// A Reason is the source of a verdict. It is also the reason of the Node's condition.
type Reason string

// The reasons.
const (
	MonitorFault  Reason = "MonitorFault"
	PortUnhealthy Reason = "PortUnhealthy"
	TestFailed    Reason = "TestFailed"

	// NodeFailed is a port whose node has failed a test that blamed none of its ports. The node's condition is False.
	NodeFailed Reason = "NodeFailed"
	Stale      Reason = "Stale"
	WideFault  Reason = "WideFault"
	NoEvidence Reason = "NoEvidence"

	Monitored  Reason = "Monitored"
	TestPassed Reason = "TestPassed"
)

// Healthy is True for a port that has been shown to work, False for one with a fault, and otherwise Unknown.
func (r Reason) Healthy() corev1.ConditionStatus {
	switch r {
	case MonitorFault, PortUnhealthy, TestFailed:
		return corev1.ConditionFalse
	case Monitored, TestPassed:
		return corev1.ConditionTrue
	}
	return corev1.ConditionUnknown
}

// A Verdict says whether one port is fit for work.
type Verdict struct {
	Port   v1alpha1.Port
	Reason Reason
	// Message explains any verdict but a healthy one. It stays the same for as long as the cause does.
	Message string
	// Confirmed is set for a fault that is sure enough to act on.
	Confirmed bool
}

// Of returns the verdicts on a node's fabric ports. A fault from any source outweighs a pass from the others,
// as each sees what they cannot.
func Of(node *v1alpha1.RDMANode, now time.Time) []Verdict {
	var verdicts []Verdict
	for _, port := range node.Status.Ports {
		// The node's device plugin may have yet to mark a slot that is unused.
		if port.OnFabric() && (!port.NeverUp || !slices.Contains(node.Spec.UnusedSlots, port.Slot)) {
			verdict := judge(node, port, now)
			verdict.Port = port
			verdicts = append(verdicts, verdict)
		}
	}
	return verdicts
}

func judge(node *v1alpha1.RDMANode, port v1alpha1.Port, now time.Time) Verdict {
	monitored := node.Status.Monitored(port)
	test, _ := node.Status.Verdict(port.Pool)
	switch {
	case node.Status.Stale(now):
		return Verdict{Reason: Stale, Message: "its device plugin sends no heartbeat"}
	case monitored.Fault != nil:
		return Verdict{Reason: MonitorFault, Message: monitored.Fault.Summary + ". " + monitored.Fault.Advice, Confirmed: true}
	case !port.Healthy:
		return Verdict{Reason: PortUnhealthy, Message: cmp.Or(port.Reason, "the link is "+port.State), Confirmed: true}
	case test.Blames(port):
		return Verdict{Reason: TestFailed, Message: test.Summary, Confirmed: test.Confirmed}
	case test.Phase == v1alpha1.PhaseFailed && len(test.Slots) == 0:
		return Verdict{Reason: NodeFailed, Message: test.Summary}
	case monitored.State == v1alpha1.MonitorAffected:
		return Verdict{Reason: WideFault, Message: monitored.Message}
	case monitored.State == v1alpha1.MonitorHealthy:
		return Verdict{Reason: Monitored}
	case (test.PassedInFull() || test.FollowsFullPass) && monitored.State == "":
		return Verdict{Reason: TestPassed}
	}
	return Verdict{Reason: NoEvidence, Message: cmp.Or(monitored.Message, "neither a full test nor the monitor has shown that it works")}
}

// Condition sums up a node's verdicts, of which there must be one at least, without its times.
func Condition(verdicts []Verdict) corev1.NodeCondition {
	order := []corev1.ConditionStatus{corev1.ConditionFalse, corev1.ConditionUnknown, corev1.ConditionTrue}
	worst := slices.MinFunc(verdicts, func(a, b Verdict) int {
		return cmp.Compare(slices.Index(order, a.Reason.Healthy()), slices.Index(order, b.Reason.Healthy()))
	})
	condition := corev1.NodeCondition{Type: v1alpha1.NodeRDMAHealthy, Status: worst.Reason.Healthy(), Reason: string(worst.Reason)}
	if i := slices.IndexFunc(verdicts, func(v Verdict) bool { return v.Reason == NodeFailed }); i >= 0 && !worst.Faulty() {
		condition.Status, condition.Reason, condition.Message = corev1.ConditionFalse, string(TestFailed), verdicts[i].Message
		return condition
	}
	var names []string
	for _, verdict := range verdicts {
		if verdict.Reason.Healthy() == condition.Status {
			names = append(names, verdict.Port.Name())
		}
	}
	if condition.Status == corev1.ConditionTrue {
		condition.Message = display.Plural(len(names), "port") + " shown to work"
		return condition
	}
	if condition.Message = worst.String(); len(names) > 1 {
		condition.Message += fmt.Sprintf(" (also %s)", strings.Join(names[1:], ", "))
	}
	return condition
}

// String gives the port and the message.
func (v Verdict) String() string { return v.Port.Name() + ": " + v.Message }

// Faulty reports whether the port has a fault, confirmed or not.
func (v Verdict) Faulty() bool { return v.Reason.Healthy() == corev1.ConditionFalse }
