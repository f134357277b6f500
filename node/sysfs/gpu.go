package sysfs

import (
	"slices"
	"strings"
)

// GPUs describes a machine's GPUs, as far as they concern its adapters. The zero value has none.
type GPUs struct {
	// Bridges holds the slots, as in [PCIeLink], of the bridges that have a GPU below them.
	Bridges map[string]bool
	// LackPeerMemory says that NVIDIA's driver has no way to show GPU memory to an adapter.
	LackPeerMemory bool
}

var (
	gpuVendors = []string{"0x10de", "0x1002"} // NVIDIA and AMD
	gpuClasses = []string{"0x03", "0x12"}     // display controllers and processing accelerators

	// peerMemory is where NCCL and UCX look for the module that does without dma-buf.
	peerMemory = []string{"sys/module/nvidia_peermem", "sys/module/nv_peer_mem", "sys/kernel/mm/memory_peers/nv_mem", "sys/kernel/mm/memory_peers/nv_mem_nc"}
)

// ReadGPUs describes the GPUs of the machine whose sys/ is in root.
func ReadGPUs(root Dir) GPUs {
	// Only the open driver has dma-buf, and only the other taints the kernel as proprietary.
	proprietary := strings.Contains(root.Text("sys/module/nvidia/taint"), "P")
	gpus := GPUs{Bridges: map[string]bool{}, LackPeerMemory: proprietary && !slices.ContainsFunc(peerMemory, root.Has)}
	functions := root.Sub("sys", "bus", "pci", "devices")
	for _, name := range functions.Names() {
		function := functions.Sub(name)
		if !function.isGPU() {
			continue
		}
		for bridge := function.Real().Sub(".."); pciAddress.MatchString(bridge.Name()); bridge = bridge.Sub("..") {
			gpus.Bridges[bridge.slot()] = true
		}
	}
	return gpus
}

// isGPU reports whether the PCI function in d is one.
func (d Dir) isGPU() bool {
	class := d.Text("class")
	return slices.ContainsFunc(gpuClasses, func(prefix string) bool { return strings.HasPrefix(class, prefix) }) &&
		slices.Contains(gpuVendors, d.Text("vendor"))
}
