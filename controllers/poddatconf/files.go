package poddatconf

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/podrequest"
)

// podFiles is what a pod starts with.
type podFiles struct {
	// datConfs holds the file of each container that mounts one, by the container's name.
	datConfs map[string]string
	warnings []*warning
}

// renderFiles returns the pod's files, or else why it must wait for them.
func renderFiles(pod *corev1.Pod, grants []v1alpha1.Grant, node *v1alpha1.RDMANodeStatus) (podFiles, *warning) {
	request, err := podrequest.Parse(pod.Annotations)
	if err != nil {
		return podFiles{}, newWarning(reasonBadAnnotation, "Changed since admission: %v", err)
	}
	files := podFiles{datConfs: map[string]string{}}
	for _, container := range podrequest.Containers(pod) {
		if podrequest.MountIndex(container) < 0 {
			continue
		}
		var ports []v1alpha1.Port
		if request.Amount != podrequest.External {
			var blocked *warning
			if ports, blocked = usablePorts(pod, container.Name, grants, node); blocked != nil {
				return podFiles{}, blocked
			}
			if err := request.CheckTransport(ports[0].Transport); err != nil {
				return podFiles{}, newWarning(reasonBadAnnotation, "Changed since admission: %v", err)
			}
		}
		if files.datConfs[container.Name], err = podrequest.Render(request, ports); err != nil {
			return podFiles{}, newWarning(reasonNoUsablePort, "No dat.conf for container %s on node %s: %v", container.Name, pod.Spec.NodeName, err)
		}
	}
	files.warnings = startWarnings(pod, request, grantedPorts(node, grants...), node)
	return files, nil
}

// grantedPorts returns the node's ports that are in any of grants, in the order of their rails.
func grantedPorts(node *v1alpha1.RDMANodeStatus, grants ...v1alpha1.Grant) []v1alpha1.Port {
	return slices.DeleteFunc(slices.Clone(node.Ports), func(port v1alpha1.Port) bool {
		return !slices.ContainsFunc(grants, func(grant v1alpha1.Grant) bool { return grant.Has(port) })
	})
}

// usablePorts returns the container's healthy ports, of which there is at least one.
func usablePorts(pod *corev1.Pod, container string, grants []v1alpha1.Grant, node *v1alpha1.RDMANodeStatus) ([]v1alpha1.Port, *warning) {
	i := slices.IndexFunc(grants, func(grant v1alpha1.Grant) bool { return grant.Container == container })
	if i < 0 {
		return nil, newWarning(reasonNoGrant, "Node %s has reported no grant for container %s; check the kubedapl-device-plugin pod on that node",
			pod.Spec.NodeName, container)
	}
	var usable []v1alpha1.Port
	fault := "its ports have left the node"
	for _, port := range grantedPorts(node, grants[i]) {
		if port.Healthy {
			usable = append(usable, port)
		} else {
			fault = describeFault(port)
		}
	}
	if len(usable) == 0 {
		return nil, newWarning(reasonNoUsablePort, "Container %s waits for a healthy port on node %s (or delete the pod to get another): %s",
			container, pod.Spec.NodeName, fault)
	}
	return usable, nil
}
