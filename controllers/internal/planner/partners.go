package planner

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/chunk"
)

// candidate is a healthy node that could be a partner.
type candidate struct {
	ports []plan.Port
	rails sets.Set[int32]
	// held is set if other pods hold its ports, underTest if a test has the node, and passed if it passed its last in full.
	held, underTest, passed bool
}

// borrowPartners makes p's ports subjects, and adds the best partners among the nodes that match selector.
func (c *Cluster) borrowPartners(p *Plan, spec *v1alpha1.DaplTestSpec, selector labels.Selector) {
	for i := range p.Ports {
		p.Ports[i].Role = plan.SubjectOnly
	}
	subjects := chunk.By(p.Ports, func(port plan.Port) string { return port.Node })
	if len(subjects) == 0 {
		return
	}
	candidates := c.candidates(p, spec, selector)
	if len(candidates) == 0 {
		return
	}
	usual := usualRails(candidates)
	wanted := usual.Union(railsOf(p.Ports))
	// A partner with fewer rails would be reported as lacking a port, and one with more would make the subject look so.
	candidates = preferring(candidates, func(c candidate) bool { return c.rails.IsSuperset(wanted) })
	candidates = preferring(candidates, func(c candidate) bool { return c.rails.Equal(wanted) })
	rankCandidates(candidates, p.Ports)
	// As many partners as subjects keep the number of rounds near peers.
	for _, partner := range bounded.List(candidates, max(p.Peers, len(subjects))) {
		p.addPorts(partner.ports, plan.PartnerOnly)
	}

	offered := partnerRails(p.Ports)
	for _, ports := range subjects {
		node, rails := ports[0].Node, railsOf(ports)
		if lacking := usual.Difference(rails); len(lacking) > 0 {
			p.leaveOut(bounded.NotTested(node, v1alpha1.NotTestedMissingRail, fmt.Sprintf("it has no port on rails %v, which most other nodes have; "+
				"look for the adapter in its lspci and kernel log, or choose nodes like it with a peer selector", sets.List(lacking))), true)
		} else if alone := rails.Difference(offered); len(alone) > 0 {
			p.leaveOut(bounded.NotTested(node, v1alpha1.NotTestedNoPartner, fmt.Sprintf("no healthy partner has a port on rails %v", sets.List(alone))), true)
		}
	}
}

// candidates returns the possible partners by name, starting after the first subject. Tests of different
// nodes thus tend to get different partners, and need not wait for each other.
func (c *Cluster) candidates(p *Plan, spec *v1alpha1.DaplTestSpec, selector labels.Selector) []candidate {
	subjects := p.Nodes()
	var before, after []candidate
	for i := range c.nodes {
		node := &c.nodes[i]
		if _, subject := slices.BinarySearch(subjects, node.Name); subject || node.Spec.Unschedulable ||
			!selector.Matches(labels.Set(node.Labels)) || !c.healthy(node.Name, p.Pool) {
			continue
		}
		ports, _ := c.availablePorts(node, p.Pool, spec)
		if len(ports) == 0 {
			continue
		}
		last, _ := c.status(node.Name).Verdict(p.Pool)
		next := candidate{
			ports: ports, rails: railsOf(ports),
			held: c.holder(ports) != "", underTest: c.UnderTest[p.Pool].Has(node.Name), passed: last.PassedInFull(),
		}
		if node.Name < subjects[0] {
			before = append(before, next)
		} else {
			after = append(after, next)
		}
	}
	return append(after, before...)
}

// preferring returns the candidates that are suitable, or all of them if none is.
func preferring(candidates []candidate, suitable func(candidate) bool) []candidate {
	if !slices.ContainsFunc(candidates, suitable) {
		return candidates
	}
	return slices.DeleteFunc(candidates, func(c candidate) bool { return !suitable(c) })
}

// rankCandidates puts first those whose links can fill the subjects', then those that no pod holds, then those
// that no test has, then those in another group than the subjects, then those that have passed.
func rankCandidates(candidates []candidate, subjects []plan.Port) {
	groups, rates := sets.New[string](), map[int32]int64{}
	for _, port := range subjects {
		groups.Insert(port.Group)
		rates[port.Rail] = max(rates[port.Rail], port.LinkBitsPerSecond)
	}
	tooSlow := func(port plan.Port) bool { return port.LinkBitsPerSecond < rates[port.Rail] }
	penalty := func(c candidate) (sum int) {
		for _, drawback := range []bool{slices.ContainsFunc(c.ports, tooSlow), c.held, c.underTest, groups.Has(c.ports[0].Group), !c.passed} {
			if sum *= 2; drawback { // so each outweighs all that follow it
				sum++
			}
		}
		return sum
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(penalty(a), penalty(b)) })
}

// usualRails returns the rails that more than half of the candidates have.
func usualRails(candidates []candidate) sets.Set[int32] {
	usual, counts := sets.New[int32](), map[int32]int{}
	for _, candidate := range candidates {
		for rail := range candidate.rails {
			if counts[rail]++; 2*counts[rail] > len(candidates) {
				usual.Insert(rail)
			}
		}
	}
	return usual
}

func railsOf(ports []plan.Port) sets.Set[int32] {
	rails := sets.New[int32]()
	for _, port := range ports {
		rails.Insert(port.Rail)
	}
	return rails
}

// partnerRails returns the rails of the ports that are only partners.
func partnerRails(ports []plan.Port) sets.Set[int32] {
	return railsOf(slices.DeleteFunc(slices.Clone(ports), func(port plan.Port) bool { return port.Role != plan.PartnerOnly }))
}

// WithoutPartners returns p less those partners that are among the absent nodes. It returns nil if there
// are none, or if the others do not cover every rail. It adds no node, since another test may hold that.
func (p *Plan) WithoutPartners(absent map[string]v1alpha1.NotTested) *Plan {
	if p.Revised {
		return nil
	}
	revised := *p
	revised.Revised, revised.Ports, revised.Excluded = true, nil, slices.Clone(p.Excluded)
	for _, ports := range chunk.By(p.Ports, func(port plan.Port) string { return port.Node }) {
		if skipped, isAbsent := absent[ports[0].Node]; isAbsent && ports[0].Role == plan.PartnerOnly {
			revised.Excluded = append(revised.Excluded, skipped)
		} else {
			revised.Ports = append(revised.Ports, ports...)
		}
	}
	if len(revised.Ports) == len(p.Ports) || !partnerRails(revised.Ports).Equal(partnerRails(p.Ports)) || revised.pairPorts() != nil {
		return nil
	}
	return &revised
}
