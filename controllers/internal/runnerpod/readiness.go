package runnerpod

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
)

// Runner is the state of one node's runner.
type Runner struct {
	// Address is valid if it is ready.
	Address netip.AddrPort
	// Pod tells a runner that is ready from the one that it replaced.
	Pod types.UID
	// Skipped says why it is not ready.
	Skipped v1alpha1.NotTested
	// Blocked tells a runner that has met an obstacle from one that is merely starting.
	Blocked bool
	// WaitUntil is when rounds go ahead without it.
	WaitUntil time.Time
	// ended is set if its pod will never run again.
	ended bool
}

// Ready reports whether the runner can be called.
func (r Runner) Ready() bool { return r.Address.IsValid() }

func starting(node, message string, waitUntil time.Time) Runner {
	return Runner{Skipped: bounded.NotTested(node, v1alpha1.NotTestedRunnerUnavailable, message), WaitUntil: waitUntil}
}

func blocked(node string, reason v1alpha1.NotTestedReason, message string, waitUntil time.Time) Runner {
	return Runner{Skipped: bounded.NotTested(node, reason, message), Blocked: true, WaitUntil: waitUntil}
}

func crashed(node, message string, now time.Time) Runner {
	r := blocked(node, v1alpha1.NotTestedRunnerUnavailable, strings.TrimSpace(message), now)
	r.ended = true
	return r
}

// runnerAskedFor returns the state of a runner that has no pod.
func runnerAskedFor(req request, node string, blockedTimeout time.Duration) Runner {
	if req.err == nil {
		return starting(node, "the runner pod did not appear", req.first.Add(startTimeout))
	}
	message := "create the runner pod: " + req.err.Error()
	if strings.Contains(message, "violates PodSecurity") {
		message += "; run the test in a namespace that allows host networking, or set runner.interfaces"
	}
	return blocked(node, v1alpha1.NotTestedRunnerRefused, message, req.first.Add(blockedTimeout))
}

// idledOut reports whether pod exited after its idle timeout, so that a new one should replace it.
func idledOut(pod *corev1.Pod, now time.Time) bool {
	return pod.Status.Phase == corev1.PodSucceeded && now.Sub(pod.CreationTimestamp.Time) >= idleTimeout
}

// runnerIn returns the state of the runner in pod.
func runnerIn(pod *corev1.Pod, node string, now time.Time, blockedTimeout time.Duration) Runner {
	var container corev1.ContainerStatus
	if i := slices.IndexFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.Name == containerName }); i >= 0 {
		container = pod.Status.ContainerStatuses[i]
	}
	for _, before := range pod.Status.InitContainerStatuses {
		if ended := before.State.Terminated; before.State.Waiting != nil || ended != nil && ended.ExitCode != 0 {
			container = before // the runner waits for it
			break
		}
	}
	unschedulable := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse
	})
	giveUp := pod.CreationTimestamp.Add(blockedTimeout)
	switch ended, waiting := container.State.Terminated, container.State.Waiting; {
	case pod.DeletionTimestamp != nil:
		return starting(node, "pod "+pod.Name+" is being deleted", pod.DeletionTimestamp.Add(blockedTimeout))
	case idledOut(pod, now):
		return starting(node, "pod "+pod.Name+" exited after its idle timeout", now.Add(blockedTimeout))
	case ended != nil:
		return crashed(node, fmt.Sprintf("the runner ended with status %d (%s) %s", ended.ExitCode, ended.Reason, ended.Message), now)
	case pod.Status.Phase == corev1.PodFailed:
		return crashed(node, fmt.Sprintf("the runner pod failed (%s) %s", pod.Status.Reason, pod.Status.Message), now)
	case unschedulable >= 0:
		message := pod.Status.Conditions[unschedulable].Message
		if strings.Contains(message, "free ports") {
			// Most likely the runner of the test that came before, on its way out.
			return Runner{Skipped: bounded.NotTested(node, v1alpha1.NotTestedUnschedulable, message), WaitUntil: pod.CreationTimestamp.Add(startTimeout)}
		}
		if gates := pod.Spec.SchedulingGates; len(gates) > 0 {
			message = "scheduling gate " + gates[0].Name + " holds the runner; have its queue admit runners, or test in a namespace that has none"
		}
		return blocked(node, v1alpha1.NotTestedUnschedulable, message, giveUp)
	case waiting != nil && strings.Contains(waiting.Reason, "Image"):
		return blocked(node, v1alpha1.NotTestedImagePull,
			fmt.Sprintf("%s: %s; check runner.image and runner.imagePullSecrets", waiting.Reason, waiting.Message), giveUp)
	case waiting != nil && strings.HasSuffix(waiting.Reason, "Error"):
		return blocked(node, v1alpha1.NotTestedRunnerUnavailable, waiting.Reason+": "+waiting.Message, giveUp)
	}
	if address := addressOf(pod); address.IsValid() && container.Started != nil && *container.Started {
		return Runner{Address: address, Pod: pod.UID}
	}
	return starting(node, "pod "+pod.Name+" did not start in time; see its events", pod.CreationTimestamp.Add(startTimeout))
}

// addressOf takes the port from the pod, which an operator with other flags may have created.
func addressOf(pod *corev1.Pod) netip.AddrPort {
	ip, _ := netip.ParseAddr(pod.Status.PodIP) // not valid until the pod has one
	for i := range pod.Spec.Containers {
		if c := &pod.Spec.Containers[i]; c.Name == containerName && len(c.Ports) > 0 {
			return netip.AddrPortFrom(ip, uint16(c.Ports[0].ContainerPort))
		}
	}
	return netip.AddrPort{}
}
