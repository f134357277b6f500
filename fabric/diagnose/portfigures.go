package diagnose

import "github.com/kubedapl/kubedapl/api/v1alpha1"

// A NoShare is why a port's bandwidth is not given as a share of line rate.
type NoShare int

// The reasons. The zero value is that of a port that has a share.
const (
	// NothingCompleted is a port that completed no run with another node.
	NothingCompleted NoShare = iota + 1
	// Busy is a port whose runs gave way to a job, on it or on its partners.
	Busy
	// NotTimed is a port that works, but has no figure from a test that should fill the link.
	NotTimed
	// Software is a port with no adapter, and UnknownLink one that gives no link rate.
	Software
	UnknownLink
	// SlowerPartners is a port whose partners were all faulty, or not known to be as fast as itself.
	SlowerPartners
)

// PortFigures is what one port reached.
type PortFigures struct {
	v1alpha1.PortRef

	// Rail is nil if the results do not give it.
	Rail *int32
	// Failed is set if some run of the port failed in a way that the fabric can cause.
	Failed bool
	// Best is the port's entry in [Diagnosis.Bandwidths], or zero.
	Best int64
	// Capacity is what its link and PCIe slot allow, or zero if that is not known.
	Capacity int64
	// Percent is Best as a share of LineRate, unless NoShare is set. LineRate is the rate of the
	// port's link or, if that came up slower than those of similar ports, theirs.
	Percent  int
	LineRate int64
	NoShare  NoShare
}

// Ports returns the figures of every port that has runs from host memory, in the order of their names.
func (d *Diagnosis) Ports() []PortFigures {
	f := d.fabric
	failed, unhindered := make([]bool, len(f.ports)), make([]bool, len(f.ports))
	for _, r := range f.runs {
		ends := r.ends()
		for i, e := range ends {
			peer := ends[1-i].port
			hindered := e.outruns(peer) || peer.fault != nil
			failed[e.index] = failed[e.index] || r.failed
			unhindered[e.index] = unhindered[e.index] || r.timed && r.heldToLink() && !hindered
		}
	}
	best, usual := d.Bandwidths(), usualLinkRates(filter(f.ports, func(p *port) bool { return p.capacity > 0 }))
	all := make([]PortFigures, len(f.ports))
	for i, p := range f.ports {
		figures := PortFigures{PortRef: p.PortRef, Failed: failed[i], Best: best[p.PortRef], Capacity: int64(p.capacity)}
		if p.rail != unknownRail {
			figures.Rail = new(p.rail)
		}
		switch {
		case figures.Best == 0 && p.proof.deferred && (p.proof.reached || !failed[i]):
			figures.NoShare = Busy
		case !p.proof.reached:
			figures.NoShare = NothingCompleted
		case figures.Best == 0:
			figures.NoShare = NotTimed
		case p.software:
			figures.NoShare = Software
		case p.capacity == 0:
			figures.NoShare = UnknownLink
		case !unhindered[i] && p.fault == nil:
			figures.NoShare = SlowerPartners
		default:
			figures.LineRate = max(p.link, usual[p])
			figures.Percent = percent(float64(figures.Best), figures.LineRate)
		}
		all[i] = figures
	}
	return all
}
