//go:build cgo

package verbs

import (
	"fmt"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// Describe says in plain words what Open found and chose for a device that it returned.
func Describe(opened transport.Device) []Finding {
	p := opened.(*device).settings
	name := p.port.device

	nodes := "/dev/infiniband/" + localHost.uverbs(name) + " opens"
	address := fmt.Sprintf("%v on %s, cm=%v", p.addr, p.netdev, p.cm)
	switch {
	case p.cm == RDMACM:
		nodes += ", and so does /dev/infiniband/rdma_cm"
	case p.port.transport == infiniBand:
		address += fmt.Sprintf(", LID %d", p.port.lid)
	case p.gid.roceV2:
		address += fmt.Sprintf(", GID %d (%v, RoCE v2)", p.gid.index, p.gid.addr())
	default:
		address += fmt.Sprintf(", GID %d (%v, RoCE v1)", p.gid.index, p.gid.addr())
	}
	return []Finding{
		{Topic: topicNode, Message: nodes},
		{Topic: topicDriver, Message: fmt.Sprintf("libibverbs serves %s with %s", name, localHost.kernelDriver(name))},
		{Topic: topicPort, Message: fmt.Sprintf("%v is ACTIVE (%s, MTU %d)", p.port, p.port.transport, p.port.mtu.bytes())},
		{Topic: topicAddress, Message: address},
	}
}
