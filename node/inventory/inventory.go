// Package inventory finds a node's RDMA ports in sysfs, judges their health and sorts them into pools.
package inventory

import (
	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

// Inventory is one snapshot of a node's RDMA devices.
type Inventory struct {
	// Ports are those in a pool, missing ones too, in PCI order. Ports of software devices come last.
	Ports []Port
	// Unpooled are the VFs that no pool selects, empty cages and NVSwitch bridges. They are also in Skipped.
	Unpooled []Port
	Skipped  []v1alpha1.SkippedDevice
	// Unmatched names the parts of the configuration that no port falls under.
	Unmatched []string
	// ExclusiveNamespaces says that the kernel shows each device in one network namespace only.
	ExclusiveNamespaces bool
	GPUs                sysfs.GPUs
}

// Port is a port and what a container needs in order to use it.
type Port struct {
	Status v1alpha1.Port
	// Key is the part of the port's slot that is in the kubelet's device IDs. It is unique among those of its transport.
	Key string
	// DeviceNodes are the host's paths of the character devices that open the port, if they exist.
	DeviceNodes []string
	Function    Function
	Details     Details
	// Withheld says that the port is unhealthy for a reason that a program which opens it would not see.
	Withheld bool
	// Sysfs has the port's counters. It is empty, like root, for a missing port and that of pool soft.
	Sysfs sysfs.Port

	root sysfs.Dir
	vf   bool
	guid string
	// kind is equal for like adapters. Its first word names the chip.
	kind      string
	firstName string
	nvSwitch  bool
	// showsUse says that a link which is down shows signs of having been up.
	showsUse bool
}

// ID is Key made unique on the node.
func (p Port) ID() string { return string(p.Status.Transport) + "-" + p.Key }

// Virtual reports whether the port is that of a virtual function or a subfunction.
func (p Port) Virtual() bool { return p.vf || p.Function.Borrowed }

// physical reports whether the port has a cable of its own.
func (p Port) physical() bool { return !p.Status.Software && !p.Virtual() }

// Withhold makes the port unhealthy. The reason goes before any that it has.
func (p *Port) Withhold(reason string) {
	if p.Status.Reason != "" {
		reason += "; also, " + p.Status.Reason
	}
	p.Withheld, p.Status.Healthy, p.Status.Reason = true, false, reason
}

// All returns the ports in and out of pools, to be changed in place.
func (inv Inventory) All() []*Port {
	var all []*Port
	for _, list := range [][]Port{inv.Ports, inv.Unpooled} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

func (inv *Inventory) skip(port *Port, reason string) {
	entry := v1alpha1.SkippedDevice{Device: port.Status.Device, Reason: reason}
	if n := len(inv.Skipped); n == 0 || inv.Skipped[n-1] != entry {
		inv.Skipped = append(inv.Skipped, entry)
	}
}

// Statuses returns the ports as RDMANode shows them.
func (inv Inventory) Statuses() []v1alpha1.Port {
	statuses := make([]v1alpha1.Port, len(inv.Ports))
	for i, port := range inv.Ports {
		statuses[i] = port.Status
	}
	return statuses
}
