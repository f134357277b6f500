package podrequest

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// ConfigMapPrefix starts the name of every dat.conf's ConfigMap. The reconciler learns what to write from the
// pod's spec, which cannot change: a volume names the ConfigMap, and each container that needs a key in it mounts that.
const ConfigMapPrefix = v1alpha1.DatConfVolume + "-"

// ConfigMapName returns the ConfigMap that the pod waits for, or "".
func ConfigMapName(pod *corev1.Pod) string {
	for _, volume := range pod.Spec.Volumes {
		if volume.Name == v1alpha1.DatConfVolume && volume.ConfigMap != nil && strings.HasPrefix(volume.ConfigMap.Name, ConfigMapPrefix) {
			return volume.ConfigMap.Name
		}
	}
	return ""
}

// Containers returns the pod's init containers and containers, to be changed in place.
func Containers(pod *corev1.Pod) []*corev1.Container {
	var all []*corev1.Container
	for _, list := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

// MountIndex returns the index of the container's mount of its dat.conf, or -1.
func MountIndex(container *corev1.Container) int {
	return slices.IndexFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == v1alpha1.DatConfVolume })
}
