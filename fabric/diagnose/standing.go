package diagnose

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// standing is what the runs of one port say about it, once the faults of its partners are set aside.
type standing struct {
	// passed is set if any run passed, and proven if one did with another node.
	passed, proven bool
	failed, missed bool
}

func (s *standing) phase() v1alpha1.Phase {
	switch {
	case s.failed:
		return v1alpha1.PhaseFailed
	case s.missed || !s.passed:
		return v1alpha1.PhaseIncomplete
	}
	return v1alpha1.PhasePassed
}

func (d *Diagnosis) standings() []standing {
	all := make([]standing, len(d.survey.sites))
	blamed := func(at *site) bool {
		return d.failing.vertices[at.index].fault != nil || d.slow.vertices[at.index].fault != nil
	}
	weigh := func(r run, at, partner *site, partnerRole v1alpha1.Role) {
		switch s := &all[at.index]; {
		case blamed(at):
			s.failed = true
		case r.Outcome == v1alpha1.OutcomePassed:
			s.passed, s.proven = true, s.proven || at.Node != partner.Node
		case blamed(partner), r.setupTrouble() && r.RaisedBy == partnerRole && at != partner:
		case r.Outcome == v1alpha1.OutcomeNotRun || r.setupTrouble():
			s.missed = s.missed || r.Retest == 0
		default:
			s.failed = true
		}
	}
	for _, runs := range d.survey.pairs {
		for _, r := range runs {
			weigh(r, r.client, r.server, v1alpha1.RoleServer)
			weigh(r, r.server, r.client, v1alpha1.RoleClient)
		}
	}
	return all
}

// ClearedPorts returns the ports that have worked with another node, and have had no trouble of their own.
func (d *Diagnosis) ClearedPorts() map[v1alpha1.PortRef]bool {
	cleared := map[v1alpha1.PortRef]bool{}
	for i, s := range d.standings() {
		if s.proven && s.phase() == v1alpha1.PhasePassed {
			cleared[d.survey.sites[i].PortRef] = true
		}
	}
	return cleared
}

// NodeVerdict is how one node fared. Its sentence has no full stop.
type NodeVerdict struct {
	Phase    v1alpha1.Phase
	Sentence string
	// Full is set if a pass covers all of the node's ports, at line rate if they are hardware.
	Full bool
}

// NodeVerdicts judges each node by name. A node passes if all of its trouble lay with its partners.
// One that has passed only in loopback has shown nothing of its links, and gets no verdict.
func (d *Diagnosis) NodeVerdicts() map[string]NodeVerdict {
	gravest, lacksPort := map[string]*v1alpha1.Finding{}, map[string]bool{}
	for i, f := range slices.Backward(d.Findings) {
		for _, node := range slices.Concat(f.Nodes, []string{f.Node, f.Peer.Node}) {
			gravest[node] = &d.Findings[i]
		}
		lacksPort[f.Node] = lacksPort[f.Node] || f.Kind == v1alpha1.FindingPortMissing
	}
	standings, verdicts := d.standings(), map[string]NodeVerdict{}
	for _, sites := range split(d.survey.sites, func(at *site) string { return at.Node }) {
		node, ports, proven := sites[0].Node, map[v1alpha1.Phase]int{}, false
		for _, at := range sites {
			ports[standings[at.index].phase()]++
			proven = proven || standings[at.index].proven
		}
		verdict := NodeVerdict{v1alpha1.PhasePassed, plural(len(sites), "port") + " passed", true}
		switch {
		case ports[v1alpha1.PhaseFailed] > 0 || lacksPort[node]:
			verdict = NodeVerdict{v1alpha1.PhaseFailed, plural(ports[v1alpha1.PhaseFailed], "port") + " did not pass; see the test's findings", false}
		case ports[v1alpha1.PhaseIncomplete] > 0:
			verdict = NodeVerdict{v1alpha1.PhaseIncomplete, plural(ports[v1alpha1.PhaseIncomplete], "port") + " could not be tested in full", false}
		case !proven:
			continue
		}
		if f := gravest[node]; f != nil && verdict.Phase != v1alpha1.PhasePassed {
			verdict.Sentence = headline(*f)
		}
		verdicts[node] = verdict
	}
	return verdicts
}
