package diagnose

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// A Reason is why a test has its phase.
type Reason int

// The reasons.
const (
	AllPassed Reason = iota
	// HasFindings is a test whose first finding says why.
	HasFindings
	NothingRun
	// RunsMissing is a test some of whose planned runs did not take place.
	RunsMissing
	// OnlyLoopback is a test in which a port with a cable had no partner on another node.
	OnlyLoopback
	ExpectUnchecked
	// TooBusy is a test that could not measure most of its ports, or one that it was asked to.
	TooBusy
)

// Verdict judges a test that has ended.
func (d *Diagnosis) Verdict() (v1alpha1.Phase, Reason) {
	c := d.Coverage
	blames := slices.ContainsFunc(d.Findings, func(f Finding) bool { return f.Kind != v1alpha1.FindingSetup })
	switch {
	case blames || d.Summary.Failed > 0:
		return v1alpha1.PhaseFailed, HasFindings
	case len(d.Findings) > 0:
		return v1alpha1.PhaseIncomplete, HasFindings
	case d.Planned == 0:
		return v1alpha1.PhaseIncomplete, NothingRun
	case c.Unchecked > 0:
		return v1alpha1.PhaseIncomplete, ExpectUnchecked
	case int(d.Summary.Passed)+c.Skipped != d.Planned:
		return v1alpha1.PhaseIncomplete, RunsMissing
	case c.Loopback > 0 && !c.Soft:
		return v1alpha1.PhaseIncomplete, OnlyLoopback
	case d.Summary.Passed == 0 || c.Unjudged > 0 && (c.Chosen || 2*c.Unjudged >= c.Ports):
		return v1alpha1.PhaseIncomplete, TooBusy
	}
	return v1alpha1.PhasePassed, AllPassed
}

// portVerdict is what the runs of one port say about it, once the faults of its partners are set aside.
type portVerdict struct {
	// phase is empty if the test had nothing to say, as of a port that was busy or in loopback.
	phase v1alpha1.Phase
	// full is set if a pass would have shown any fault that a test can find.
	full bool
	// fault is why the port did not pass, if a finding says.
	fault *fault
}

func (f *fabric) judge(p *port) portVerdict {
	if p.fault != nil && IsWide(p.fault.kind) {
		return portVerdict{phase: v1alpha1.PhaseIncomplete, fault: p.fault}
	}
	if p.fault != nil {
		return portVerdict{phase: v1alpha1.PhaseFailed, fault: p.fault}
	}
	if p.setup != nil {
		return portVerdict{phase: v1alpha1.PhaseIncomplete, fault: p.setup}
	}
	blocked, crossed := false, false
	for _, t := range p.trials {
		crossed = crossed || !t.loopback()
		for _, r := range t.runs {
			switch {
			case r.Cause == cause.Unchecked || r.Cause == cause.DeadlineExceeded && r.Retest == 0:
				return portVerdict{phase: v1alpha1.PhaseIncomplete}
			case r.fault == nil || r.Outcome == v1alpha1.OutcomePassed:
			case t.fault != nil || r.stopped(): // a partner's trouble, or a path's
				blocked = true
			default: // trouble that singles out nothing
				return portVerdict{phase: v1alpha1.PhaseIncomplete, fault: r.fault}
			}
		}
	}
	switch {
	case !crossed || !blocked && f.unjudged(p):
		return portVerdict{}
	case !p.proof.reached || f.lineRate && !p.proof.fast():
		return portVerdict{phase: v1alpha1.PhaseIncomplete}
	}
	return portVerdict{phase: v1alpha1.PhasePassed, full: p.proof.fast() && p.proof.atOwnRate || p.software && p.proof.large}
}

// ClearedPorts returns the ports that have passed with another node, at line rate if they are hardware.
func (d *Diagnosis) ClearedPorts() map[v1alpha1.PortRef]bool {
	cleared := map[v1alpha1.PortRef]bool{}
	for _, p := range d.fabric.ports {
		if d.fabric.judge(p).full {
			cleared[p.PortRef] = true
		}
	}
	return cleared
}

// Bandwidths returns the most that each port reached with another node, in runs that should fill the link and had it to themselves.
func (d *Diagnosis) Bandwidths() map[v1alpha1.PortRef]int64 {
	best := map[v1alpha1.PortRef]int64{}
	for _, r := range d.fabric.runs {
		if r.timed && r.traffic == v1alpha1.TrafficLineRate && r.client.node != r.server.node && r.BitsPerSecond > 0 {
			for _, e := range r.ends() {
				best[e.PortRef] = max(best[e.PortRef], int64(r.rate()))
			}
		}
	}
	return best
}

// NodeVerdict is how one node fared.
type NodeVerdict struct {
	Phase v1alpha1.Phase
	// Ports counts the node's ports that have that phase.
	Ports int
	// Full is set if a pass covers all of the node's ports, at line rate if they are hardware.
	Full bool
	// Finding is why the node did not pass, if one says.
	Finding *Finding
	// Failed holds the ports that failed. Confirmed is set if the finding about one of them is confirmed.
	Failed    []v1alpha1.PortRef
	Confirmed bool
}

// NodeVerdicts judges each node by name. A node fails only if a finding singles out it or its group, and passes
// if all of its trouble lay with its partners. One with a port that was busy or only in loopback gets no pass.
func (d *Diagnosis) NodeVerdicts() map[string]NodeVerdict {
	verdicts := map[string]NodeVerdict{}
	for _, found := range d.fabric.current(v1alpha1.FindingPortMissing) {
		phase := v1alpha1.PhaseFailed
		if found.finding.MayBeByDesign() {
			phase = v1alpha1.PhaseIncomplete
		}
		verdicts[found.ports[0].Node] = NodeVerdict{Phase: phase, Finding: found.finding}
	}
	for _, ports := range d.fabric.nodes {
		byPhase := map[v1alpha1.Phase]NodeVerdict{}
		full := true
		for _, p := range ports {
			v := d.fabric.judge(p)
			same := byPhase[v.phase]
			if same.Phase, same.Ports = v.phase, same.Ports+1; same.Finding == nil && v.fault != nil {
				same.Finding = v.fault.finding
			}
			if v.phase == v1alpha1.PhaseFailed {
				same.Failed, same.Confirmed = append(same.Failed, p.PortRef), same.Confirmed || v.fault.finding.Confirmed
			}
			byPhase[v.phase], full = same, full && v.full && p.rail != unknownRail
		}
		node := ports[0].Node
		_, lacksPort := verdicts[node]
		switch passed := byPhase[v1alpha1.PhasePassed]; {
		case byPhase[v1alpha1.PhaseFailed].Ports > 0:
			verdicts[node] = byPhase[v1alpha1.PhaseFailed]
		case lacksPort:
		case byPhase[v1alpha1.PhaseIncomplete].Ports > 0:
			verdicts[node] = byPhase[v1alpha1.PhaseIncomplete]
		case passed.Ports == len(ports):
			passed.Full = full
			verdicts[node] = passed
		}
	}
	return verdicts
}
