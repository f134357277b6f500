package inventory

import (
	"cmp"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

// Recall adds to the history the ports that the node's RDMANode shows to have been up.
// That is what remains after an upgrade from a release without a history, or a new disk.
func (s *Scanner) Recall(published []v1alpha1.Port) {
	for _, port := range published {
		// A release that gave no model did not know which ports had never been up.
		beenUp := isUp(port.State) || port.State == sysfs.StateDown && port.Model != "" && !port.NeverUp
		id := portID(port.Transport, port.Slot)
		if known := s.History.Get(id); beenUp && !known.BeenUp && port.Slot != "" && !port.Software {
			known.Transport, known.Slot, known.BeenUp, known.BitsPerSecond = port.Transport, port.Slot, true, port.BitsPerSecond
			s.History.Set(id, known)
		}
	}
}

// isUp reports whether a port in this state has a partner at the other end of its cable.
func isUp(state string) bool { return state != sysfs.StateDown && state != stateUnknown }

// recordLinks notes the physical ports that have been up, and marks the others.
func (s *Scanner) recordLinks(now time.Time, ports []*Port) {
	for _, port := range ports {
		if !port.physical() {
			continue
		}
		id, status := port.ID(), &port.Status
		known := s.History.Get(id)
		known.BeenUp = known.BeenUp || isUp(status.State)
		if facts := s.adapters[id]; !known.BeenUp && now.Sub(facts.countersRead) >= slowInterval {
			known.BeenUp, facts.countersRead = port.Sysfs.HasBeenUp(), now
		}
		if !known.BeenUp {
			status.NeverUp = status.State == sysfs.StateDown
			continue
		}
		if now.Sub(s.routesRead) >= slowInterval {
			s.routes, s.routesRead = sysfs.DefaultRouteNetdevs(port.root), now
		}
		known.Transport, known.Slot, known.Kind = status.Transport, port.Key, cmp.Or(known.Kind, port.kind)
		known.BitsPerSecond = max(known.BitsPerSecond, status.BitsPerSecond)
		known.DefaultRoute = known.DefaultRoute || s.routes[status.Netdev]
		s.History.Set(id, known)
	}
}

func (s *Scanner) recordPools(ports []Port) {
	for _, port := range ports {
		if known := s.History.Get(port.ID()); known.BeenUp {
			known.Pool = port.Status.Pool
			s.History.Set(port.ID(), known)
		}
	}
}
