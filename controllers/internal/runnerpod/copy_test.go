package runnerpod

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
)

func podFor(t *testing.T, spec string) *corev1.Pod {
	t.Helper()
	var test v1alpha1.DaplTest
	must(t, yaml.UnmarshalStrict([]byte(spec), &test.Spec))
	return (&Config{Image: "ours"}).pod(&test, &planner.Plan{Pool: "ib"}, &corev1.Node{}, 8)
}

func TestRunnerIsCopiedOnlyIntoAnImageForPerftest(t *testing.T) {
	for _, spec := range []string{
		"{tests: [{tool: perftest}]}", "{runner: {image: theirs}}", "{runner: {image: theirs}, tests: [{tool: perftest}, {}]}",
	} {
		if pod := podFor(t, spec).Spec; len(pod.InitContainers) > 0 || pod.Containers[0].Command[0] != "dapltest" {
			t.Errorf("%s gave %+v", spec, pod)
		}
	}

	pod := podFor(t, "{runner: {image: theirs, resources: {limits: {nvidia.com/gpu: 8, memory: 8Gi}}}, tests: [{tool: perftest}]}")
	copier, runner := pod.Spec.InitContainers[0], pod.Spec.Containers[0]
	if copier.Image != "ours" || runner.Image != "theirs" || runner.Command[0] != copyDir+"/dapltest" {
		t.Errorf("%s copies for %s, which runs %q", copier.Image, runner.Image, runner.Command)
	}
	if limits := copier.Resources.Limits; len(limits) != 1 || limits.Memory().IsZero() || len(runner.Resources.Limits) != 3 {
		t.Errorf("the init container has the limits %v, and the runner %v", limits, runner.Resources.Limits)
	}

	waiting := func(name, reason string) []corev1.ContainerStatus {
		return []corev1.ContainerStatus{{Name: name, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}}}
	}
	pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses = waiting(copier.Name, "ErrImagePull"), waiting(runner.Name, "PodInitializing")
	if got := runnerIn(pod, "node", time.Now(), time.Minute); got.Skipped.Reason != v1alpha1.NotTestedImagePull {
		t.Errorf("without the init container's image, the runner is %+v", got)
	}
}
