package journal

import (
	"errors"
	"fmt"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/chunk"
)

// packedPorts is a plan's ports as they are stored. Nodes are much alike, so each port is described only once.
type packedPorts struct {
	Templates []portTemplate `json:"templates"`
	Nodes     []packedNode   `json:"nodes"`
}

// portTemplate is a port without its node and group.
type portTemplate struct {
	plan.Port

	Warnings []v1alpha1.PortWarning `json:"warnings,omitempty"`
}

// packedNode is neighbouring ports of one node, as indexes of templates.
type packedNode struct {
	Name  string `json:"name"`
	Group string `json:"group,omitempty"`
	Ports []int  `json:"ports"`
}

func packPorts(p *planner.Plan) packedPorts {
	type key struct {
		port     plan.Port
		warnings string
	}
	var packed packedPorts
	index := map[key]int{}
	for _, ports := range chunk.By(p.Ports, func(port plan.Port) string { return port.Node }) {
		node := packedNode{Name: ports[0].Node, Group: ports[0].Group}
		for _, port := range ports {
			warnings := p.Warnings[port.PortRef]
			port.Node, port.Group = "", ""
			template := key{port, fmt.Sprint(warnings)}
			if _, known := index[template]; !known {
				index[template] = len(packed.Templates)
				packed.Templates = append(packed.Templates, portTemplate{port, warnings})
			}
			node.Ports = append(node.Ports, index[template])
		}
		packed.Nodes = append(packed.Nodes, node)
	}
	return packed
}

// unpack sets p's ports and warnings.
func (packed packedPorts) unpack(p *planner.Plan) error {
	p.Warnings = map[v1alpha1.PortRef][]v1alpha1.PortWarning{}
	for _, node := range packed.Nodes {
		for _, i := range node.Ports {
			if i < 0 || i >= len(packed.Templates) {
				return errors.New("a node has a port that the plan does not describe")
			}
			port := packed.Templates[i]
			port.Node, port.Group = node.Name, node.Group
			p.Ports = append(p.Ports, port.Port)
			if len(port.Warnings) > 0 {
				p.Warnings[port.PortRef] = port.Warnings
			}
		}
	}
	return nil
}
