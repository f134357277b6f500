package podwebhook

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/internal/podrequest"
)

const defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

// mutate gives the pod what its annotations ask for, and nothing that Pod Security restricts.
// An error is the reason to refuse it.
func mutate(pod *corev1.Pod, pools clusterPools) (warnings []string, err error) {
	request, err := podrequest.Parse(pod.Annotations)
	if err != nil {
		return nil, err
	}
	containers, err := chooseContainers(pod, request.Containers)
	if err != nil {
		return nil, err
	}
	if request.Amount != podrequest.External {
		if warnings, err = addPorts(pod, containers, request, pools); err != nil {
			return nil, err
		}
	}
	for _, container := range podrequest.Containers(pod) {
		if err := setMount(container, request.Path, slices.Contains(containers, container)); err != nil {
			return nil, err
		}
	}
	for _, container := range containers {
		setInterfaces(container, request.Interfaces)
	}
	setVolume(pod)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, v1alpha1.LabelRole, v1alpha1.RoleWorkload)
	return warnings, nil
}

func chooseContainers(pod *corev1.Pod, names []string) ([]*corev1.Container, error) {
	// The kubelet gives a plain init container's devices to the next container, and does not report its grant.
	eligible := map[string]*corev1.Container{}
	for i, container := range podrequest.Containers(pod) {
		sidecar := container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
		if sidecar || i >= len(pod.Spec.InitContainers) {
			eligible[container.Name] = container
		}
	}
	if len(names) == 0 && len(pod.Spec.Containers) > 0 {
		if container := eligible[pod.Annotations[defaultContainerAnnotation]]; container != nil {
			return []*corev1.Container{container}, nil
		}
		return []*corev1.Container{&pod.Spec.Containers[0]}, nil
	}
	var chosen []*corev1.Container
	for _, name := range names {
		if eligible[name] == nil {
			return nil, fmt.Errorf("annotation %s: %q is not a container or sidecar of this pod (a plain init container cannot hold ports); use any of: %s",
				v1alpha1.AnnotationContainers, name, strings.Join(slices.Sorted(maps.Keys(eligible)), ", "))
		}
		chosen = append(chosen, eligible[name])
	}
	return chosen, nil
}

func addPorts(pod *corev1.Pod, containers []*corev1.Container, request podrequest.Request, pools clusterPools) (warnings []string, err error) {
	pool, err := pools.choose(request, containers)
	if err != nil {
		return nil, err
	}
	transports := pools.transports(pool)
	for _, transport := range transports {
		if err := request.CheckTransport(transport); err != nil {
			return nil, err
		}
	}
	name, quantity, err := pools.resource(pool, request.Amount)
	if err != nil {
		return nil, err
	}
	for _, container := range containers {
		if err := addResource(container, name, quantity); err != nil {
			return nil, err
		}
	}
	return pools.warnings(pod, request, pool, transports), nil
}

// addResource keeps a matching resource that the user wrote, as a quota system such as Kueue needs.
func addResource(container *corev1.Container, name corev1.ResourceName, count int) error {
	wanted := *resource.NewQuantity(int64(count), resource.DecimalSI)
	for _, list := range []*corev1.ResourceList{&container.Resources.Limits, &container.Resources.Requests} {
		for written, quantity := range *list {
			if isOurs(written) && (written != name || !quantity.Equal(wanted)) {
				return fmt.Errorf("container %s asks for %s: %s, but the annotations mean %s: %d; write that, or remove the resource",
					container.Name, written, quantity.String(), name, count)
			}
		}
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[name] = wanted
	}
	return nil
}

func isOurs(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), v1alpha1.Group+"/")
}

// setMount gives a wanted container its file. It first removes what a copied pod brings from its original.
func setMount(container *corev1.Container, file string, wanted bool) error {
	if i := podrequest.MountIndex(container); i >= 0 {
		inherited := corev1.EnvVar{Name: datconf.OverrideVariable, Value: container.VolumeMounts[i].MountPath}
		container.Env = slices.DeleteFunc(container.Env, func(env corev1.EnvVar) bool { return env == inherited || isInterfaceVariable(env) })
		container.VolumeMounts = slices.Delete(container.VolumeMounts, i, i+1)
	}
	if !wanted {
		return nil
	}
	for _, mount := range container.VolumeMounts {
		if path.Clean(mount.MountPath) == file {
			return fmt.Errorf("container %s already mounts volume %s at %s; remove that mount, or move the generated file with annotation %s",
				container.Name, mount.Name, file, v1alpha1.AnnotationDatConfPath)
		}
	}
	override := corev1.EnvVar{Name: datconf.OverrideVariable, Value: file}
	if slices.ContainsFunc(container.Env, func(env corev1.EnvVar) bool { return env.Name == datconf.OverrideVariable && env != override }) {
		return fmt.Errorf("container %s sets %s, which would hide the generated %s; remove it, or give its path in annotation %s",
			container.Name, datconf.OverrideVariable, file, v1alpha1.AnnotationDatConfPath)
	}
	if !slices.Contains(container.Env, override) {
		container.Env = append(container.Env, override)
	}
	container.VolumeMounts = append(container.VolumeMounts,
		corev1.VolumeMount{Name: v1alpha1.DatConfVolume, MountPath: file, SubPath: container.Name, ReadOnly: true})
	return nil
}

// setVolume always picks a new name, so that neither a copy nor a successor gets another pod's file.
func setVolume(pod *corev1.Pod) {
	volume := corev1.Volume{Name: v1alpha1.DatConfVolume, VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: podrequest.ConfigMapPrefix + rand.String(16)},
		},
	}}
	if i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }); i >= 0 {
		pod.Spec.Volumes[i] = volume
	} else {
		pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
	}
}
