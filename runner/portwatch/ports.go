// Package portwatch reads what a runner's node shows of a port around each job: its link, its error
// counters, other traffic on it, and whether the runner was kept from the processor.
package portwatch

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubedapl/kubedapl/internal/linkstate"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

// attributesLife is how long a port's attributes are trusted while nothing goes wrong. Reading them
// takes firmware commands and, on some adapters, the kernel's lock on all network interfaces.
const attributesLife = 10 * time.Second

// Machine is a [service.Machine] that reads sysfs.
type Machine struct {
	root sysfs.Dir
	cpu  cgroup

	mu    sync.Mutex
	ports map[portID]*port
}

// portID stays the same when devices swap their names.
type portID struct {
	location string
	number   int32
}

// New returns the machine whose sys/ and proc/ are in root.
func New(root sysfs.Dir) *Machine {
	return &Machine{root: root, cpu: findCgroup(root), ports: map[portID]*port{}}
}

// StartMeters begins to count the ports' traffic, so that the first job need not wait for that.
// Virtual functions and the ports of an embedded switch are left until they are used, since a node may have hundreds.
func (m *Machine) StartMeters() {
	const mostPorts = 4
	for _, device := range sysfs.Devices(m.root) {
		numbers := device.PortNumbers()
		if device.Virtual() || len(numbers) > mostPorts {
			continue
		}
		for _, number := range numbers {
			m.port(device, number).meter()
		}
	}
}

// port reads nothing under the lock, so that an adapter that hangs delays only its own jobs.
func (m *Machine) port(device sysfs.Device, number int32) *port {
	id := portID{device.Location(), number}
	if device.Software() { // which may share its location
		id.location += "/" + device.Name()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.ports[id]; known == nil || known.device != device { // or it has been renamed
		p := &port{device: device, number: number}
		p.meter = sync.OnceValue(func() *meter { return newMeter(func() sysfs.Traffic { return p.counters().Traffic() }) })
		m.ports[id] = p
	}
	return m.ports[id]
}

// neighbors describes the ports other than p that have had jobs, and so are under test.
func (m *Machine) neighbors(p *port) []attributes {
	m.mu.Lock()
	defer m.mu.Unlock()
	var others []attributes
	for _, other := range m.ports {
		if latest := other.latest.Load(); other != p && latest != nil {
			others = append(others, *latest)
		}
	}
	return others
}

// port is one RDMA port of the node.
type port struct {
	device sysfs.Device
	number int32
	meter  func() *meter
	latest atomic.Pointer[attributes]
}

// attributes is what seldom changes about a port.
type attributes struct {
	read     time.Time
	state    string
	rate     int64
	software bool
	model    string
	pcie     []sysfs.PCIeLink
}

func (p *port) counters() sysfs.Port { return p.device.FromHost().Port(p.number) }

// attributes returns a reading that is younger than maxAge. A link that was not active is always read again.
func (p *port) attributes(maxAge time.Duration) attributes {
	if a := p.latest.Load(); a != nil && linkstate.IsActive(a.state) && time.Since(a.read) < maxAge {
		return *a
	}
	a := attributes{read: time.Now(), software: p.device.Software(), model: p.device.Model(), pcie: p.device.PCIe()}
	a.state, a.rate = p.device.Port(p.number).Link()
	p.latest.Store(&a)
	return a
}

// idleRate is the most bytes in a second that others may move through a port that counts as idle.
// A software port reaches only a small part of its link's rate.
func (a attributes) idleRate() float64 {
	const usualRate = 10e9
	rate, share := float64(a.rate), 0.005
	if rate == 0 {
		rate = usualRate
	}
	if a.software {
		share = 0.0002
	}
	return rate * share / 8
}
