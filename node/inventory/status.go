package inventory

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/linkstate"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

const maxAddresses = 4

// describe fills in what the port's adapter has answered. host has the addresses of the host's interfaces.
func (p *Port) describe(r reading, host map[string][]netip.Addr) {
	status := &p.Status
	status.State, status.BitsPerSecond, status.Firmware, status.MTU = r.state, r.rate, r.firmware, r.mtu
	p.nvSwitch, p.showsUse, p.Details.PCIe = r.nvSwitch, r.beenUp, r.pcie
	if len(r.pcie) > 0 {
		slowest := slices.MinFunc(r.pcie, func(a, b sysfs.PCIeLink) int { return cmp.Compare(a.BitsPerSecond, b.BitsPerSecond) })
		status.PCIe, status.Uplink = v1alpha1.PCIeLink(slowest.Lanes), r.pcie[len(r.pcie)-1].Slot
	}
	addresses := host[status.Netdev]
	if r.hasGIDs {
		addresses = r.gidAddresses
	}
	for _, address := range addresses[:min(len(addresses), maxAddresses)] {
		status.Addresses = append(status.Addresses, address.String())
	}
	// The kernel keeps an iWARP port in INIT until its interface has an IPv4 address.
	p.Details.NoAddress = r.hasGIDs && len(addresses) == 0 && linkstate.IsActive(r.state) || status.Transport == v1alpha1.TransportIWARP && r.state == linkstate.Init
	status.Reason = cmp.Or(p.linkFault(r.physicalState), p.deviceNodeFault())
	status.Healthy = status.Reason == ""
}

// describeHung keeps what identifies the port from the last reading, if there was one.
func (p *Port) describeHung(last reading) {
	p.nvSwitch, p.Status.Firmware = last.nvSwitch, last.firmware
	p.Status.Reason = "the adapter does not answer; look for driver and firmware errors in the kernel log"
}

// linkFault says why the link carries no traffic, and what to do. It is empty for one that does.
func (p *Port) linkFault(physicalState string) string {
	switch state, transport := p.Status.State, p.Status.Transport; {
	case linkstate.IsActive(state):
		return ""
	case state == v1alpha1.PortStateUnknown:
		return "the link's state cannot be read; look for driver errors in the kernel log"
	case transport == v1alpha1.TransportIB && (state == linkstate.Init || state == linkstate.Armed):
		return "the link is " + state + ": no subnet manager has activated it; check that one is running"
	case transport == v1alpha1.TransportIWARP && state == linkstate.Init:
		return "the link is INIT: iWARP needs an IPv4 address; give the port's interface one"
	}
	return fmt.Sprintf("the link is %s (physical state %s); check that the interface is up, then its cable and switch port",
		p.Status.State, cmp.Or(physicalState, "unknown"))
}

func (p *Port) deviceNodeFault() string {
	switch {
	case len(p.DeviceNodes) == 0:
		return "no uverbs device node in /dev/infiniband; load the ib_uverbs module"
	case p.Status.Transport == v1alpha1.TransportIWARP && !slices.Contains(p.DeviceNodes, rdmaCM):
		return "no device node " + rdmaCM + ", without which iWARP cannot connect; load the rdma_ucm module"
	}
	return ""
}
