package portwatch

import (
	"slices"

	"github.com/kubedapl/kubedapl/node/sysfs"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// pcieOf returns what a port's PCIe links carry for it, alone and while the others are loaded too.
func pcieOf(own attributes, others []attributes) runnerapi.PCIe {
	if len(own.pcie) == 0 {
		return runnerapi.PCIe{}
	}
	pcie := runnerapi.PCIe{BitsPerSecond: own.pcie[0].BitsPerSecond, MaxBitsPerSecond: own.pcie[0].MaxBitsPerSecond}
	share := own.demand()
	for _, link := range own.pcie {
		pcie.BitsPerSecond = min(pcie.BitsPerSecond, link.BitsPerSecond)
		pcie.MaxBitsPerSecond = min(pcie.MaxBitsPerSecond, link.MaxBitsPerSecond)
		var demands []int64
		for _, other := range others {
			if slices.ContainsFunc(other.pcie, func(l sysfs.PCIeLink) bool { return l.Slot == link.Slot }) {
				demands = append(demands, other.demand())
			}
		}
		share = min(share, fairShare(link.BitsPerSecond, demands))
	}
	if share < own.demand() {
		pcie.SharedBitsPerSecond = share
	}
	return pcie
}

// demand is the most that the port can move alone.
func (a attributes) demand() int64 {
	most := a.rate
	for _, link := range a.pcie {
		most = min(most, link.BitsPerSecond)
	}
	return most
}

// fairShare is what a link leaves for one more user, if each of the others gets its demand or an equal part.
func fairShare(capacity int64, demands []int64) int64 {
	users := int64(len(demands)) + 1
	for _, demand := range slices.Sorted(slices.Values(demands)) {
		capacity -= min(demand, capacity/users)
		users--
	}
	return capacity
}
