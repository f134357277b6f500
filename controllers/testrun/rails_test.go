package testrun

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func TestALostAdapterShiftsNoRail(t *testing.T) {
	// Each word is a node, and each letter the slot of one of its ports. The last node's rails are checked.
	for nodes, want := range map[string]string{
		"abcd abcd acd":      "[0 2 3]",
		"abcd bd":            "[1 3]",
		"abcd abcd bcd cd":   "[2 3]",
		"abcd abd bd":        "[1 3]",
		"abc abc xyz xyz xz": "[0 2]",
		"abc bc bc":          "[0 1]", // the first has a port too many
		"abc abc bx":         "[0 1]", // another build
	} {
		builds := strings.Fields(nodes)
		c := clusterOf(len(builds), v1alpha1.TransportIB, 0)
		for i, slots := range builds {
			ports := portsIn(v1alpha1.TransportIB, int32(len(slots)))
			for rail := range ports {
				ports[rail].Slot = slots[rail : rail+1]
			}
			c.rdma[c.nodes[i].Name].Ports = ports
		}
		last := c.nodes[len(builds)-1].Name
		p, err := c.buildPlan(&defaulted(v1alpha1.DaplTestSpec{NodeSelector: onNodes(last), PeerSelector: onNodes(last)}).Spec, c.lastJoined)
		must(t, err)
		var rails []int32
		for _, port := range p.Ports {
			rails = append(rails, port.Rail)
		}
		if got := fmt.Sprint(rails); got != want {
			t.Errorf("%s: got rails %s, want %s", nodes, got, want)
		}
	}
}
