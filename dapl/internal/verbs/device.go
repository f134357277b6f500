//go:build cgo

package verbs

import (
	"errors"
	"net/netip"
	"slices"
	"sync"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A connectionManager connects queue pairs, through rdma_cm or over a socket.
type connectionManager interface {
	dial(q *qp, addr netip.Addr, qualifier uint64, privateData []byte) cmConn
	listen(qualifier uint64, handle func(transport.ConnRequest)) (transport.Listener, error)
	// close is called once every connection and listener is closed.
	close() error
}

type device struct {
	adapter  *adapter
	settings settings // as they were at Open
	changes  portChanges
	limits   transport.Limits
	siw      bool
	cm       connectionManager
	events   eventFile

	watcher     sync.WaitGroup // reads events
	connections sync.WaitGroup // one goroutine for each connection

	mu  sync.Mutex
	qps map[uint32]*qp
	cqs map[uintptr]*cq // by handle
}

// Open opens the port that cfg names. A fault in the set-up is a [*Finding].
func Open(cfg Config) (transport.Device, error) {
	netdevs, err := localNetdevs()
	if err != nil {
		return nil, err
	}
	adapters, err := openAdapters(cfg.Device)
	if err != nil {
		return nil, err
	}
	var kept *adapter
	defer func() {
		for _, a := range adapters {
			if a != kept {
				a.close()
			}
		}
	}()

	var ports []port
	for _, a := range adapters {
		ports = append(ports, a.ports...)
	}
	chosen, err := choose(cfg, ports, netdevs)
	if err != nil {
		return nil, err
	}
	d, err := newDevice(adapters[slices.IndexFunc(adapters, func(a *adapter) bool { return a.name == chosen.port.device })], chosen)
	if err != nil {
		return nil, err
	}
	cfg.CM = chosen.cm
	d.changes = portChanges{config: cfg, current: chosen, lid: chosen.port.lid, newLID: make(chan struct{})}
	kept = d.adapter
	return d, nil
}

func newDevice(a *adapter, p settings) (*device, error) {
	limits, err := a.limits(p.port)
	if err != nil {
		return nil, err
	}
	d := &device{adapter: a, settings: p, limits: limits, siw: a.isSIW(), qps: map[uint32]*qp{}, cqs: map[uintptr]*cq{}}
	if d.siw {
		if err := a.avoidInvalidOffset(); err != nil {
			return nil, err
		}
	}
	d.limits.QueueDepth -= d.internalRequests()
	if d.events, err = newEventFile(a.context.async_fd, "the events of "+a.name); err != nil {
		return nil, err
	}
	if p.cm == SocketCM {
		d.limits.ConnectData, d.limits.AcceptData, d.limits.RejectData = socketDataSize, socketDataSize, socketDataSize
		d.cm = &socketCM{device: d}
		return d, nil
	}
	d.limits.ConnectData, d.limits.AcceptData, d.limits.RejectData = connectDataSize, acceptDataSize, rejectDataSize
	if d.cm, err = newRDMACM(d); err != nil {
		return nil, errors.Join(err, d.events.Close())
	}
	return d, nil
}

func (d *device) Info() transport.Info {
	p := d.settings.port
	return transport.Info{Device: p.device, Port: p.number, Transport: p.transport, Addr: d.settings.addr, Limits: d.limits, Warning: d.settings.warning}
}

func (d *device) Listen(qualifier uint64, handle func(transport.ConnRequest)) (transport.Listener, error) {
	return d.cm.listen(qualifier, handle)
}

func (d *device) Notify(handle func(transport.AsyncEvent)) {
	d.watcher.Go(contain.Func(func() { d.watch(handle) }))
}

func (d *device) Close() error {
	d.connections.Wait()
	err := errors.Join(d.cm.close(), d.events.Close())
	d.watcher.Wait()
	d.adapter.close()
	return err
}

// qp returns the open queue pair with that number, or nil.
func (d *device) qp(number uint32) *qp {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.qps[number]
}

func (d *device) isIWARP() bool { return d.settings.port.transport == iWARP }
