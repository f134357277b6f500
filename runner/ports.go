package runner

import (
	"sync"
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
	ports map[runnerapi.PortID]func() *port
}

func newMachine(root sysfs.Dir) *machine {
	return &machine{root: root, cpu: findCgroup(root), ports: map[runnerapi.PortID]func() *port{}}
}

// startMeters begins to count the ports' traffic, so that the first job need not wait for that.
// Virtual functions are left until they are used, since a node may have hundreds.
func (m *machine) startMeters() {
	for _, device := range sysfs.Devices(m.root) {
		if device.Virtual() {
			continue
		}
		for _, number := range device.PortNumbers() {
			m.port(runnerapi.PortID{Device: device.Name(), Port: number})
		}
	}
}

// port sets each port up apart from the others, so that an adapter that hangs delays only its own jobs.
func (m *machine) port(id runnerapi.PortID) *port {
	m.mu.Lock()
	get := m.ports[id]
	if get == nil {
		get = sync.OnceValue(func() *port {
			p := &port{device: sysfs.DeviceAt(m.root, id.Device), number: id.Port}
			p.meter = newMeter(func() sysfs.Traffic { return p.counters().Traffic() })
			return p
		})
		m.ports[id] = get
	}
	m.mu.Unlock()
	return get()
}

// port is one RDMA port of the node.
type port struct {
	device sysfs.Device
	number int32
	meter  *meter

	mu     sync.Mutex
	read   time.Time
	cached attributes
}

// attributes is what seldom changes about a port.
type attributes struct {
	state    string
	rate     int64
	software bool
	model    string
	pcie     []sysfs.PCIeLink
}

func (p *port) counters() sysfs.Port { return p.device.FromHost().Port(p.number) }

// attributes returns a reading that is younger than maxAge. A link that was not active is always read again.
func (p *port) attributes(maxAge time.Duration) attributes {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cached.state != sysfs.StateActive || time.Since(p.read) >= maxAge {
		p.read = time.Now()
		p.cached = attributes{software: p.device.Software(), model: p.device.Model(), pcie: p.device.PCIe()}
		p.cached.state, p.cached.rate = p.device.Port(p.number).Link()
	}
	return p.cached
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
		share /= 10
	}
	return rate * share / 8
}
