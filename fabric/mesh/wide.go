package mesh

import (
	"maps"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
)

const (
	// wideSightings is how many diagnoses in a row must find a wide fault for it to open, and pairSightings one silent pair.
	wideSightings, pairSightings = 3, minute * 3 / 2
	// maxWideFaults is how many a pool keeps track of.
	maxWideFaults = 20
)

// A Place tells one of a pool's wide faults from the others.
type Place struct {
	Kind  v1alpha1.FindingKind
	Rail  int32
	Group string
	// A and B are the ends of a path.
	A, B v1alpha1.PortRef
}

// PlaceOf returns the place of a fault that has been put into words.
func PlaceOf(f v1alpha1.Finding) Place {
	place := Place{Kind: f.Kind, Group: f.Group}
	if f.Rail != nil {
		place.Rail = *f.Rail
	}
	if f.Kind == v1alpha1.FindingPathFault {
		place.A, place.B = f.Ref(), f.Peer
	}
	return place
}

func placeOf(f diagnose.Finding) Place {
	place := Place{Kind: f.Kind, Group: f.Group}
	if f.Kind == v1alpha1.FindingRailFault {
		place.Rail = f.Rails[0]
	}
	if f.Kind == v1alpha1.FindingPathFault {
		place.A, place.B = f.Ports[0], f.Ports[1]
	}
	return place
}

// A wideFault is one that singles out no port.
type wideFault struct {
	Place

	// fault is nil until it is open, and at first for one that an earlier leader opened.
	fault *Fault
	open  bool
	// described is pool.probed when a diagnosis last agreed with fault.
	described int
	// sightings counts the diagnoses in a row that have found it, the last when pool.probed was seen.
	sightings, seen int
	// foundAt is that diagnosis's round, and silentAt the last in which flows had stopped, and not only on a few paths.
	foundAt, silentAt int
	// ports are those that it affects, unless that is a whole rail or pool, each with pool.probed when it last did.
	ports map[*port]int
	// paths is set if it affects none.
	paths bool
}

// RestoreFaults takes over the open faults of a pool that has been added.
func (m *Mesh) RestoreFaults(stored *v1alpha1.RDMAPool) {
	in := m.pools[stored.Name]
	if in == nil {
		return
	}
	for _, fault := range stored.Status.Faults {
		// Finding it again takes a window. Until then it affects the ports that are stored as affected.
		w := &wideFault{Place: PlaceOf(fault.Finding), open: true, seen: in.probed + window, described: in.probed + window, foundAt: m.round, ports: map[*port]int{}}
		for _, p := range in.ports {
			if p.status.State == v1alpha1.MonitorAffected {
				w.ports[p] = w.seen
			}
		}
		w.paths = w.Kind == v1alpha1.FindingPathFault || len(w.ports) == 0
		in.wide = append(in.wide, w)
	}
}

func (in *pool) noteWideFault(f diagnose.Finding, silent bool) {
	explained := f.Kind == v1alpha1.FindingPathFault && (in.inPartition(in.port(f.Ports[0])) || in.inPartition(in.port(f.Ports[1])))
	if explained || f.Kind == v1alpha1.FindingPortMissing {
		return
	}
	place := placeOf(f)
	i := slices.IndexFunc(in.wide, func(w *wideFault) bool { return w.Place == place })
	if i < 0 && len(in.wide) == maxWideFaults {
		return
	}
	if i < 0 {
		i, in.wide = len(in.wide), append(in.wide, &wideFault{Place: place, ports: map[*port]int{}})
	}
	w := in.wide[i]
	if w.seen != in.probed {
		w.sightings++
	}
	w.seen, w.foundAt, w.paths = in.probed, in.mesh.round, f.Paths > 0 || f.Kind == v1alpha1.FindingPathFault
	if silent && !w.paths {
		w.silentAt = in.mesh.round
	}
	if !w.wholeRails() {
		for _, ref := range f.Ports {
			w.ports[in.port(ref)] = in.probed
		}
	}
	// Some rail or pool is in trouble whether or not retests bear the details out.
	sure := f.Confirmed || w.wholeRails() || f.Kind == v1alpha1.FindingInconclusive
	// One pair may be kept from connecting for a while by two busy hosts.
	lasted := w.sightings >= wideSightings && (len(f.Ports) > 2 || !silent || w.sightings >= pairSightings)
	switch {
	case w.fault != nil && w.fault.describes(f):
		w.described = in.probed
	case sure && lasted && (!w.open || in.probed-w.described >= minute):
		w.open, w.fault, w.described = true, in.newWideFault(f), in.probed
	}
}

// describes reports whether the fault's cause and advice hold for a later finding in its place.
func (f *Fault) describes(later diagnose.Finding) bool {
	return f.Cause == later.Cause && (f.Paths > 0) == (later.Paths > 0) &&
		(f.Kind != v1alpha1.FindingPartition || slices.Equal(f.Nodes, later.Nodes))
}

func (in *pool) newWideFault(f diagnose.Finding) *Fault {
	// The rest of it counts a diagnosis's runs, which are not probes.
	fault := &Fault{Finding: diagnose.Finding{
		Kind: f.Kind, Cause: f.Cause, Confirmed: f.Kind != v1alpha1.FindingInconclusive, Transport: f.Transport,
		Ports: f.Ports, Nodes: f.Nodes, Of: f.Of, Rails: f.Rails, Group: f.Group, Paths: f.Paths, Peers: f.Peers,
	}}
	ports := map[v1alpha1.PortRef]bool{}
	for _, ref := range f.Ports {
		ports[ref] = true
	}
	fault.count(in.pairs, in.mesh.round, window, func(p *pair) bool {
		client, server := ports[p.client.ref], ports[p.server.ref]
		return p.open() && (client && server || (client || server) && f.Kind != v1alpha1.FindingPathFault)
	})
	return fault
}

// closeWideFaults drops those that have not been found for a while. Rounds without evidence count only towards a lapse.
func (in *pool) closeWideFaults() {
	in.wide = slices.DeleteFunc(in.wide, func(w *wideFault) bool {
		maps.DeleteFunc(w.ports, func(_ *port, seen int) bool { return in.probed-seen >= holdOff })
		return in.probed-w.seen >= holdOff || !w.open && in.probed-w.seen >= lossRounds || in.mesh.round-w.foundAt > lapse
	})
}

func (w *wideFault) affects(p *port) bool {
	if w.wholeRails() {
		return !w.paths && (w.Kind == v1alpha1.FindingFabricFault || w.Rail == p.rail)
	}
	_, listed := w.ports[p]
	return listed && !w.paths
}

// stopsAll reports whether the port's whole rail or pool was silent in a round.
func (w *wideFault) stopsAll(p *port, round int) bool {
	return w.silentAt == round && w.wholeRails() && w.affects(p)
}

func (w *wideFault) wholeRails() bool { return diagnose.IsWide(w.Kind) }

// silentAround reports whether the port is within a wider silence. Its own then shows nothing of its cable.
func (in *pool) silentAround(p *port) bool {
	return in.inPartition(p) || slices.ContainsFunc(in.wide, func(w *wideFault) bool { return w.stopsAll(p, in.mesh.round) })
}

func (in *pool) inPartition(p *port) bool {
	return slices.ContainsFunc(in.wide, func(w *wideFault) bool { return w.Kind == v1alpha1.FindingPartition && w.affects(p) })
}
