package runnerpod

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func TestHowLongARunnerIsAwaited(t *testing.T) {
	const blockedTimeout = 30 * time.Second
	unschedulable := func(message string) corev1.PodStatus {
		return corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: message}}}
	}
	in := func(phase corev1.PodPhase, state corev1.ContainerState) corev1.PodStatus {
		return corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{{Name: containerName, State: state}}}
	}
	waiting := func(reason string) corev1.PodStatus {
		return in(corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}})
	}
	exited := in(corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}})
	for name, c := range map[string]struct {
		status    corev1.PodStatus
		age, wait time.Duration
		reason    v1alpha1.NotTestedReason
	}{
		"pulling":             {waiting("ContainerCreating"), 0, startTimeout, "RunnerUnavailable"},
		"pull fails":          {waiting("ImagePullBackOff"), 0, blockedTimeout, "ImagePull"},
		"cannot be created":   {waiting("CreateContainerError"), 0, blockedTimeout, "RunnerUnavailable"},
		"node is full":        {unschedulable("1 Insufficient cpu"), 0, blockedTimeout, "Unschedulable"},
		"predecessor lingers": {unschedulable("1 node(s) didn't have free ports for the requested pod ports"), 0, startTimeout, "Unschedulable"},
		"kubelet refuses":     {corev1.PodStatus{Phase: corev1.PodFailed}, 0, 0, "RunnerUnavailable"},
		"exits at once":       {exited, 0, 0, "RunnerUnavailable"},
		"idled out":           {exited, idleTimeout, blockedTimeout, "RunnerUnavailable"},
	} {
		now := time.Now()
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(now.Add(-c.age))}, Status: c.status}
		if got := runnerIn(pod, "n1", now, blockedTimeout); got.Ready() || got.WaitUntil.Sub(now) != c.wait || got.Skipped.Reason != c.reason {
			t.Errorf("%s: %s for %v, want %s for %v", name, got.Skipped.Reason, got.WaitUntil.Sub(now), c.reason, c.wait)
		}
	}
}
