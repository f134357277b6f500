package audit

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/inventory"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

func (s subject) noGPUDirect() string {
	if s.Status.Software || s.Missing() || s.Status.Pool == v1alpha1.AuxPool(s.Status.Transport) {
		return ""
	}
	if s.gpus.LackPeerMemory {
		return "the GPUs' proprietary driver has neither dma-buf nor nvidia-peermem, so their traffic is copied through host memory; " +
			"load nvidia-peermem, or use the open kernel modules"
	}
	// Some healthy machines have no switch between the two, so only the exception is a sign.
	if len(s.Details.PCIe) == 0 || s.Virtual() || s.besideGPU(s.Port) {
		return ""
	}
	beside := 0
	for _, port := range s.like {
		if s.besideGPU(port) {
			beside++
		}
	}
	if 2*beside <= len(s.like) {
		return ""
	}
	return "no GPU shares a PCIe switch with this adapter, as one does with most similar ports; check that no GPU has left the bus, and that the card is in its slot"
}

func (s subject) besideGPU(port *inventory.Port) bool {
	return slices.ContainsFunc(port.Details.PCIe, func(link sysfs.PCIeLink) bool { return s.gpus.Bridges[link.Slot] })
}
