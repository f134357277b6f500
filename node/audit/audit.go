// Package audit finds, before any traffic, what will hold back a node's ports.
package audit

import (
	"fmt"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/internal/display"
	"github.com/kubedapl/kubedapl/internal/portconfig"
	"github.com/kubedapl/kubedapl/node/inventory"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

// A subject is a port in its node.
type subject struct {
	*inventory.Port

	// like holds the node's ports of the same pool and model, this one included.
	like []*inventory.Port
	gpus sysfs.GPUs
}

// Each check returns its warning's message, or "".
var checks = []struct {
	reason v1alpha1.WarningReason
	check  func(subject) string
}{
	{v1alpha1.WarningPCIeDowngraded, subject.pcieDowngraded},
	{v1alpha1.WarningPCIeTooSlow, subject.pcieTooSlow},
	{v1alpha1.WarningLowLinkRate, subject.lowLinkRate},
	{v1alpha1.WarningNoAddress, subject.noAddress},
	{v1alpha1.WarningZeroGUID, subject.zeroGUID},
	{v1alpha1.WarningNoGPUDirect, subject.noGPUDirect},
}

// Node gives the ports in inv's pools their warnings.
func Node(inv inventory.Inventory) {
	type likeness struct{ pool, model string }
	groups := map[likeness][]*inventory.Port{}
	for i, port := range inv.Ports {
		key := likeness{port.Status.Pool, port.Status.Model}
		groups[key] = append(groups[key], &inv.Ports[i])
	}
	for _, like := range groups {
		for _, port := range like {
			for _, c := range checks {
				if message := c.check(subject{port, like, inv.GPUs}); message != "" {
					port.Status.Warnings = append(port.Status.Warnings, v1alpha1.PortWarning{Reason: c.reason, Message: message})
				}
			}
		}
	}
}

func (s subject) lowLinkRate() string {
	rate := s.Status.BitsPerSecond
	if rate == 0 || s.Status.Software || s.Virtual() {
		return ""
	}
	// The two ports of a card may be on different networks, so the same port of other cards is the better guide.
	peers := slices.DeleteFunc(slices.Clone(s.like), func(other *inventory.Port) bool { return other.Place() != s.Place() })
	if len(peers) == 1 {
		peers = s.like
	}
	fastest := rate
	for _, other := range peers {
		fastest = max(fastest, other.Status.BitsPerSecond)
	}
	if rate == fastest {
		return ""
	}
	return fmt.Sprintf("the link runs at %s, and similar ports of this node at %s; reseat its cable, and check the switch port's speed",
		display.Rate(rate), display.Rate(fastest))
}

func (s subject) noAddress() string {
	if !s.Details.NoAddress {
		return ""
	}
	if config, err := portconfig.Resolve(s.Status, ""); err != nil || config.Params.CM != datconf.CMRDMA {
		return ""
	}
	return "the port has no IP address on the host, so only pods with an interface of their own on it can connect; give its interface an address"
}

func (s subject) zeroGUID() string {
	if !s.Details.ZeroGUID || s.Status.Software {
		return ""
	}
	return "the device's node GUID is zero, which can break rdma_cm; give it a GUID or a MAC address, and bind its driver again"
}
