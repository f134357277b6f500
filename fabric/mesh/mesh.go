// Package mesh decides who probes whom, and turns the agents' reports into faults that open and close.
// It does no I/O and reads no clock: time is counted in rounds. Package diagnose locates the faults.
package mesh

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
)

// These are in rounds.
const (
	minute = int(time.Minute / monitorapi.Round)
	// window is how long a probe counts as evidence.
	window = 21
)

// A Mesh is the monitor's state for a whole cluster. The zero value is empty. It is not safe for concurrent use.
type Mesh struct {
	round      int
	nodes      map[string]*node
	pools      map[string]*pool
	lastFlowID uint32
}

type node struct {
	name  string
	ports []*port
	// reported is the last round in which its agent answered. stalls and slowCalls are those of that round and the one before.
	reported          int
	stalls, slowCalls [2]time.Duration
	// assignment counts the changes of its work.
	assignment int
	// changed is set if the status of a port has changed since the last call of Changed.
	changed bool
}

// SetNode adds a node or brings it up to date. group is its value of the topology key. What is stored of
// a port that is new to the mesh stands until there is other evidence, so faults outlast a leader.
func (m *Mesh) SetNode(stored *v1alpha1.RDMANode, group string, now time.Time) {
	if m.nodes == nil {
		m.nodes, m.pools = map[string]*node{}, map[string]*pool{}
	}
	n := cmp.Or(m.nodes[stored.Name], &node{name: stored.Name, reported: -1})
	m.nodes[n.name] = n
	var ports []*port
	for _, listed := range stored.Status.Ports {
		if !listed.OnFabric() || len(ports) == monitorapi.MaxPorts {
			continue
		}
		var p *port
		if i := slices.IndexFunc(n.ports, func(p *port) bool { return p.ref.Slot == listed.Slot && p.pool.name == listed.Pool }); i >= 0 {
			p = n.ports[i]
			n.ports = slices.Delete(n.ports, i, i+1)
		} else {
			p = m.newPort(n, listed)
			p.restore(&stored.Status, listed, now)
		}
		p.describe(listed, group)
		ports = append(ports, p)
	}
	m.removePorts(n)
	n.ports = ports
}

// KeepNodes removes the nodes that no longer exist.
func (m *Mesh) KeepNodes(exists func(name string) bool) {
	for name, n := range m.nodes {
		if !exists(name) {
			m.removePorts(n)
			delete(m.nodes, name)
		}
	}
	maps.DeleteFunc(m.pools, func(_ string, p *pool) bool { return len(p.ports) == 0 })
}

func (m *Mesh) newPort(n *node, listed v1alpha1.Port) *port {
	in := cmp.Or(m.pools[listed.Pool], &pool{mesh: m, name: listed.Pool, stale: map[int32]bool{}})
	m.pools[in.name] = in
	p := &port{node: n, pool: in, lastGood: m.round, lastEvidence: m.round, lastLoss: -window, lastStuck: -window}
	in.ports, n.changed = append(in.ports, p), true
	return p
}

func (m *Mesh) removePorts(n *node) {
	for _, gone := range n.ports {
		gone.leave()
		gone.pool.ports = slices.DeleteFunc(gone.pool.ports, gone.is)
		n.assignment++
		n.changed = true
	}
}

// Advance ends a round. reports lacks the agents that did not answer in time.
func (m *Mesh) Advance(reports map[string]*monitorapi.Report) {
	m.round++
	for _, n := range m.nodes {
		n.follow(reports[n.name], m.round)
	}
	for _, n := range m.nodes {
		n.record(reports[n.name], m.round)
	}
	for _, name := range slices.Sorted(maps.Keys(m.pools)) {
		m.pools[name].advance()
	}
}

// Assignment returns the work of a node's agent.
func (m *Mesh) Assignment(name string) monitorapi.Assignment {
	var assignment monitorapi.Assignment
	if n := m.nodes[name]; n != nil {
		for _, p := range n.ports {
			if p.active {
				assignment.Ports = append(assignment.Ports, monitorapi.Port{Settings: p.settings, Flows: p.flows()})
			}
		}
	}
	return assignment
}

// AssignmentVersion changes whenever Assignment would.
func (m *Mesh) AssignmentVersion(name string) int {
	if n := m.nodes[name]; n != nil {
		return n.assignment
	}
	return 0
}
