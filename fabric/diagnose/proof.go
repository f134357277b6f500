package diagnose

import "github.com/kubedapl/kubedapl/api/v1alpha1"

// proof is what a port has been shown to do with another node.
type proof struct {
	// reached is set once any run has completed, and large once one with large messages has completed.
	reached, large bool
	// asClient and asServer are set once a test that should fill the link has reached its rate, with the port in that role.
	asClient, asServer bool
	// inFull is set once it has done so with as fast a partner as its rail has, and atOwnRate with one as fast as itself.
	inFull, atOwnRate bool
	// timed is set if such a test measured it at all, and busy if it carried other traffic.
	timed, busy bool
	// deferred is set if such a test gave way to a job, on this port or its partner.
	deferred bool
}

func (p proof) atRate(role v1alpha1.Role) bool {
	if role == v1alpha1.RoleClient {
		return p.asClient
	}
	return p.asServer
}

// fast reports whether the port is known to reach its rate, in each role that it was tested in.
func (p proof) fast() bool { return p.asClient && p.asServer }

func (f *fabric) findProof() {
	roles := make([]struct{ client, server bool }, len(f.ports))
	for _, r := range f.runs {
		roles[r.client.index].client, roles[r.server.index].server = true, true
		ends := r.ends()
		for i, e := range ends {
			e.proof.busy = e.proof.busy || e.facts.Busy
			e.proof.deferred = e.proof.deferred || r.traffic == v1alpha1.TrafficLineRate && r.shared
			if peer := ends[1-i].port; r.completed() && e.Node != peer.Node {
				e.credit(r, e.role, peer)
			}
		}
	}
	for _, p := range f.ports {
		// Another tool's results may have each pair in one direction only.
		if !roles[p.index].client || !roles[p.index].server {
			either := p.proof.asClient || p.proof.asServer
			p.proof.asClient, p.proof.asServer = either, either
		}
	}
}

func (p *port) credit(r *run, role v1alpha1.Role, peer *port) {
	p.proof.reached, p.proof.large = true, p.proof.large || r.traffic != v1alpha1.TrafficSmall
	if r.traffic != v1alpha1.TrafficLineRate {
		return
	}
	p.proof.timed = p.proof.timed || r.timed
	// A run that fills the link does so whatever else was going on.
	full := r.heldToLink() && r.rate() >= r.capacity()*MinPercentOfCapacity/100
	if (r.timed || full) && !shortOfTarget.in(r) {
		p.proof.inFull, p.proof.atOwnRate = p.proof.inFull || !p.limitedBy(peer), p.proof.atOwnRate || !p.outruns(peer)
		p.proof.asClient = p.proof.asClient || role == v1alpha1.RoleClient
		p.proof.asServer = p.proof.asServer || role == v1alpha1.RoleServer
	}
}
