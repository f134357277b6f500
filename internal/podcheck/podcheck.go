// Package podcheck finds what will keep a pod from using the ports that it holds. The operator reports
// it in events, and kubectl dapl why on request.
package podcheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/internal/podgrant"
	"github.com/kubedapl/kubedapl/internal/podrequest"
	"github.com/kubedapl/kubedapl/internal/portconfig"
)

// Reason is the kind of a [Problem], and the reason of its event.
type Reason string

// The reasons.
const (
	CannotConnect  Reason = "CannotConnect"
	MemlockLimited Reason = "MemlockLimited"
)

// A Problem lets the pod start, and then makes its programs fail.
type Problem struct {
	Reason Reason
	// What and Remedy are clauses, with no capital letter or full stop.
	What, Remedy string
}

// Check returns the problems of a pod that holds ports on node. With an external device it holds none.
func Check(pod *corev1.Pod, ports []v1alpha1.Port, node *v1alpha1.RDMANodeStatus) []Problem {
	hardware := slices.DeleteFunc(slices.Clone(ports), func(port v1alpha1.Port) bool { return port.Transport == v1alpha1.TransportSoft })
	if len(ports) > 0 && len(hardware) == 0 {
		return nil
	}
	return slices.Concat(namespaceMode(pod, hardware, node), addresses(pod, hardware), memlock(pod, node))
}

func namespaceMode(pod *corev1.Pod, ports []v1alpha1.Port, node *v1alpha1.RDMANodeStatus) []Problem {
	if len(ports) == 0 || pod.Spec.HostNetwork || !meta.IsStatusConditionFalse(node.Conditions, v1alpha1.ConditionSharedNamespaces) {
		return nil
	}
	return []Problem{{
		Reason: CannotConnect,
		What:   fmt.Sprintf("pod %s cannot open its ports, as node %s is in exclusive RDMA namespace mode", pod.Name, pod.Spec.NodeName),
		Remedy: fmt.Sprintf("set hostNetwork: true, or give the pod a VF and %s: external", v1alpha1.AnnotationRDMA),
	}}
}

func addresses(pod *corev1.Pod, ports []v1alpha1.Port) []Problem {
	if slices.ContainsFunc(ports, func(port v1alpha1.Port) bool { return LacksInterface(pod, port) }) {
		return []Problem{{
			Reason: CannotConnect,
			What:   fmt.Sprintf("pod %s has no address on its ports, which RoCE, iWARP and rdma_cm need", pod.Name),
			Remedy: "set hostNetwork: true, or give the pod an interface on the port and name it in " + v1alpha1.AnnotationInterfaces,
		}}
	}
	if hasInterfaces(pod) {
		return nil
	}
	var bare []v1alpha1.Port
	for _, port := range ports {
		noAddress := func(warning v1alpha1.PortWarning) bool { return warning.Reason == v1alpha1.WarningNoAddress }
		if (asksForCMA(pod) || usesRDMACM(port)) && slices.ContainsFunc(port.Warnings, noAddress) {
			bare = append(bare, port)
		}
	}
	if len(bare) == 0 {
		return nil
	}
	return []Problem{{
		Reason: CannotConnect,
		What:   fmt.Sprintf("pod %s uses the network of node %s, which has no IP address on %s", pod.Name, pod.Spec.NodeName, portconfig.Names(bare)),
		Remedy: "give the port's interface an address on the node",
	}}
}

// LacksInterface reports whether the pod needs a network interface on port in order to connect, and has none.
func LacksInterface(pod *corev1.Pod, port v1alpha1.Port) bool {
	if pod.Spec.HostNetwork || hasInterfaces(pod) {
		return false
	}
	return asksForCMA(pod) || NeedsAddress(port)
}

// NeedsAddress reports whether connecting takes an address on the port itself, as with RoCE, iWARP and rdma_cm.
func NeedsAddress(port v1alpha1.Port) bool {
	return port.Transport == v1alpha1.TransportRoCE || port.Transport == v1alpha1.TransportIWARP || usesRDMACM(port)
}

func hasInterfaces(pod *corev1.Pod) bool { return annotation(pod, v1alpha1.AnnotationInterfaces) != "" }

func asksForCMA(pod *corev1.Pod) bool {
	return datconf.Provider(annotation(pod, v1alpha1.AnnotationProvider)) == datconf.CMA
}

func usesRDMACM(port v1alpha1.Port) bool {
	config, err := portconfig.Resolve(port, "")
	return err == nil && config.Params.CM == datconf.CMRDMA
}

func annotation(pod *corev1.Pod, key string) string {
	return strings.ToLower(strings.TrimSpace(pod.Annotations[key]))
}

func memlock(pod *corev1.Pod, node *v1alpha1.RDMANodeStatus) []Problem {
	lifted := meta.FindStatusCondition(node.Conditions, v1alpha1.ConditionMemlockLifted)
	if lifted == nil || lifted.Status != metav1.ConditionFalse {
		return nil
	}
	var limited []string
	for _, container := range podrequest.Containers(pod) {
		hasRDMA := podrequest.MountIndex(container) >= 0
		claims := slices.ContainsFunc(podgrant.OfClaims(pod, node), func(g v1alpha1.Grant) bool { return g.Container == container.Name })
		if (hasRDMA || claims) && !hasIPCLock(&pod.Spec, container.SecurityContext) {
			limited = append(limited, container.Name)
		}
	}
	if len(limited) == 0 {
		return nil
	}
	return []Problem{{
		Reason: MemlockLimited,
		What: fmt.Sprintf("on node %s, container %s of pod %s keeps the runtime's limit on locked memory, so registering large buffers fails",
			pod.Spec.NodeName, strings.Join(limited, " and "), pod.Name),
		Remedy: "enable NRI in that node's runtime, or set LimitMEMLOCK=infinity in its systemd unit; see the RDMANode's condition " + lifted.Type,
	}}
}

// hasIPCLock reports whether the capability that overrides the limit is effective. A process that is
// not root loses it at exec, and the kernel honours it only in the initial user namespace.
// If the spec names no user, the image's is taken to be root.
func hasIPCLock(pod *corev1.PodSpec, container *corev1.SecurityContext) bool {
	if container == nil || !ptr.Deref(pod.HostUsers, true) {
		return false
	}
	inherited := ptr.Deref(pod.SecurityContext, corev1.PodSecurityContext{})
	if ptr.Deref(cmp.Or(container.RunAsUser, inherited.RunAsUser), 0) != 0 || ptr.Deref(cmp.Or(container.RunAsNonRoot, inherited.RunAsNonRoot), false) {
		return false
	}
	added := ptr.Deref(container.Capabilities, corev1.Capabilities{}).Add
	return ptr.Deref(container.Privileged, false) || slices.Contains(added, "IPC_LOCK") || slices.Contains(added, "ALL")
}
