package podwebhook

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// setInterfaces corrects the device plugin's variables for a pod with interfaces of its own. The plugin
// knows only the host's, which such a pod cannot use, and nobody knows the pod's addresses yet.
func setInterfaces(container *corev1.Container, interfaces []string) {
	if len(interfaces) == 0 {
		return
	}
	for _, variable := range []corev1.EnvVar{{Name: v1alpha1.EnvNetdevs, Value: strings.Join(interfaces, ",")}, {Name: v1alpha1.EnvAddresses}} {
		if !slices.ContainsFunc(container.Env, func(env corev1.EnvVar) bool { return env.Name == variable.Name }) {
			// First, so that the container's other variables can refer to it.
			container.Env = slices.Insert(container.Env, 0, variable)
		}
	}
}

// isInterfaceVariable reports whether setInterfaces may have added env.
func isInterfaceVariable(env corev1.EnvVar) bool {
	return env.Name == v1alpha1.EnvNetdevs || env.Name == v1alpha1.EnvAddresses
}
