package runnerpod

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	// staticRunner is linked with no library, so it runs in any image. It cannot open an adapter itself.
	staticRunner = "/usr/local/lib/kubedapl/dapltest"
	copyDir      = "/run/kubedapl-bin"
)

// copyRunner has an init container copy the runner from the operator's image, for a user's that has none.
func (c *Config) copyRunner(pod *corev1.PodSpec) {
	runner := &pod.Containers[0]
	mount := corev1.VolumeMount{Name: "bin", MountPath: copyDir}
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	// A quota wants requests and limits of every container, and counts only the larger of these and the runner's.
	resources := runner.Resources.DeepCopy()
	for _, list := range []corev1.ResourceList{resources.Requests, resources.Limits} {
		maps.DeleteFunc(list, func(name corev1.ResourceName, _ resource.Quantity) bool { return strings.Contains(string(name), "/") })
	}
	resources.Claims = nil
	pod.InitContainers = []corev1.Container{{
		Name:                     "copy-runner",
		Image:                    c.Image,
		ImagePullPolicy:          c.PullPolicy,
		Command:                  []string{"cp", staticRunner, copyDir},
		Resources:                *resources,
		VolumeMounts:             []corev1.VolumeMount{mount},
		TerminationMessagePolicy: runner.TerminationMessagePolicy,
		SecurityContext:          runner.SecurityContext,
	}}
	mount.ReadOnly = true
	runner.Command[0], runner.VolumeMounts = copyDir+"/dapltest", append(runner.VolumeMounts, mount)
}
