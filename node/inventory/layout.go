package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

const (
	defaultShares = 128
	// maxShares keeps the list of 64 ports within the 4 MiB that the kubelet accepts.
	maxShares = 1000
)

var poolName = regexp.MustCompile(`^[a-z][a-z0-9]{0,31}$`)

// A Layout sorts ports into pools. The zero value puts each in its transport's.
type Layout struct {
	ExcludePorts []Selector `json:"excludePorts"`
	Pools        []Pool     `json:"pools"`
}

// A Pool is a set of ports that are offered alike. One that is named after a transport
// holds no other transport, and needs no selector to set the options of that default pool.
type Pool struct {
	Name     string   `json:"name"`
	Selector Selector `json:"selector"`
	// Shares is how many containers may hold one port.
	Shares *int `json:"shares"`
	// MinPorts is how many healthy ports the whole pool needs in order to be granted.
	MinPorts *int `json:"minPorts"`
	// Params are added to the ports' dat.conf entries.
	Params string `json:"params"`
	// Umad also grants the nodes that send fabric management packets.
	Umad bool `json:"umad"`
}

// Pool returns the named pool, configured or not, with Shares and MinPorts set.
func (l Layout) Pool(name string) Pool {
	pool := Pool{Name: name}
	if i := slices.IndexFunc(l.Pools, func(p Pool) bool { return p.Name == name }); i >= 0 {
		pool = l.Pools[i]
	}
	pool.Shares, pool.MinPorts = cmp.Or(pool.Shares, new(defaultShares)), cmp.Or(pool.MinPorts, new(1))
	return pool
}

// Admit makes status that of the pool's port on rail.
func (p Pool) Admit(status *v1alpha1.Port, rail int32) {
	status.Pool, status.Rail, status.Params = p.Name, rail, p.Params
	status.Exclusive = p.IsExclusive()
}

// IsExclusive reports whether a port goes to one container at a time.
func (p Pool) IsExclusive() bool {
	return p.Shares != nil && *p.Shares == 1
}

func (p Pool) isDefault() bool {
	return p.Name == v1alpha1.PoolSoft || slices.Contains(v1alpha1.DefaultPools(), p.Name)
}

func (p Pool) selects(port *Port) bool {
	switch {
	case p.isDefault() && p.Name != string(port.Status.Transport):
		return false
	case p.Selector.isEmpty():
		return !p.isDefault() && !port.virtual
	}
	return p.Selector.matches(port)
}

// Validate reports every fault of the layout.
func (l Layout) Validate() error {
	var faults []error
	for i, selector := range l.ExcludePorts {
		err := selector.validate()
		if selector.isEmpty() {
			err = errors.New("an empty selector would exclude every port; fill it in or remove it")
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("excludePorts[%d]: %w", i, err))
		}
	}
	named := map[string]bool{}
	for i, pool := range l.Pools {
		err := pool.validate()
		if named[pool.Name] {
			err = errors.New("an earlier pool has this name; merge them or rename one")
		}
		named[pool.Name] = true
		if err != nil {
			faults = append(faults, fmt.Errorf("pools[%d] %.40q: %w", i, pool.Name, err))
		}
	}
	return errors.Join(faults...)
}

func (p Pool) validate() error {
	switch {
	case !poolName.MatchString(p.Name) || v1alpha1.PoolResource(p.Name) == v1alpha1.ResourceProbe:
		return errors.New(`a name is a lower-case letter, then up to 31 more or digits, and not "probe"`)
	case p.Name == v1alpha1.PoolSoft && !p.Selector.isEmpty():
		return errors.New("pool soft holds no adapter; remove its selector")
	case p.Shares != nil && (*p.Shares < 1 || *p.Shares > maxShares):
		return fmt.Errorf("shares is %d; use 1 (exclusive) to %d", *p.Shares, maxShares)
	case p.MinPorts != nil && *p.MinPorts < 1:
		return fmt.Errorf("minPorts is %d; use 1 or more", *p.MinPorts)
	case p.MinPorts != nil && *p.MinPorts > 1 && p.IsExclusive():
		return errors.New("minPorts applies to POOL-all, which an exclusive pool does not have; remove it")
	}
	return p.Selector.validate()
}

// arrange puts each port in its pool and on the next rail, or says why it is in none.
func (l Layout) arrange(inv *Inventory, ports []*Port) {
	rails := map[string]int32{}
	excluded := make([]bool, len(l.ExcludePorts))
	for _, port := range ports {
		if i := l.exclusion(port, excluded); i >= 0 {
			inv.skip(port, fmt.Sprintf("port %d: matched by excludePorts[%d]", port.Status.Port, i))
			continue
		}
		name := string(port.Status.Transport)
		if i := slices.IndexFunc(l.Pools, func(p Pool) bool { return p.selects(port) }); i >= 0 {
			name = l.Pools[i].Name
		} else if port.virtual {
			inv.skip(port, "an SR-IOV virtual function, left to the plugin that hands those out unless a pool selects it")
			inv.Unpooled = append(inv.Unpooled, *port)
			continue
		}
		l.Pool(name).Admit(&port.Status, rails[name])
		port.Status.Slot = port.Key
		rails[name]++
		inv.Ports = append(inv.Ports, *port)
	}
	for i, used := range excluded {
		if !used {
			inv.Unmatched = append(inv.Unmatched, l.ExcludePorts[i].unmatched(fmt.Sprintf("excludePorts[%d]", i), ports))
		}
	}
	for _, pool := range l.Pools {
		if rails[pool.Name] == 0 && pool.Name != v1alpha1.PoolSoft {
			inv.Unmatched = append(inv.Unmatched, pool.Selector.unmatched("pool "+pool.Name, ports))
		}
	}
}

// exclusion returns the index of an exclusion that matches port, or -1, and marks all that do.
func (l Layout) exclusion(port *Port, used []bool) int {
	index := -1
	for i, selector := range slices.Backward(l.ExcludePorts) {
		if selector.matches(port) {
			index, used[i] = i, true
		}
	}
	return index
}
