package inventory

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/history"
)

// Missing reports whether the port's adapter has left the node.
func (p Port) Missing() bool { return p.Status.State == v1alpha1.PortStateMissing }

// missing returns the ports that had a rail and are not among present.
func (s *Scanner) missing(present []*Port) []*Port {
	absent := maps.Clone(s.History.Ports)
	names := map[string]bool{}
	for _, port := range present {
		delete(absent, port.Status.Slot)
		names[port.Status.Device] = true
	}
	s.followMoves(present, absent)
	var ports []*Port
	listed := map[v1alpha1.PortRef]bool{}
	for _, slot := range slices.Sorted(maps.Keys(absent)) {
		known := absent[slot]
		if known.Forgotten() {
			delete(s.History.Ports, slot)
		}
		if known.Pool == "" {
			continue
		}
		// Whatever goes by name must not open, or blame, the adapter that has taken this one's.
		name := v1alpha1.PortRef{Device: known.Device, Port: known.Number}
		for names[name.Device] || listed[name] {
			name.Device += "-missing"
		}
		listed[name] = true
		ports = append(ports, &Port{
			Key: keyOf(slot, known.Transport), firstName: known.FirstName,
			Status: v1alpha1.Port{
				Device: name.Device, Port: known.Number, Transport: known.Transport, State: v1alpha1.PortStateMissing,
				Slot: slot, Model: known.Model, Software: known.Software,
				Reason: fmt.Sprintf("the adapter in slot %s is missing; check its driver and its seating, or `kubectl dapl forget` it if it is gone for good", slot),
			},
		})
	}
	return ports
}

// followMoves takes out of absent the ports that have turned up in a new slot, along with their history.
// A hypervisor or a firmware update may renumber the PCI buses, and a software device's GUID follows its MAC address.
func (s *Scanner) followMoves(present []*Port, absent map[string]history.Port) {
	for _, port := range present {
		if _, seen := s.History.Ports[port.Status.Slot]; seen {
			continue
		}
		for slot, known := range absent {
			sameGUID := port.guid != "" && known.GUID == port.guid
			sameSoftware := port.Status.Software && known.Software && known.Device == port.Status.Device
			if (sameGUID || sameSoftware) && known.Transport == port.Status.Transport && known.Number == port.Status.Port {
				known.FormerSlot = slot
				s.History.Set(port.Status.Slot, known)
				delete(s.History.Ports, slot)
				delete(absent, slot)
				break
			}
		}
	}
}
