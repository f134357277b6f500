package sysfs

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/kubedapl/kubedapl/internal/linkstate"
)

// A Port is one port of a device. The zero value has no attributes and no counters.
type Port struct {
	Dir

	device Device
	number int32
}

// Port returns one of d's ports.
func (d Device) Port(number int32) Port {
	return Port{d.Sub("ports", strconv.Itoa(int(number))), d, number}
}

// Device returns the device that p belongs to.
func (p Port) Device() Device { return p.device }

// Link returns the link's state and its rate in bits per second. Each read is a firmware command on
// some adapters, and takes the kernel's lock on all network interfaces on others.
func (p Port) Link() (state string, bitsPerSecond int64) {
	state = p.State()
	return state, p.Rate(state)
}

// State returns the link's state.
func (p Port) State() string { return p.Label("state") }

// Rate returns the bits per second of a link in this state.
func (p Port) Rate(state string) int64 {
	if state == linkstate.Down {
		return 0 // its rate is a placeholder
	}
	number, _, _ := strings.Cut(p.Text("rate"), " Gb/sec") // as in "2.5 Gb/sec (1X SDR)"
	gigabits, _ := strconv.ParseFloat(number, 64)
	return int64(gigabits * 1e9)
}

// PhysicalState returns the state of the link's lowest layer, such as Polling or LinkUp.
func (p Port) PhysicalState() string { return p.Label("phys_state") }

// HasBeenUp reports whether a port that is down shows signs of having had a link since its driver loaded.
func (p Port) HasBeenUp() bool {
	drops, _ := p.Sub("counters").count("link_downed")
	carriers, _ := p.netdev().count("carrier_up_count")
	return drops > 0 || carriers > 0 || p.PhysicalState() == "LinkUp"
}

// HostPath returns the directory to mount under [HostMount] for the port's counters, as a path on the host.
// It is the PCI function's, which holds its netdevs too, and stays when they or the device are renamed or
// moved into a pod. The container's own sysfs shows all else that is in it.
func (p Port) HostPath() string {
	function, _ := p.device.Function()
	return p.device.absolute(cmp.Or(function, p.device.Real()))
}

func (p Port) infiniBand() bool { return p.Text("link_layer") == "InfiniBand" }
