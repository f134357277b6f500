package audit

import (
	"fmt"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
)

// minPCIePercent of a link's rate is what its PCIe path must carry. It lets pass what makers sell
// together, such as 56 Gb/s on the 50 of Gen3 x8.
const minPCIePercent = 85

func (s subject) pcieDowngraded() string {
	for _, link := range s.Details.PCIe {
		if link.BitsPerSecond < link.MaxBitsPerSecond {
			return fmt.Sprintf("the PCIe link above %s runs at %s, where both ends have %s, and carries about %s; reseat the card or its riser",
				link.Slot, v1alpha1.PCIeLink(link.Lanes), v1alpha1.PCIeLink(link.MaxLanes), display.Rate(link.BitsPerSecond))
		}
	}
	return ""
}

func (s subject) pcieTooSlow() string {
	for _, link := range s.Details.PCIe {
		if s.gpus.Bridges[link.Slot] {
			break // traffic to the GPU turns below this link, which may be slower by design
		}
		if link.MaxBitsPerSecond*100 < s.Status.BitsPerSecond*minPCIePercent {
			return fmt.Sprintf("the PCIe link above %s is %s, and carries about %s of the port's %s; check the slot's width and generation, or use another",
				link.Slot, v1alpha1.PCIeLink(link.MaxLanes), display.Rate(link.MaxBitsPerSecond), display.Rate(s.Status.BitsPerSecond))
		}
	}
	return ""
}
