package portwatch

import (
	"fmt"
	"slices"

	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/node/sysfs"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// Locate finds adapter by its slot. Its old name may now be another adapter's, whose result must not be taken for its own.
func (m *Machine) Locate(adapter runnerapi.Adapter) (runnerapi.Adapter, error) {
	if adapter.Slot == "" || sysfs.DeviceAt(m.root, adapter.Device).InSlot(adapter.Slot) {
		return adapter, nil
	}
	found := slices.DeleteFunc(sysfs.Devices(m.root), func(device sysfs.Device) bool { return !device.InSlot(adapter.Slot) })
	if len(found) == 0 {
		return adapter, fmt.Errorf("no device is in slot %s, where %s was; look for the adapter in the node's lspci and kernel log", adapter.Slot, adapter.Device)
	}
	if len(found) > 1 {
		return adapter, fmt.Errorf("%s has been renamed, and %d devices fit its slot %s; run the test again", adapter.Device, len(found), adapter.Slot)
	}
	adapter.Device = found[0].Name()
	// Params that cannot be read are left for the tool to refuse.
	if params, err := datconf.ParseParams(adapter.IAParams); err == nil && params.Device != "" {
		params.Device = adapter.Device
		adapter.IAParams = params.String()
	}
	return adapter, nil
}
