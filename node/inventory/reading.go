package inventory

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/linkstate"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

// DetailInterval is how often a port is asked for more than its state.
const DetailInterval = 10 * time.Second

// Details are the facts about a port that its status sums up or leaves out.
type Details struct {
	// PCIe is the path from the adapter to the processor.
	PCIe []sysfs.PCIeLink
	// ZeroGUID says that the device shows a node GUID, and that this is not set.
	ZeroGUID bool
	// NoAddress says that the port is known to have no IP address on the host.
	NoAddress bool
}

// Counters is one reading of the counters that concern a port's own link.
type Counters struct {
	Time   time.Time
	Values map[string]uint64
}

// A reading is what a port's adapter has answered. All but state is as old as counters.
type reading struct {
	state, physicalState string
	rate                 int64
	// beenUp says that a link which is down shows signs of having been up.
	beenUp       bool
	nvSwitch     bool
	firmware     string
	mtu          int32
	pcie         []sysfs.PCIeLink
	gidAddresses []netip.Addr
	hasGIDs      bool
	counters     Counters
}

// read asks the adapter, and so may block for as long as that hangs. last is the zero value at first.
func read(now time.Time, port Port, last reading) reading {
	attrs, r := port.Sysfs, last
	if last.state == "" && port.physical() && port.Status.Transport == v1alpha1.TransportIB {
		r.nvSwitch = attrs.Device().ManagesNVSwitch()
	}
	r.state = cmp.Or(attrs.State(), v1alpha1.PortStateUnknown)
	if r.state == last.state && now.Sub(last.counters.Time) < DetailInterval {
		return r
	}
	r.rate, r.physicalState, r.beenUp = attrs.Rate(r.state), "", false
	if !linkstate.IsActive(r.state) {
		r.physicalState, r.beenUp = attrs.PhysicalState(), attrs.HasBeenUp()
	}
	r.firmware, r.mtu, r.pcie = attrs.Device().Firmware(), attrs.MTU(), attrs.Device().PCIe()
	if port.Status.Transport == v1alpha1.TransportRoCE {
		r.gidAddresses, r.hasGIDs = attrs.GIDAddresses()
	}
	r.counters = Counters{Time: now}
	if !port.Virtual() { // it would show those of its physical function, or none
		r.counters.Values = attrs.LinkErrors()
	}
	return r
}
