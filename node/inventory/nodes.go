package inventory

import (
	"path"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

const (
	nodeDir = "/dev/infiniband"
	rdmaCM  = nodeDir + "/rdma_cm"
)

// verbsNodes maps each device that has verbs to the host's path of its verbs node, or to "" if that is missing from /dev.
// rdmamap's lookup reads the whole class again for each device, which is too slow for a node full of VFs.
func verbsNodes(root sysfs.Dir) map[string]string {
	class := root.Sub("sys", "class", "infiniband_verbs")
	nodes := map[string]string{}
	for _, name := range class.Names() {
		if !strings.HasPrefix(name, "uverbs") {
			continue
		}
		node := path.Join(nodeDir, name)
		if !root.Has(node) {
			node = ""
		}
		nodes[class.Sub(name).Text("ibdev")] = node
	}
	return nodes
}

// UmadNodes finds the nodes that send ports' management packets. It reads their class once, however many ports
// it is asked about, since a node may have a thousand. The zero value is ready to use.
type UmadNodes struct{ byPort map[v1alpha1.PortRef]string }

// Of returns the host's path of the port's node, or "". The issm node beside it is never offered: opening that
// declares the port a subnet manager.
func (u *UmadNodes) Of(p Port) string {
	if u.byPort == nil && p.root != "" {
		u.byPort = map[v1alpha1.PortRef]string{}
		class := p.root.Sub("sys", "class", "infiniband_mad")
		for _, name := range class.Names() {
			if node := path.Join(nodeDir, name); strings.HasPrefix(name, "umad") && p.root.Has(node) {
				number, _ := class.Sub(name).Number("port")
				u.byPort[v1alpha1.PortRef{Device: class.Sub(name).Text("ibdev"), Port: number}] = node
			}
		}
	}
	return u.byPort[v1alpha1.PortRef{Device: p.Status.Device, Port: p.Status.Port}]
}
