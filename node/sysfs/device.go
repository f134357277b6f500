package sysfs

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// HostMount is where a runner's container finds, at their usual paths, those directories of the host's
// sysfs that hold its devices. Outside the host's network namespace, its own sysfs has no counters.
const HostMount = "/run/kubedapl-host"

var pciAddress = regexp.MustCompile(`^[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$`)

// A Device is an RDMA device.
type Device struct {
	Dir

	root Dir
}

// DeviceAt returns the named device of the machine whose sys/ is in root. It need not exist.
func DeviceAt(root Dir, name string) Device {
	return Device{root.Sub("sys", "class", "infiniband", name), root}
}

// Devices returns every device of the machine whose sys/ is in root.
func Devices(root Dir) []Device {
	var devices []Device
	for _, name := range root.Sub("sys", "class", "infiniband").Names() {
		devices = append(devices, DeviceAt(root, name))
	}
	return devices
}

// Function returns the directory of the PCI function behind d, if any, and whether d is a subfunction of that.
func (d Device) Function() (function Dir, subfunction bool) {
	parent := d.Sub("device").Real()
	switch above := parent.Sub(".."); {
	case pciAddress.MatchString(parent.Name()):
		return parent, false
	case pciAddress.MatchString(above.Name()):
		return above, true
	}
	return "", false
}

// Virtual reports whether d is an SR-IOV virtual function.
func (d Device) Virtual() bool { return d.Has("device/physfn") }

// Software reports whether d exists with no adapter behind it. Older kernels give rxe the device of
// its netdev, but only rxe has a parent attribute.
func (d Device) Software() bool {
	return d.Has("ports") && (!d.Has("device") || d.Has("parent"))
}

// BoardID returns the maker's name for the card and its firmware settings, if the driver shows one.
func (d Device) BoardID() string { return d.Text("board_id") }

// Firmware returns the adapter's firmware version, if the driver shows one.
func (d Device) Firmware() string {
	if d.Software() {
		return ""
	}
	return d.Text("fw_ver")
}

// Model identifies the kind of adapter by its board ID, or else by its PCI IDs, as in 8086:1592.
func (d Device) Model() string {
	if d.Software() {
		return ""
	}
	function, _ := d.Function()
	vendor, device := function.Text("vendor"), function.Text("device")
	if vendor == "" || device == "" {
		return d.BoardID()
	}
	return cmp.Or(d.BoardID(), strings.TrimPrefix(vendor, "0x")+":"+strings.TrimPrefix(device, "0x"))
}

// absolute returns the path that a directory without symbolic links has if d's root is /.
func (d Device) absolute(dir Dir) string {
	path, ok := strings.CutPrefix(string(dir), string(d.root.Real().Sub("sys")))
	if !ok || dir == "" {
		return ""
	}
	return "/sys" + path
}

// FromHost returns d as the host sees it if [HostMount] has it, and else d.
// Use that for ports. The PCIe links above an adapter are only in the container's own sysfs.
func (d Device) FromHost() Device {
	if path := d.absolute(d.Real()); path != "" {
		if mounted := d.root.Sub(HostMount, path); mounted.Has("ports") {
			d.Dir = mounted
		}
	}
	return d
}

// PortNumbers lists d's ports in order.
func (d Device) PortNumbers() []int32 {
	var numbers []int32
	for _, name := range d.Sub("ports").Names() {
		if number, err := strconv.ParseInt(name, 10, 32); err == nil {
			numbers = append(numbers, int32(number))
		}
	}
	slices.Sort(numbers)
	return numbers
}
