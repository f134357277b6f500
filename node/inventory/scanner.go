package inventory

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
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
	// AlsoGranted, if set, reports whether a virtual function that is in no pool can be granted all the same.
	AlsoGranted func(Port) bool
	// History is updated by each scan. The caller loads and saves it.
	History history.Store
	// Wait bounds a scan's wait for the adapters. Zero is long enough for any that has not hung.
	Wait time.Duration

	pollers map[string]*poller // by slot
	host    host
}

// slowInterval is how often a Scanner reads what seldom changes and is costly to read.
const slowInterval = time.Minute

// host is what a Scanner knows of the machine around its adapters.
type host struct {
	read          time.Time
	defaultRoutes map[string]bool         // by netdev
	addresses     map[string][]netip.Addr // by netdev
	gpus          sysfs.GPUs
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
	assignSlots(found)
	if len(found) > 0 && now.Sub(s.host.read) >= slowInterval {
		s.host = host{now, sysfs.DefaultRouteNetdevs(root), sysfs.Addresses(root), sysfs.ReadGPUs(root)}
	}
	inv.GPUs = s.host.gpus
	found = s.readLinks(now, found)

	missing := s.missing(found)
	s.recordPorts(found)
	ports := slices.SortedFunc(slices.Values(slices.Concat(found, missing)), compareRails)
	s.Layout.arrange(&inv, ports, &s.History)
	s.recordPools(ports)
	return inv, nil
}

// readLinks asks the adapters about those of ports that could be granted; the others' states stay unknown.
// It returns ports without those that have just appeared and are yet to answer, as their pools are not known.
func (s *Scanner) readLinks(now time.Time, ports []*Port) []*Port {
	exclusions := make([]bool, len(s.Layout.ExcludePorts))
	s.poll(now, slices.DeleteFunc(slices.Clone(ports), func(port *Port) bool {
		placed := s.Layout.place(port, exclusions)
		return placed.excluded || placed.reason != "" && (s.AlsoGranted == nil || !s.AlsoGranted(*port))
	}))
	known := make([]*Port, 0, len(ports))
	for _, port := range ports {
		if p, polled := s.pollers[port.Status.Slot]; polled {
			switch {
			case p.hung(now):
				port.describeHung(p.last)
			case p.last.state == "":
				continue
			default:
				port.describe(p.last, s.host.addresses)
			}
		}
		known = append(known, port)
	}
	return known
}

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
