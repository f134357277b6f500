package runner

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubedapl/kubedapl/node/sysfs"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// attributesLife is how long a port's attributes are trusted while nothing goes wrong. Reading them
// takes firmware commands and, on some adapters, the kernel's lock on all network interfaces.
const attributesLife = 10 * time.Second

// machine is what a runner knows of its node.
type machine struct {
	root sysfs.Dir
	cpu  cgroup

	mu    sync.Mutex
	ports map[runnerapi.PortID]*port
}

func newMachine(root sysfs.Dir) *machine {
	return &machine{root: root, cpu: findCgroup(root), ports: map[runnerapi.PortID]*port{}}
}

// startMeters begins to count the ports' traffic, so that the first job need not wait for that.
// Virtual functions and the ports of an embedded switch are left until they are used, since a node may have hundreds.
func (m *machine) startMeters() {
	const mostPorts = 4
	for _, device := range sysfs.Devices(m.root) {
		numbers := device.PortNumbers()
		if device.Virtual() || len(numbers) > mostPorts {
			continue
		}
		for _, number := range numbers {
			m.port(runnerapi.PortID{Device: device.Name(), Port: number}).meter()
		}
	}
}

// port reads nothing, so that an adapter that hangs delays only its own jobs.
func (m *machine) port(id runnerapi.PortID) *port {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ports[id] == nil {
		p := &port{device: sysfs.DeviceAt(m.root, id.Device), number: id.Port}
		p.meter = sync.OnceValue(func() *meter { return newMeter(func() sysfs.Traffic { return p.counters().Traffic() }) })
		m.ports[id] = p
	}
	return m.ports[id]
}

// neighbours describes the ports other than p that have had jobs, and so are under test.
func (m *machine) neighbours(p *port) []attributes {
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
	if a := p.latest.Load(); a != nil && a.state == sysfs.StateActive && time.Since(a.read) < maxAge {
		return *a
	}
	a := attributes{read: time.Now(), software: p.device.Software(), model: p.device.Model(), pcie: p.device.PCIe()}
	a.state, a.rate = p.device.Port(p.number).Link()
	p.latest.Store(&a)
	return a
}

// trickle is the most bytes in a second that others may move through a port that counts as idle.
// A software port reaches only a small part of its link's rate.
func (a attributes) trickle() float64 {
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
