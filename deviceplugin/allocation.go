package deviceplugin

import (
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	pluginapi "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/inventory"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

// An allocation is what one container gets of one resource.
type allocation struct {
	// devices is keyed by the names of CDI devices.
	devices map[string]hostFiles
}

// hostFiles is what one CDI device stands for.
type hostFiles struct {
	nodes []string
	// sysfs is a directory to mount read-only, or empty.
	sysfs string
}

func (f hostFiles) mountPoint() string { return path.Join(sysfs.HostMount, f.sysfs) }

// newAllocation opens a port that is down, so that it can be used once it is up, but not one that is
// withheld: libraries such as NCCL take every active port that they can open.
// A probe, whose job is the unhealthy ones, gets everything, and their counters.
func newAllocation(resource corev1.ResourceName, groups []group) allocation {
	a := allocation{devices: map[string]hostFiles{}}
	probe := resource == v1alpha1.ResourceProbe
	var umad inventory.UmadNodes
	for _, g := range groups {
		for _, port := range g.ports {
			if port.Withheld && !probe {
				continue
			}
			var umadNode string
			if g.umad {
				umadNode = umad.Of(port)
			}
			maps.Copy(a.devices, cdiDevices(port, umadNode, probe))
		}
	}
	return a
}

// cdiNames returns the qualified names of the CDI devices, in order.
func (a allocation) cdiNames() []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(a.devices)) {
		names = append(names, cdiKind+"="+name)
	}
	return names
}

func (a allocation) response(useCDI bool) *pluginapi.ContainerAllocateResponse {
	response := &pluginapi.ContainerAllocateResponse{}
	if useCDI {
		for _, name := range a.cdiNames() {
			response.CdiDevices = append(response.CdiDevices, &pluginapi.CDIDevice{Name: name})
		}
		return response
	}
	var nodes []string
	mounts := map[string]string{}
	for _, files := range a.devices {
		nodes = append(nodes, files.nodes...)
		if files.sysfs != "" {
			mounts[files.sysfs] = files.mountPoint()
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(mounts)) {
		response.Mounts = append(response.Mounts, &pluginapi.Mount{HostPath: dir, ContainerPath: mounts[dir], ReadOnly: true})
	}
	slices.Sort(nodes)
	for _, node := range slices.Compact(nodes) {
		response.Devices = append(response.Devices, &pluginapi.DeviceSpec{HostPath: node, ContainerPath: node, Permissions: "rw"})
	}
	return response
}
