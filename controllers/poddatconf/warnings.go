package poddatconf

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/internal/podcheck"
	"github.com/kubedapl/kubedapl/internal/podrequest"
	"github.com/kubedapl/kubedapl/internal/portconfig"
)

// The reasons of the events on a pod that waits for its dat.conf.
const (
	reasonNoGrant          = "NoGrant"
	reasonNoUsablePort     = "NoUsablePort"
	reasonBadAnnotation    = "BadAnnotation"
	reasonForeignConfigMap = "ForeignConfigMap"
	reasonRefused          = "ConfigMapRefused"
)

// The reasons, beside those of package podcheck, of the events on a pod that starts.
const (
	reasonPortsLeftOut  = "PortsLeftOut"
	reasonParamsIgnored = "ParamsIgnored"
)

// A warning is an event for a pod's owner.
type warning struct{ reason, message string }

func newWarning(reason, format string, args ...any) *warning {
	return &warning{reason: reason, message: fmt.Sprintf(format, args...)}
}

// startWarnings says what is wrong with a pod that has its dat.conf, and holds ports of node.
func startWarnings(pod *corev1.Pod, request podrequest.Request, ports []v1alpha1.Port, node *v1alpha1.RDMANodeStatus) []*warning {
	var warnings []*warning
	var usable []v1alpha1.Port
	var leftOut []string
	for _, port := range ports {
		if port.Healthy {
			usable = append(usable, port)
		} else {
			leftOut = append(leftOut, describeFault(port))
		}
	}
	for _, problem := range podcheck.Check(pod, usable, node) {
		warnings = append(warnings, newWarning(string(problem.Reason), "%s; %s", problem.What, problem.Remedy))
	}
	if len(leftOut) > 0 {
		warnings = append(warnings, newWarning(reasonPortsLeftOut, "The dat.conf has %d of the pod's %d ports on node %s. It lacks %s",
			len(usable), len(ports), pod.Spec.NodeName, strings.Join(leftOut, "; ")))
	}
	if len(usable) > 0 && slices.Contains([]podrequest.Provider{podrequest.CMA, podrequest.SCM, podrequest.UCM}, request.Provider) {
		config, _ := portconfig.Resolve(usable[0], "") // it has just been rendered
		if _, err := config.Environment(datconf.Provider(request.Provider)); err != nil {
			warnings = append(warnings, newWarning(reasonParamsIgnored, "annotation %s: %v", v1alpha1.AnnotationProvider, err))
		}
	}
	return warnings
}

func describeFault(port v1alpha1.Port) string {
	return fmt.Sprintf("%s port %d: %s", port.Device, port.Port, port.Reason)
}
