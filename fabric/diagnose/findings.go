package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// findings puts the graph's faults, and the trouble that they leave unexplained, into words.
func (g *graph) findings() []v1alpha1.Finding {
	var findings []v1alpha1.Finding
	for _, f := range g.faults {
		if f.kind == v1alpha1.FindingPathFault {
			findings = append(findings, g.pathFinding(f))
		}
	}
	for _, rails := range g.partitions() {
		findings = append(findings, g.partitionFinding(merge(rails)))
	}
	ports := make([]*vertex, len(g.vertices))
	for i := range ports {
		ports[i] = &g.vertices[i]
	}
	for _, node := range split(ports, func(v *vertex) string { return v.Node }) {
		var faults []*fault
		for _, v := range node {
			if v.fault != nil && v.fault.kind == v1alpha1.FindingPortFault {
				faults = append(faults, v.fault)
			}
		}
		if len(node) > 1 && len(faults) == len(node) {
			findings = append(findings, g.nodeFinding(merge(faults)))
			continue
		}
		for _, f := range faults {
			findings = append(findings, g.portFinding(f))
		}
	}
	return append(findings, g.doubts()...)
}

func merge(faults []*fault) *fault {
	all := &fault{kind: faults[0].kind, group: faults[0].group, confirmed: true}
	for _, f := range faults {
		all.ports, all.edges = append(all.ports, f.ports...), append(all.edges, f.edges...)
		all.confirmed = all.confirmed && f.confirmed
	}
	return all
}

// either picks the wording for the graph's symptom.
func (g *graph) either(failing, slow string) string {
	if g.symptom == failure {
		return failing
	}
	return slow
}

func (g *graph) portFinding(f *fault) v1alpha1.Finding {
	v := f.ports[0]
	finding := v1alpha1.Finding{Kind: v1alpha1.FindingPortFault, Node: v.Node, Device: v.Device, Port: v.Port, Confirmed: f.confirmed}
	var partners []*site
	for _, e := range f.edges {
		if e.bad > 0 && e.vouches(e.other(v)) {
			partners = append(partners, e.other(v).site)
		}
	}
	var trouble, cleared, link string
	if len(partners) > 0 {
		cleared = fmt.Sprintf("Its partners on %s do well with others", list(nodeNames(partners)))
	}
	role := g.onlyRole(v)
	switch {
	case g.symptom == slowness:
		finding.Kind, trouble = v1alpha1.FindingPortSlow, "is slow"+role
		finding.Advice = "Check its link's rate and width, its PCIe slot, its cable and any rate limit."
		if v.linkRate > 0 {
			link = "Its link reports " + formatRate(float64(v.linkRate))
		}
	case v.friends > 0 && role == "":
		trouble, finding.Advice = "fails on and off", "Reseat or replace its cable and transceivers."
	case v.state == "INIT" || v.state == "ARMED":
		trouble, finding.Advice = "is stuck in state "+v.state, "Check that a subnet manager is running and reaches it."
	case v.state != "" || g.example(v.edges).Cause == cause.LinkDown:
		trouble, finding.Advice = "is down", "Check its cable and its switch port."
	case role != "":
		trouble, finding.Advice = "fails"+role, "Check its cable, its MTU and any filter on its host or switch port."
	default:
		trouble, finding.Advice = "fails with every partner", "Check its cable, and the VLAN, partition and filters of its switch port."
	}
	if v.state != "" {
		link = "Its link was " + v.state
	}
	finding.Summary = fmt.Sprintf("Port %s %s", v.name(), trouble)
	finding.Evidence = g.evidence(v.edges, f.ports, link, cleared)
	return finding
}

// onlyRole describes a port that has the symptom in one role and was spared in the other.
func (g *graph) onlyRole(v *vertex) string {
	var client, server tally
	for _, e := range v.fault.edges {
		for _, r := range e.runs {
			role := &server
			if r.client == v.site {
				role = &client
			}
			role.add(g.symptom.shows(r))
		}
	}
	switch {
	case server.met > 1 && server.bad == 0 && client.bad > 1:
		return " as a client only"
	case client.met > 1 && client.bad == 0 && server.bad > 1:
		return " as a server only"
	}
	return ""
}

func (g *graph) nodeFinding(f *fault) v1alpha1.Finding {
	node := f.ports[0].Node
	return v1alpha1.Finding{
		Kind: v1alpha1.FindingNodeFault, Node: node, Confirmed: f.confirmed,
		Summary:  fmt.Sprintf("All %d ports of node %s %s", len(f.ports), node, g.either("fail", "are slow")),
		Evidence: g.evidence(f.edges, f.ports),
		Advice: g.either("Check the node itself (its kernel log, drivers and firewall) before any cable.",
			"Check the node itself (its load, power settings, IOMMU and PCIe slots) before any cable."),
	}
}

func (g *graph) pathFinding(f *fault) v1alpha1.Finding {
	a, b := f.edges[0].a, f.edges[0].b
	return v1alpha1.Finding{
		Kind: v1alpha1.FindingPathFault, Node: a.Node, Device: a.Device, Port: a.Port, Peer: b.PortRef, Confirmed: f.confirmed,
		Summary:  fmt.Sprintf("The path between %s and %s %s", a.name(), b.name(), g.either("fails", "is slow")),
		Evidence: g.evidence(f.edges, []*vertex{a, b}, "Both ports do well with other partners"),
		Advice:   "Trace the route between them, and check its switch links and filters.",
	}
}

func (g *graph) partitionFinding(f *fault) v1alpha1.Finding {
	finding := v1alpha1.Finding{Kind: v1alpha1.FindingPartition, Group: f.group, Confirmed: f.confirmed}
	sites, rails := sitesOf(f.ports), map[int32]bool{}
	for _, at := range sites {
		rails[at.rail] = true
	}
	nodes := place(&finding, sites)
	finding.Summary = fmt.Sprintf("%s (%s) %s the other nodes",
		cmp.Or(prefixed("Group ", f.group), "A group"), nodes, g.either("is cut off from", "is slow to reach"))
	if !rails[unknownRail] {
		finding.Summary += " on " + railNames(slices.Sorted(maps.Keys(rails)))
	}
	within := ""
	if slices.ContainsFunc(f.ports, func(v *vertex) bool { return v.friends > 0 }) {
		within = "Its ports do well with each other"
	}
	finding.Evidence = g.evidence(f.edges, f.ports, within)
	finding.Advice = "Check the switch that they share, and its uplinks."
	return finding
}
