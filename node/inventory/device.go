package inventory

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

// device is what the ports of one RDMA device share.
type device struct {
	name     string
	root     sysfs.Dir
	dir      sysfs.Device
	function Function
	virtual  bool // an SR-IOV VF
	software bool
	nodeType string
	model    string
	guid     string // empty unless it is set
	zeroGUID bool
	pci      string // empty for a software device
	key      string
	numaNode *int32
	uverbs   string // the host's path of the verbs node, if it exists
	hasCM    bool
	// manages names the device on the same function that has verbs, if this one has none.
	manages string
}

func (d *device) read() {
	d.dir = sysfs.DeviceAt(d.root, d.name)
	d.nodeType, d.virtual = d.dir.Label("node_type"), d.dir.Virtual()
	d.software, d.model = d.dir.Software(), d.dir.Model()
	if guid := d.dir.Text("node_guid"); isZero(guid) {
		d.zeroGUID = guid != ""
	} else {
		d.guid = strings.ReplaceAll(guid, ":", "")
	}
	d.locate()
}

// locate finds the device's place in the machine, which unlike its name is the same after a reboot.
func (d *device) locate() {
	function, subfunction := d.dir.Function()
	parent := d.dir.Sub("device")
	if d.key = d.dir.Location(); function != "" {
		d.pci = function.Name()
	}
	d.function = Function{dir: cmp.Or(function, parent), Borrowed: subfunction}
	if node, ok := d.function.dir.Number("numa_node"); ok && node >= 0 {
		d.numaNode = &node
	}
}

// compareDevices decides which of two devices in one place gets the plain key, and orders those that are skipped.
func compareDevices(a, b device) int {
	return cmp.Or(cmp.Compare(a.pci, b.pci), compareNumbered(a.name, b.name))
}

// ports returns the ports that belong in a pool, and one entry for each reason why others do not.
func (d device) ports() ([]*Port, []v1alpha1.SkippedDevice) {
	numbers := d.dir.PortNumbers()
	if reason := d.unusable(numbers); reason != "" {
		return nil, []v1alpha1.SkippedDevice{{Device: d.name, Reason: reason}}
	}
	var ports []*Port
	var reasons []string
	skippedFor := map[string][]int32{}
	for _, number := range numbers {
		port, reason := d.readPort(number, len(numbers))
		if reason == "" {
			ports = append(ports, &port)
			continue
		}
		if skippedFor[reason] == nil {
			reasons = append(reasons, reason)
		}
		skippedFor[reason] = append(skippedFor[reason], number)
	}
	var skipped []v1alpha1.SkippedDevice
	for _, reason := range reasons {
		skipped = append(skipped, v1alpha1.SkippedDevice{Device: d.name, Reason: describe(skippedFor[reason]) + ": " + reason})
	}
	return ports, skipped
}

// unusable says why none of the device's ports belongs in a pool.
func (d device) unusable(ports []int32) string {
	switch {
	case d.nodeType != "CA" && d.nodeType != "RNIC" && d.nodeType != "":
		return fmt.Sprintf("node type %q is not InfiniBand, RoCE or iWARP; such a device (EFA, usNIC) needs its vendor's plugin", d.nodeType)
	case d.manages != "":
		return "the management device of " + d.manages + ", with no verbs of its own"
	case len(ports) == 0:
		return "no port can be read in sysfs; look for driver errors in the kernel log"
	}
	return ""
}

// describe keeps a switch's hundreds of ports to a few words.
func describe(ports []int32) string {
	if len(ports) == 1 {
		return fmt.Sprintf("port %d", ports[0])
	}
	return fmt.Sprintf("%d ports from %d to %d", len(ports), ports[0], ports[len(ports)-1])
}

// isZero reports whether a GUID or GID is unset.
func isZero(hexGroups string) bool {
	return strings.Trim(hexGroups, "0:") == ""
}
