// Package planner chooses the nodes, ports and pairs of a DaplTest from what the cluster shows.
package planner

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/portconfig"
)

// RunnerPorts is the length of the range of TCP ports on which runners take calls.
const RunnerPorts = 16

// Plan is all that a test learns from the cluster, and what it is to run. It does not change once it is made.
type Plan struct {
	Start       time.Time       `json:"start"`
	Pool        string          `json:"pool"`
	HostNetwork bool            `json:"hostNetwork"`
	Peers       int             `json:"peers"`
	Cross       bool            `json:"cross"`
	Duration    time.Duration   `json:"duration"`
	Tests       []v1alpha1.Test `json:"tests"`
	// Ports are those that take part, under the names that they had at the start. Warnings are what their RDMANodes
	// said would hold them back. Rounds is one pass through the plan. The journal stores all three in a shorter form.
	Ports    []plan.Port                                 `json:"-"`
	Warnings map[v1alpha1.PortRef][]v1alpha1.PortWarning `json:"-"`
	Rounds   []plan.Round                                `json:"-"`
	// PortOffset is the place of its runners' port in that range. The queue sets it before the plan is stored.
	PortOffset uint16 `json:"portOffset,omitempty"`
	// Revised is set in a plan that has replaced the first.
	Revised bool `json:"revised,omitempty"`
	// Missed lists the nodes that should have been tested. With any, the test cannot pass.
	Missed []v1alpha1.NotTested `json:"missed"`
	// Excluded lists the nodes that were left out on purpose, such as cordoned ones that no one asked for.
	Excluded []v1alpha1.NotTested `json:"excluded"`

	// portless lists the matching nodes that have never had a port in the pool.
	portless []string
}

// Nodes returns the sorted names of the nodes that take part.
func (p *Plan) Nodes() []string {
	names := make([]string, len(p.Ports))
	for i := range p.Ports {
		names[i] = p.Ports[i].Node
	}
	slices.Sort(names)
	return slices.Clone(slices.Compact(names))
}

// Deadline returns when the test with spec must stop.
func (p *Plan) Deadline(spec *v1alpha1.DaplTestSpec) time.Time {
	if seconds := spec.ActiveDeadlineSeconds; seconds > 0 {
		return p.Start.Add(time.Duration(seconds) * time.Second)
	}
	return p.Start.Add(p.Duration + time.Hour)
}

// Config says how a runner opens port, which is how a pod would.
func (p *Plan) Config(port plan.Port, ownInterface string) (portconfig.Config, error) {
	listed := asListed(port)
	listed.Pool = p.Pool
	return portconfig.Resolve(listed, ownInterface)
}

// WhyEmpty explains a plan that has no ports.
func (p *Plan) WhyEmpty() string {
	switch {
	case len(p.Missed)+len(p.Excluded)+len(p.portless) == 0:
		return "no node matches the node selector"
	case p.Pool == "":
		return "no node has an ib, roce or iwarp port; name a pool, or use pool soft to test without adapters"
	case len(p.Missed)+len(p.Excluded) == 0:
		return "no node has a port in pool " + p.Pool + "; kubectl get rdmanodes lists the pools"
	}
	return "no chosen node can run a test on pool " + p.Pool + "; the report gives each one's reason"
}

// YetToReport names a node that p leaves out only because its device plugin has not reported, if there is one.
func (c *Cluster) YetToReport(p *Plan) string {
	nodes := slices.Clone(p.portless)
	for _, skipped := range p.Missed {
		if skipped.Reason == v1alpha1.NotTestedNoPorts {
			nodes = append(nodes, skipped.Node)
		}
	}
	for _, node := range nodes {
		if len(c.status(node).Ports) == 0 {
			return node
		}
	}
	return ""
}

// pairPorts sets p's rounds, and drops the possible partners that they have no need of.
func (p *Plan) pairPorts() (err error) {
	if p.Rounds, err = plan.Rounds(p.Ports, plan.Options{Peers: p.Peers, Tests: len(p.Tests), Cross: p.Cross}); err != nil {
		return err
	}
	paired := sets.New[string]() // a node takes part with all of its ports, or with none
	for _, round := range p.Rounds {
		for i := range round {
			paired.Insert(round[i].A.Node, round[i].B.Node)
		}
	}
	p.Ports = slices.DeleteFunc(p.Ports, func(port plan.Port) bool { return !paired.Has(port.Node) })
	return nil
}
