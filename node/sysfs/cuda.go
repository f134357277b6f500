package sysfs

import (
	"cmp"
	"regexp"
	"strings"
)

var deviceMinor = regexp.MustCompile(`Device Minor:\s*(\d+)`)

// NearestCUDAGPUs returns the PCI addresses of the NVIDIA GPUs that are closest to d, among those whose device
// nodes this container has. Closest is below the most bridges in common, and then on the same NUMA node.
func (d Device) NearestCUDAGPUs() []string {
	adapter, _ := d.Function()
	var nearest []string
	best := -1
	driver := d.root.Sub("proc", "driver", "nvidia", "gpus")
	for _, address := range driver.Names() {
		minor := deviceMinor.FindStringSubmatch(driver.Sub(address).Text("information"))
		if minor == nil || !d.root.Has("dev/nvidia"+minor[1]) {
			continue
		}
		gpu := d.root.Sub("sys", "bus", "pci", "devices", address).Real()
		closeness := 2 * sharedDepth(adapter.Real(), gpu)
		if gpu.Text("numa_node") == adapter.Text("numa_node") {
			closeness++
		}
		switch cmp.Compare(closeness, best) {
		case 1:
			nearest, best = []string{address}, closeness
		case 0:
			nearest = append(nearest, address)
		}
	}
	return nearest
}

// sharedDepth counts the elements with which two paths both begin.
func sharedDepth(a, b Dir) int {
	ours, theirs := strings.Split(string(a), "/"), strings.Split(string(b), "/")
	depth := 0
	for depth < min(len(ours), len(theirs)) && ours[depth] == theirs[depth] {
		depth++
	}
	return depth
}
