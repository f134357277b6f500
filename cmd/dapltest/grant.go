package main

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/dapl/provider"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

// portsVariable starts the name of each variable that lists a container's ports of one pool.
// It is v1alpha1.PortsEnv, which this program cannot import without linking Kubernetes.
const portsVariable = "KUBEDAPL_PORTS_"

// grantedDevices returns the devices that the variables name. It is empty outside a container that holds ports.
func grantedDevices(environ []string) []string {
	var devices []string
	for _, variable := range environ {
		if name, ports, _ := strings.Cut(variable, "="); strings.HasPrefix(name, portsVariable) {
			for port := range strings.SplitSeq(ports, ",") {
				device, _, _ := strings.Cut(port, ":")
				devices = append(devices, device)
			}
		}
	}
	return devices
}

// checkGrant reports the devices that a container sees under root but was not granted.
func checkGrant(root sysfs.Dir, environ []string) []provider.Finding {
	granted := grantedDevices(environ)
	if len(granted) == 0 {
		return nil
	}
	usable := usableDevices(root)
	var open, closed []string
	for _, device := range sysfs.Devices(root) {
		name := device.Name()
		if slices.Contains(granted, name) {
			continue
		}
		if usable[name] {
			open = append(open, name)
		} else {
			closed = append(closed, name)
		}
	}
	var findings []provider.Finding
	if len(open) > 0 {
		findings = append(findings, provider.Finding{
			Topic: "grant", Severity: provider.Warning,
			Message: fmt.Sprintf("not among the container's ports, yet open to libraries that take every device: %s", strings.Join(open, ", ")),
			Remedy: "unless they were down or had other names when the pod started, remove privileged: true, a mount of /dev/infiniband or " +
				"whatever other device plugin supplies them; or set UCX_NET_DEVICES=$KUBEDAPL_PORTS",
		})
	}
	if len(closed) > 0 {
		findings = append(findings, provider.Finding{
			Topic: "grant", Severity: provider.OK,
			Message: fmt.Sprintf("not granted and closed to this container, though ibstat lists them: %s", strings.Join(closed, ", ")),
		})
	}
	return findings
}

// usableDevices returns the devices whose uverbs node this process may open.
func usableDevices(root sysfs.Dir) map[string]bool {
	usable := map[string]bool{}
	nodes := root.Sub("sys", "class", "infiniband_verbs")
	for _, node := range nodes.Names() {
		usable[nodes.Sub(node).Text("ibdev")] = unix.Access(string(root.Sub("dev", "infiniband", node)), unix.R_OK|unix.W_OK) == nil
	}
	return usable
}
