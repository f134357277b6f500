package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

// StateActiveDefer is the state of an active link that is riding out an error.
const StateActiveDefer = "ACTIVE_DEFER"

const stateUnknown = "UNKNOWN"

// readPort reads one of the device's total ports, or says why it belongs in no pool.
func (d device) readPort(number int32, total int) (port Port, skipReason string) {
	attrs := d.dir.Port(number)
	status := v1alpha1.Port{Device: d.name, Port: number, NUMANode: d.numaNode, Software: d.software}
	switch layer := attrs.Text("link_layer"); {
	case d.nodeType == "RNIC":
		status.Transport = v1alpha1.TransportIWARP
	case layer == "InfiniBand":
		status.Transport = v1alpha1.TransportIB
	case layer != "Ethernet":
		return Port{}, fmt.Sprintf("link layer %q is neither InfiniBand nor Ethernet", layer)
	case isRepresentor(attrs, total):
		return Port{}, "no GID, so no RDMA (as on the representors of an adapter in switchdev mode)"
	default:
		status.Transport = v1alpha1.TransportRoCE
	}

	state, rate := attrs.Link()
	status.State, status.BitsPerSecond, status.Netdev = cmp.Or(state, stateUnknown), rate, attrs.Netdev()
	status.Reason = d.fault(attrs, status)
	status.Healthy = status.Reason == ""

	port = Port{Status: status, Key: fmt.Sprintf("%s-p%d", d.key, number), Function: d.function, Sysfs: attrs, root: d.root, virtual: d.virtual}
	if d.uverbs != "" {
		port.DeviceNodes = []string{d.uverbs}
		if d.hasCM {
			port.DeviceNodes = append(port.DeviceNodes, rdmaCM)
		}
	}
	return port, ""
}

// isRepresentor tells a switch port from a RoCE port. On a device with only one or two ports,
// a table of unused GIDs is taken for a link that is down, which must keep its rail.
func isRepresentor(attrs sysfs.Port, total int) bool {
	gids := attrs.Sub("gids")
	if !attrs.Has("gids") || (total <= 2 && gids.Has("0")) {
		return false
	}
	return !slices.ContainsFunc(gids.Names(), func(index string) bool {
		return !isZero(strings.TrimPrefix(gids.Text(index), "fe80"))
	})
}

// fault says why a new pod could not use the port, and what to do. It is empty for a healthy port.
func (d device) fault(attrs sysfs.Port, port v1alpha1.Port) string {
	switch port.State {
	case v1alpha1.PortStateActive, StateActiveDefer:
	case stateUnknown:
		return "the link's state cannot be read; look for driver errors in the kernel log"
	case "INIT", "ARMED":
		if port.Transport == v1alpha1.TransportIB {
			return "the link is " + port.State + ": no subnet manager has activated it; check that one is running"
		}
		fallthrough
	default:
		physical := cmp.Or(attrs.Label("phys_state"), "unknown")
		return fmt.Sprintf("the link is %s (physical state %s); check that the interface is up, then its cable and switch port", port.State, physical)
	}
	switch {
	case d.uverbs == "":
		return "no uverbs device node in /dev/infiniband; load the ib_uverbs module"
	case !d.hasCM && port.Transport == v1alpha1.TransportIWARP:
		return "no device node " + rdmaCM + ", without which iWARP cannot connect; load the rdma_ucm module"
	}
	return ""
}
