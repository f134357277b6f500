//go:build cgo

package verbs

import "sync"

var errLIDChanged = aborted("the subnet manager gave this port another LID; connect again")

// portChanges follows what the subnet manager and the kernel do to a port after it was opened.
type portChanges struct {
	mu      sync.Mutex
	config  Config   // with the connection manager that was chosen
	current settings // unless stale
	stale   bool
	lid     uint16
	newLID  chan struct{} // closed, and replaced, when that changes
}

// onPortChange is called for each event that may have changed the port's LID, GIDs or partitions.
func (d *device) onPortChange() {
	attr, err := d.adapter.queryPort(d.settings.port.number)
	c := &d.changes
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stale = true
	if err == nil && portState(attr.state) == portActive && uint16(attr.lid) != c.lid {
		close(c.newLID)
		c.lid, c.newLID = uint16(attr.lid), make(chan struct{})
	}
}

// lidChanged returns a channel that is closed when paths to the port's present LID stop working.
func (d *device) lidChanged() <-chan struct{} {
	d.changes.mu.Lock()
	defer d.changes.mu.Unlock()
	return d.changes.newLID
}

// currentSettings is for a new connection of the socket connection manager. rdma_cm follows changes by itself.
func (d *device) currentSettings() (settings, error) {
	c := &d.changes
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.stale {
		return c.current, nil
	}
	number := d.settings.port.number
	attr, err := d.adapter.queryPort(number)
	if err != nil {
		return settings{}, err
	}
	netdevs, err := localNetdevs()
	if err != nil {
		return settings{}, err
	}
	c.current, err = choose(c.config, []port{d.adapter.snapshot(number, attr)}, netdevs)
	c.stale = err != nil
	return c.current, err
}
