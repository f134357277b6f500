package inventory

import (
	"path"
	"strings"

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

// UmadNode returns the host's path of the node that sends the port's management packets, or "".
// The issm node beside it is never offered: opening that declares the port a subnet manager.
func (p Port) UmadNode() string {
	if p.root == "" {
		return ""
	}
	class := p.root.Sub("sys", "class", "infiniband_mad")
	for _, name := range class.Names() {
		if !strings.HasPrefix(name, "umad") || class.Sub(name).Text("ibdev") != p.Status.Device {
			continue
		}
		number, _ := class.Sub(name).Number("port")
		if node := path.Join(nodeDir, name); number == p.Status.Port && p.root.Has(node) {
			return node
		}
	}
	return ""
}
