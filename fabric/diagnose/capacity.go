package diagnose

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// nearly is how close two capacities must be to count as the same.
const nearly = 0.9

// setCapacities works out what each hardware port's link and PCIe slot allow.
func (f *fabric) setCapacities() {
	for _, p := range f.ports {
		if p.software || p.link == 0 {
			continue
		}
		// A virtual machine may show invented PCIe links, which a port then outruns.
		if p.best > p.pcie.BitsPerSecond/4*5 {
			p.pcie = v1alpha1.PCIeFacts{}
		}
		p.peak, p.capacity = p.through(p.pcie.BitsPerSecond), p.through(lowest(p.pcie.BitsPerSecond, p.pcie.SharedBitsPerSecond))
	}
	for _, ports := range f.rails {
		capacities := make([]float64, len(ports))
		for i, p := range ports {
			capacities[i] = p.capacity
		}
		slices.Sort(capacities)
		for _, p := range ports {
			p.hasEqual = len(ports) > 1 && capacities[len(ports)-2] >= nearly*p.capacity
		}
	}
}

// through is what the port is held to in a slot of this rate, or of zero if that is not known.
// No slot excuses less than a fifth: such a port is not worth its link.
func (p *port) through(slot int64) float64 {
	return max(lowest(p.payload(), float64(slot)), p.payload()/5)
}

// payload is the link's rate less its coding, which InfiniBand includes up to QDR.
func (p *port) payload() float64 {
	if p.transport == v1alpha1.TransportIB && p.link <= 40e9 {
		return float64(p.link) * 8 / 10
	}
	return float64(p.link)
}

// limitedBy reports whether a partner is too slow to show what p can do, while a better one exists.
func (p *port) limitedBy(partner *port) bool { return p.hasEqual && p.outruns(partner) }

// outruns reports whether a partner's link or slot is slower than p's.
func (p *port) outruns(partner *port) bool {
	return partner.capacity > 0 && partner.capacity < nearly*p.capacity
}
