package inventory

import (
	"cmp"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/linkstate"
)

// Recall adds to the history what the node's RDMANode shows of its ports.
// That is what remains after an upgrade from a release without a history, or with a new disk.
func (s *Scanner) Recall(published v1alpha1.RDMANodeStatus) {
	// Release 0.1.0, which sent no heartbeat, also listed management devices, and took every port for cabled.
	current := published.HeartbeatTime != nil
	for _, port := range published.Ports {
		known, seen := s.History.Ports[port.Slot]
		if port.Slot == "" || !seen && !current {
			continue
		}
		if !seen {
			known.Transport, known.Device, known.Number, known.FirstName = port.Transport, port.Device, port.Port, port.Device
			known.Model, known.Software, known.Pool = port.Model, port.Software, port.Pool
		}
		if isUp(port.State) || current && port.State == linkstate.Down && !port.NeverUp {
			known.BeenUp, known.BitsPerSecond = true, max(known.BitsPerSecond, port.BitsPerSecond)
		}
		s.History.Set(port.Slot, known)
	}
}

// isUp reports whether a port in this state has a partner at the other end of its cable.
func isUp(state string) bool {
	return state != linkstate.Down && state != v1alpha1.PortStateUnknown && state != v1alpha1.PortStateMissing
}

// recordPorts notes the ports that are present, and marks the physical ones that have never been up.
func (s *Scanner) recordPorts(ports []*Port) {
	for _, port := range ports {
		status := &port.Status
		known, seen := s.History.Ports[status.Slot]
		known.Transport, known.Device, known.Number = status.Transport, status.Device, status.Port
		known.GUID, known.Model, known.Software = port.guid, status.Model, status.Software
		known.FirstName = cmp.Or(known.FirstName, status.Device)
		port.firstName = known.FirstName
		if _, taken := s.History.Ports[known.FormerSlot]; taken {
			known.FormerSlot = ""
		}
		status.FormerSlot = known.FormerSlot
		if port.physical() {
			known.BeenUp = known.BeenUp || isUp(status.State) || port.showsUse
			// An empty cage does not become a rail because its adapter hangs.
			status.NeverUp = !known.BeenUp && (status.State == linkstate.Down || seen && known.Pool == "")
		}
		if port.physical() && known.BeenUp {
			known.Kind = cmp.Or(known.Kind, port.kind)
			known.BitsPerSecond = max(known.BitsPerSecond, status.BitsPerSecond)
			known.DefaultRoute = known.DefaultRoute || s.host.defaultRoutes[status.Netdev]
		}
		s.History.Set(status.Slot, known)
	}
}

// recordPools notes where each port has its rail, and drops the records that could never be of use.
func (s *Scanner) recordPools(ports []*Port) {
	for _, port := range ports {
		known := s.History.Ports[port.Status.Slot]
		// Until the verbs are loaded, a management device looks like any other.
		if port.Status.Pool == "" || len(port.DeviceNodes) > 0 {
			known.Pool = port.Status.Pool
		}
		if s.History.Set(port.Status.Slot, known); known.Pool == "" && !port.physical() {
			delete(s.History.Ports, port.Status.Slot)
		}
	}
}
