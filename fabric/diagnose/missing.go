package diagnose

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// missingPorts finds the nodes that lack a rail which most of the other nodes have.
func missingPorts(s *survey) []v1alpha1.Finding {
	railed := slices.DeleteFunc(slices.Clone(s.sites), func(at *site) bool { return at.rail == unknownRail })
	nodes := split(railed, func(at *site) string { return at.Node })
	holders := map[int32][]*site{}
	for _, at := range railed {
		holders[at.rail] = append(holders[at.rail], at)
	}
	maps.DeleteFunc(holders, func(_ int32, sites []*site) bool { return len(sites)*2 < len(nodes) })
	usual := slices.Sorted(maps.Keys(holders))

	var findings []v1alpha1.Finding
	for _, sites := range nodes {
		has := map[int32]bool{}
		for _, at := range sites {
			has[at.rail] = true
		}
		lacks := slices.DeleteFunc(slices.Clone(usual), func(rail int32) bool { return has[rail] || len(holders[rail])*2 <= len(nodes)-1 })
		if len(lacks) == 0 {
			continue
		}
		others := holders[lacks[0]]
		findings = append(findings, v1alpha1.Finding{
			Kind:    v1alpha1.FindingPortMissing,
			Node:    sites[0].Node,
			Summary: fmt.Sprintf("Node %s has no port on %s", sites[0].Node, railNames(lacks)),
			Evidence: sentences(fmt.Sprintf("It has %s; %d of the %d nodes have one on rail %d, such as %s",
				plural(len(sites), "port"), len(others), len(nodes), lacks[0], others[0].name())),
			Advice: "Look for the adapter in the node's lspci and kernel log, and reseat or replace it.",
		})
	}
	return findings
}
