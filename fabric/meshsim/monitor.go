package meshsim

import (
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/mesh"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
)

// A Monitor runs a mesh on a cluster, as the operator would.
type Monitor struct {
	*Cluster
	*mesh.Mesh

	// Disturb has hosts reboot, stall and congest, and the leader change. Disturbances counts those.
	Disturb      bool
	Disturbances Disturbances

	// assigned holds the version of the assignment that each host has, and shownDown what the mesh knows of its links.
	assigned  map[*Host]int
	shownDown map[*Host]bool
}

// NewMonitor returns one that has just started.
func NewMonitor(config Config) *Monitor {
	m := &Monitor{Cluster: New(config), Mesh: &mesh.Mesh{}}
	m.ChangeLeader(0)
	return m
}

// ChangeLeader replaces the mesh, after a gap, with one that knows only the ports' states.
func (m *Monitor) ChangeLeader(gap time.Duration) {
	next := &mesh.Mesh{}
	m.Now, m.assigned, m.shownDown = m.Now+gap, map[*Host]int{}, map[*Host]bool{}
	for _, h := range m.Hosts {
		stored := h.RDMANode()
		for port := range m.Ports(h.Name) {
			stored.Status.Monitor = append(stored.Status.Monitor, v1alpha1.MonitoredPort{Slot: port.Port.Slot, State: port.State})
		}
		next.SetNode(stored, "", time.Time{})
		m.shownDown[h] = h.linksDown.has(m.Now)
	}
	m.Mesh = next
}

// Step runs one round.
func (m *Monitor) Step() {
	if m.Disturb {
		if m.happens(day / 2) {
			m.Disturbances.LeaderChanges++
			m.ChangeLeader(m.between(monitorapi.Round, time.Minute).Truncate(monitorapi.Round))
		}
		m.disturb(&m.Disturbances)
	}
	m.Now += monitorapi.Round
	reports := make(map[string]*monitorapi.Report, len(m.Hosts))
	for _, h := range m.Hosts {
		if !h.Reachable() {
			continue
		}
		if down := h.linksDown.has(m.Now); down != m.shownDown[h] {
			m.SetNode(h.RDMANode(), "", time.Time{})
			m.shownDown[h] = down
		}
		token := h.token
		if reports[h.Name] = h.Report(); h.token != token {
			delete(m.assigned, h)
		}
	}
	m.Advance(reports)
	for _, h := range m.Hosts {
		if version := m.AssignmentVersion(h.Name); reports[h.Name] != nil && version != m.assigned[h] {
			h.Assign(m.Assignment(h.Name))
			m.assigned[h] = version
		}
	}
}

// Run runs rounds for some time or, if done is not nil, until it returns true. It returns how long that took, and whether it did.
func (m *Monitor) Run(limit time.Duration, done func() bool) (time.Duration, bool) {
	start := m.Now
	for m.Now-start < limit {
		if m.Step(); done != nil && done() {
			return m.Now - start, true
		}
	}
	return limit, false
}

// Skew moves the start of the next fault to anywhere within a round. It returns by how much.
func (m *Monitor) Skew(start func()) time.Duration {
	skew := time.Duration(m.random.Int64N(int64(monitorapi.Round)))
	m.Now += skew
	start()
	m.Now -= skew
	return skew
}

// Faulty returns the ports that have an open fault of their own.
func (m *Monitor) Faulty() []mesh.PortStatus {
	var faulty []mesh.PortStatus
	for _, h := range m.Hosts {
		for port := range m.Ports(h.Name) {
			if port.State == v1alpha1.MonitorFaulty {
				faulty = append(faulty, port)
			}
		}
	}
	return faulty
}
