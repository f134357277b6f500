package poddatconf

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/podrequest"
)

// The reasons of the events on a pod that waits for its dat.conf.
const (
	reasonNoGrant          = "NoGrant"
	reasonNoUsablePort     = "NoUsablePort"
	reasonBadAnnotation    = "BadAnnotation"
	reasonForeignConfigMap = "ForeignConfigMap"
	reasonRefused          = "ConfigMapRefused"
)

// An obstacle is why a pod has no dat.conf yet, as its owner is told.
type obstacle struct{ reason, message string }

func blockedBy(reason, format string, args ...any) *obstacle {
	return &obstacle{reason: reason, message: fmt.Sprintf(format, args...)}
}

// renderFiles returns the dat.conf of each container that mounts one, by the container's name.
func renderFiles(pod *corev1.Pod, node v1alpha1.RDMANodeStatus) (map[string]string, *obstacle) {
	request, err := podrequest.Parse(pod.Annotations)
	if err != nil {
		return nil, blockedBy(reasonBadAnnotation, "Changed since admission: %v", err)
	}
	files := map[string]string{}
	for _, container := range podrequest.Containers(pod) {
		if podrequest.MountIndex(container) < 0 {
			continue
		}
		var ports []v1alpha1.Port
		var blocked *obstacle
		if request.Amount != podrequest.External {
			if ports, blocked = usablePorts(pod, container.Name, node); blocked != nil {
				return nil, blocked
			}
			if err := request.CheckTransport(ports[0].Transport); err != nil {
				return nil, blockedBy(reasonBadAnnotation, "Changed since admission: %v", err)
			}
		}
		if files[container.Name], err = Render(request, ports); err != nil {
			return nil, blockedBy(reasonNoUsablePort, "No dat.conf for container %s on node %s: %v", container.Name, pod.Spec.NodeName, err)
		}
	}
	return files, nil
}

// usablePorts returns the container's healthy ports, of which there is at least one, in the order of their rails.
func usablePorts(pod *corev1.Pod, container string, node v1alpha1.RDMANodeStatus) ([]v1alpha1.Port, *obstacle) {
	i := slices.IndexFunc(node.Grants, func(g v1alpha1.Grant) bool {
		// The container may also hold a resource of the shared device plugin.
		return g.PodUID == pod.UID && g.Container == container && v1alpha1.ResourcePool(g.Resource) != ""
	})
	if i < 0 {
		return nil, blockedBy(reasonNoGrant, "RDMANode %s lists no grant for container %s; check the kubedapl-device-plugin pod on that node",
			pod.Spec.NodeName, container)
	}
	var usable []v1alpha1.Port
	fault := "its ports have left the node"
	for _, port := range node.Ports {
		switch {
		case !node.Grants[i].Has(port):
		case port.Healthy:
			usable = append(usable, port)
		default:
			fault = fmt.Sprintf("%s port %d: %s", port.Device, port.Port, port.Reason)
		}
	}
	if len(usable) == 0 {
		return nil, blockedBy(reasonNoUsablePort, "Container %s waits for a healthy port on node %s (or delete the pod to get another): %s",
			container, pod.Spec.NodeName, fault)
	}
	return usable, nil
}
