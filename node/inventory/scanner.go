package inventory

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/Mellanox/rdmamap"

	"github.com/kubedapl/kubedapl/node/history"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

// A Scanner takes snapshots of one node. It is not safe for concurrent use.
type Scanner struct {
	// Root holds the node's sys/, dev/ and proc/net/.
	Root   string
	Layout Layout
	// History is updated by each scan. The caller loads and saves it.
	History history.Store

	adapters   map[string]*adapterFacts // by port ID
	routes     map[string]bool          // the netdevs with a default route
	routesRead time.Time
}

// rdmamap is configured through package variables, so scans take turns.
var rdmamapMu sync.Mutex

// Scan takes a snapshot. A node without RDMA has an empty inventory, and a device
// that cannot be read is skipped or unhealthy; neither is an error.
func (s *Scanner) Scan(now time.Time) (Inventory, error) {
	root := sysfs.Dir(s.Root)
	devices, err := readDevices(root)
	if err != nil {
		return Inventory{}, err
	}
	// `rdma system set netns` changes this parameter too.
	inv := Inventory{ExclusiveNamespaces: root.Text("sys/module/ib_core/parameters/netns_mode") == "N"}
	var found []*Port
	for _, dev := range devices {
		ports, skipped := dev.ports()
		found = append(found, ports...)
		inv.Skipped = append(inv.Skipped, skipped...)
	}
	separateKeys(found)
	s.identify(found)
	s.recordLinks(now, found)
	s.Layout.arrange(&inv, found, &s.History)
	s.recordPools(inv.Ports)
	return inv, nil
}

// readDevices returns the devices in PCI order.
func readDevices(root sysfs.Dir) ([]device, error) {
	class := filepath.Join(string(root), "sys", "class")
	if _, err := os.Stat(class); err != nil {
		return nil, fmt.Errorf("find sysfs (the root must be the folder that holds sys/ and dev/): %w", err)
	}
	names, err := deviceNames(filepath.Join(class, "infiniband"))
	if err != nil {
		return nil, err
	}
	devices := make([]device, len(names))
	uverbs, hasCM := verbsNodes(root), root.Has(rdmaCM)
	withVerbs := map[string]string{} // device names, by key
	for i, name := range names {
		node, registered := uverbs[name]
		devices[i] = device{name: name, root: root, uverbs: node, hasCM: hasCM}
		devices[i].read()
		if registered && devices[i].pci != "" {
			withVerbs[devices[i].key] = name
		}
	}
	for i, dev := range devices {
		if _, registered := uverbs[dev.name]; !registered && !dev.software {
			devices[i].manages = withVerbs[dev.key]
		}
	}
	slices.SortFunc(devices, compareDevices)
	return devices, nil
}

// deviceNames completes rdmamap's list, which reports a failure as no hardware and leaves out
// the real directories that replace symbolic links in a support bundle.
func deviceNames(class string) ([]string, error) {
	entries, err := os.ReadDir(class)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list RDMA devices: %w", err)
	}
	rdmamapMu.Lock()
	defer rdmamapMu.Unlock()
	rdmamap.RdmaClassDir = class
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
	for _, port := range ports {
		if taken[port.ID()] {
			port.Key += "-" + port.Status.Device
		}
		taken[port.ID()] = true
	}
}
