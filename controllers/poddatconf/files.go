package poddatconf

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/podrequest"
)

// podFiles is what a pod starts with.
type podFiles struct {
	// datConfs holds the file of each container that mounts one, by the container's name.
	datConfs map[string]string
	warnings []*warning
}

// renderFiles returns the pod's files, or else why it must wait for them.
func renderFiles(pod *corev1.Pod, node *v1alpha1.RDMANodeStatus) (podFiles, *warning) {
	request, err := podrequest.Parse(pod.Annotations)
	if err != nil {
		return podFiles{}, newWarning(reasonBadAnnotation, "Changed since admission: %v", err)
	}
	files := podFiles{datConfs: map[string]string{}}
	var grants []v1alpha1.Grant
	for _, container := range podrequest.Containers(pod) {
		if podrequest.MountIndex(container) < 0 {
			continue
		}
		var ports []v1alpha1.Port
		if request.Amount != podrequest.External {
			grant, blocked := findGrant(pod, container.Name, node)
			if blocked != nil {
				return podFiles{}, blocked
			}
			if ports, blocked = usablePorts(pod, grant, node); blocked != nil {
				return podFiles{}, blocked
			}
			if err := request.CheckTransport(ports[0].Transport); err != nil {
				return podFiles{}, newWarning(reasonBadAnnotation, "Changed since admission: %v", err)
			}
			grants = append(grants, grant)
		}
		if files.datConfs[container.Name], err = Render(request, ports); err != nil {
			return podFiles{}, newWarning(reasonNoUsablePort, "No dat.conf for container %s on node %s: %v", container.Name, pod.Spec.NodeName, err)
		}
	}
	files.warnings = startWarnings(pod, request, grantedPorts(node, grants...), node)
	return files, nil
}

func findGrant(pod *corev1.Pod, container string, node *v1alpha1.RDMANodeStatus) (v1alpha1.Grant, *warning) {
	for _, grant := range node.Grants {
		// The container may also hold a resource of the shared device plugin.
		if grant.PodUID == pod.UID && grant.Container == container && v1alpha1.ResourcePool(grant.Resource) != "" {
			return grant, nil
		}
	}
	return v1alpha1.Grant{}, newWarning(reasonNoGrant,
		"Node %s has reported no grant for container %s; check the kubedapl-device-plugin pod on that node", pod.Spec.NodeName, container)
}

// grantedPorts returns the node's ports that are in any of grants, in the order of their rails.
func grantedPorts(node *v1alpha1.RDMANodeStatus, grants ...v1alpha1.Grant) []v1alpha1.Port {
	return slices.DeleteFunc(slices.Clone(node.Ports), func(port v1alpha1.Port) bool {
		return !slices.ContainsFunc(grants, func(grant v1alpha1.Grant) bool { return grant.Has(port) })
	})
}

// usablePorts returns the grant's healthy ports, of which there is at least one.
func usablePorts(pod *corev1.Pod, grant v1alpha1.Grant, node *v1alpha1.RDMANodeStatus) ([]v1alpha1.Port, *warning) {
	var usable []v1alpha1.Port
	fault := "its ports have left the node"
	for _, port := range grantedPorts(node, grant) {
		if port.Healthy {
			usable = append(usable, port)
		} else {
			fault = describeFault(port)
		}
	}
	if len(usable) == 0 {
		return nil, newWarning(reasonNoUsablePort, "Container %s waits for a healthy port on node %s (or delete the pod to get another): %s",
			grant.Container, pod.Spec.NodeName, fault)
	}
	return usable, nil
}
