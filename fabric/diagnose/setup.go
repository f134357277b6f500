package diagnose

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// blameSetup gives one finding for each cause that kept runs from testing the fabric.
func (f *fabric) blameSetup() {
	stopped := filter(f.runs, func(r *run) bool { return r.stopped() || r.heldBack() })
	for _, runs := range groupBy(stopped, (*run).setupCause) {
		found := &fault{kind: v1alpha1.FindingSetup, stopped: true, cause: runs[0].setupCause(), ports: origins(runs), runs: runs}
		if found.cause.Class() == cause.Unknown {
			found.kind = v1alpha1.FindingInconclusive
		}
		for _, r := range runs {
			r.fault = found
		}
		for _, p := range found.ports {
			p.setup = found
		}
		f.faults = append(f.faults, found)
	}
}

// heldBack reports a run whose speed mattered, and whose throttled runner never got to show it.
func (r *run) heldBack() bool {
	ends := r.ends()
	return r.completed() && (r.Cause == cause.Unchecked && r.throttled() || r.traffic == v1alpha1.TrafficLineRate &&
		slices.ContainsFunc(ends[:], func(e end) bool { return e.facts.Throttled && !e.proof.atRate(e.role) }))
}

func (r *run) setupCause() cause.Cause {
	if r.completed() {
		return cause.Throttled
	}
	return r.stopCause()
}

// origin returns the ends at which the run was stopped, if it says.
func (r *run) origin() []*port {
	var ports []*port
	for _, e := range r.ends() {
		var here bool
		switch why := r.setupCause(); {
		case why == cause.Throttled:
			here = e.facts.Throttled
		case r.Stage == cause.StageResolve || r.Stage == cause.StageConnect || r.Stage == cause.StageExchange:
			// It is always the client that notices these, wherever the trouble is.
			here = e.role == r.RaisedBy && !slices.Contains([]cause.Cause{cause.PodNetwork, cause.Refused, cause.Rejected, cause.Protocol}, why)
		default:
			here = e.role == r.RaisedBy || r.lacksAddress(e.facts)
		}
		if here {
			ports = append(ports, e.port)
		}
	}
	return ports
}

// origins returns the ports at which runs were stopped. Where a run does not say, that is the end
// that was stopped with the greater share of its partners, or both if they are level.
func origins(runs []*run) []*port {
	partners := map[*port]map[*port]bool{}
	for _, r := range runs {
		for _, ends := range [][2]*port{{r.client, r.server}, {r.server, r.client}} {
			if partners[ends[0]] == nil {
				partners[ends[0]] = map[*port]bool{}
			}
			partners[ends[0]][ends[1]] = true
		}
	}
	share := make(map[*port]float64, len(partners))
	for p, stopped := range partners {
		// Counting the port itself puts one stopped with many partners ahead of one stopped with its only one.
		share[p] = float64(len(stopped)) / float64(len(portsOf(p.trials)))
	}
	var ports []*port
	for _, r := range runs {
		said := r.origin()
		ports = append(ports, said...)
		if len(said) == 0 && share[r.client] >= share[r.server] {
			ports = append(ports, r.client)
		}
		if len(said) == 0 && share[r.server] >= share[r.client] {
			ports = append(ports, r.server)
		}
	}
	return sortedPorts(ports)
}
