package planner

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

// selectorOf returns a selector that matches every node if the field is absent.
func selectorOf(field string, selector *metav1.LabelSelector) (labels.Selector, error) {
	parsed, err := metav1.LabelSelectorAsSelector(cmp.Or(selector, &metav1.LabelSelector{}))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	return parsed, nil
}

// selectByLabel adds the nodes that the selectors choose to p.
func (c *Cluster) selectByLabel(p *Plan, spec *v1alpha1.DaplTestSpec) error {
	subjects, err := selectorOf("nodeSelector", spec.NodeSelector)
	if err != nil {
		return err
	}
	partners, err := selectorOf("peerSelector", cmp.Or(spec.PeerSelector, spec.NodeSelector))
	if err != nil {
		return err
	}
	for i := range c.nodes {
		node := &c.nodes[i]
		subject, partner := subjects.Matches(labels.Set(node.Labels)), partners.Matches(labels.Set(node.Labels))
		if !subject && !partner {
			continue
		}
		ports, skipped := c.availablePorts(node, p.Pool, spec)
		switch {
		case subject && skipped.Reason == v1alpha1.NotTestedNoPorts && subjects.Empty() && !c.hadPorts(node, p.Pool):
			p.portless = append(p.portless, node.Name)
		case subject && skipped.Reason != "":
			p.leaveOut(skipped, !subjects.Empty() && skipped.Reason != v1alpha1.NotTestedBusy) // busyNodes asks for that
		case subject && partner:
			p.addPorts(ports, plan.SubjectAndPartner)
		case subject:
			p.addPorts(ports, plan.SubjectOnly)
		case c.healthy(node.Name, p.Pool):
			p.addPorts(ports, plan.PartnerOnly)
		}
	}
	if nodes := p.Nodes(); len(nodes) == 1 && !subjects.Empty() && spec.PeerSelector == nil && c.hasOthers(nodes[0], p.Pool) {
		c.borrowPartners(p, spec, labels.Everything())
	}
	p.requirePartners()
	return p.pairPorts()
}

// hasOthers reports whether any node but this one has a port in pool.
func (c *Cluster) hasOthers(node, pool string) bool {
	for i := range c.nodes {
		if other := &c.nodes[i]; other.Name != node && len(c.portsOf(other, pool)) > 0 {
			return true
		}
	}
	return false
}

// selectNamed adds the nodes in spec.NodeNames to p, with partners.
func (c *Cluster) selectNamed(p *Plan, spec *v1alpha1.DaplTestSpec) error {
	partners, err := selectorOf("peerSelector", spec.PeerSelector)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(slices.Values(spec.NodeNames)) {
		var ports []plan.Port
		node, skipped := c.find(name)
		if node != nil {
			ports, skipped = c.availablePorts(node, p.Pool, spec)
		}
		if skipped.Reason != "" {
			p.Missed = append(p.Missed, skipped) // even a busy one, since a pass would be taken to cover it
		}
		p.addPorts(ports, plan.SubjectOnly)
	}
	c.borrowPartners(p, spec, partners)
	p.requirePartners()
	return p.pairPorts()
}

func (p *Plan) addPorts(ports []plan.Port, role plan.Role) {
	for _, port := range ports {
		port.Role = role
		p.Ports = append(p.Ports, port)
	}
}

// leaveOut notes a node that cannot take part, which the user may have asked for by name or label.
func (p *Plan) leaveOut(skipped v1alpha1.NotTested, askedFor bool) {
	// These take no new work or, with NoPartner, have a listed partner whose own reason decides.
	optional := []v1alpha1.NotTestedReason{
		v1alpha1.NotTestedCordoned, v1alpha1.NotTestedBeingRemoved, v1alpha1.NotTestedControlPlane, v1alpha1.NotTestedBusy, v1alpha1.NotTestedNoPartner,
	}
	if !askedFor && slices.Contains(optional, skipped.Reason) {
		p.Excluded = append(p.Excluded, skipped)
	} else {
		p.Missed = append(p.Missed, skipped)
	}
}

// requirePartners empties a plan that has no subject, or could only pass in loopback what was not asked for.
func (p *Plan) requirePartners() {
	has := func(holds func(plan.Port) bool) bool { return slices.ContainsFunc(p.Ports, holds) }
	var why string
	switch {
	case !has(func(port plan.Port) bool { return port.Role != plan.PartnerOnly }):
	case !has(func(port plan.Port) bool { return port.Role != plan.SubjectOnly }):
		why = "no other node can be its partner, which must be available, match the peer selector, " +
			"have only healthy ports and not have failed its last test; see kubectl dapl status"
	case p.Cross && !has(func(port plan.Port) bool { return port.Rail != p.Ports[0].Rail }):
		why = "the nodes have only one rail; use rails Same"
	default:
		return
	}
	p.Ports = slices.DeleteFunc(p.Ports, func(port plan.Port) bool { return port.Role == plan.PartnerOnly })
	for _, node := range p.Nodes() {
		p.leaveOut(bounded.NotTested(node, v1alpha1.NotTestedNoPartner, why), true)
	}
	p.Ports = nil
}
