package sysfs

import (
	"cmp"
	"strings"
)

// Location is d's place in the machine, which unlike its name is the same after a reboot.
func (d Device) Location() string {
	function, subfunction := d.Function()
	if subfunction {
		parent := d.Sub("device")
		return function.Name() + "-sf" + cmp.Or(parent.Text("sfnum"), parent.Real().Name())
	}
	if function != "" {
		return function.Name()
	}
	if guid := strings.ReplaceAll(d.Text("node_guid"), ":", ""); strings.Trim(guid, "0") != "" {
		return guid
	}
	return d.Name()
}

// InSlot reports whether a port's slot is at d's location. A slot is a location and "-p" with the port's number,
// and may have further words around that. Software devices on one interface have the same location.
func (d Device) InSlot(slot string) bool { return strings.Contains("-"+slot, "-"+d.Location()+"-p") }
