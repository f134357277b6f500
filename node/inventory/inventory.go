// Package inventory finds a node's RDMA ports in sysfs and judges their health.
package inventory

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/Mellanox/rdmamap"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

// Inventory is one snapshot of a node's RDMA devices.
type Inventory struct {
	// Ports are those in a pool, in PCI order. Ports of software devices come last.
	Ports []Port
	// Unpooled are the ports of the VFs that no pool selects. They are also in Skipped.
	Unpooled []Port
	Skipped  []v1alpha1.SkippedDevice
	// Unmatched names the parts of the configuration that no port falls under.
	Unmatched []string
	// ExclusiveNamespaces says that the kernel shows each device in one network namespace only.
	ExclusiveNamespaces bool
}

// Port is a port and what a container needs in order to use it.
type Port struct {
	Status v1alpha1.Port
	// Key identifies the port among those of its transport, across reboots, renames and driver reloads.
	Key string
	// DeviceNodes are the host's paths of the character devices that open the port, if they exist.
	DeviceNodes []string
	Function    Function
	// Withheld says that the port is unhealthy for a reason that a program which opens it would not see.
	Withheld bool
	// Sysfs has the port's counters. It is empty, like root, for the port of pool soft.
	Sysfs sysfs.Port

	root    sysfs.Dir
	virtual bool
}

// ID is Key made unique on the node.
func (p Port) ID() string {
	return string(p.Status.Transport) + "-" + p.Key
}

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

// rdmamap is configured through package variables, so scans take turns.
var rdmamapMu sync.Mutex

// Scan reads the sys/ and dev/ folders under root. A node without RDMA has an empty inventory,
// and a device that cannot be read is skipped or unhealthy; neither is an error.
func Scan(root string, layout Layout) (Inventory, error) {
	class := filepath.Join(root, "sys", "class")
	if _, err := os.Stat(class); err != nil {
		return Inventory{}, fmt.Errorf("find sysfs (the root must be the folder that holds sys/ and dev/): %w", err)
	}

	rdmamapMu.Lock()
	defer rdmamapMu.Unlock()
	rdmamap.RdmaClassDir = filepath.Join(class, "infiniband")

	names, err := deviceNames()
	if err != nil {
		return Inventory{}, err
	}
	devices := make([]device, len(names))
	uverbs, hasCM := verbsNodes(sysfs.Dir(root)), sysfs.Dir(root).Has(rdmaCM)
	for i, name := range names {
		devices[i] = device{name: name, root: sysfs.Dir(root), uverbs: uverbs[name], hasCM: hasCM}
		devices[i].read()
	}
	slices.SortFunc(devices, compareDevices)

	// `rdma system set netns` changes this parameter too.
	inv := Inventory{ExclusiveNamespaces: sysfs.Dir(root).Text("sys/module/ib_core/parameters/netns_mode") == "N"}
	var found []*Port
	for _, dev := range devices {
		ports, skipped := dev.ports()
		found = append(found, ports...)
		inv.Skipped = append(inv.Skipped, skipped...)
	}
	separateKeys(found)
	layout.arrange(&inv, found)
	return inv, nil
}

// deviceNames completes rdmamap's list, which reports a failure as no hardware and leaves out
// the real directories that replace symbolic links in a support bundle.
func deviceNames() ([]string, error) {
	entries, err := os.ReadDir(rdmamap.RdmaClassDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list RDMA devices: %w", err)
	}
	names := rdmamap.GetRdmaDeviceList()
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// separateKeys tells apart the software devices on VLANs of one interface, which share a GUID.
func separateKeys(ports []*Port) {
	taken := map[string]bool{}
	for i := range ports {
		if taken[ports[i].ID()] {
			ports[i].Key += "-" + ports[i].Status.Device
		}
		taken[ports[i].ID()] = true
	}
}
