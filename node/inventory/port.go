package inventory

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

// readPort identifies, without asking the adapter, one of the device's total ports, or says why it belongs in no pool.
func (d device) readPort(number int32, total int) (port Port, skipReason string) {
	attrs := d.dir.Port(number)
	status := v1alpha1.Port{Device: d.name, Port: number, NUMANode: d.numaNode, Software: d.software, Model: d.model, State: v1alpha1.PortStateUnknown}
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

	status.Netdev = attrs.Netdev()
	port = Port{
		Status: status, Key: fmt.Sprintf("%s-p%d", d.key, number), Function: d.function, Sysfs: attrs, Details: Details{ZeroGUID: d.zeroGUID},
		root: d.root, vf: d.virtual, guid: d.guid, kind: d.function.ids() + " " + d.model,
	}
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
