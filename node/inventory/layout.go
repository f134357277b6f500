package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/history"
)

const (
	defaultShares = 128
	// maxShares keeps the list of 64 ports within the 4 MiB that the kubelet accepts.
	maxShares = 1000
)

var poolName = regexp.MustCompile(`^[a-z][a-z0-9]{0,31}$`)

// A Layout sorts ports into pools. The zero value puts the fabric's in their transport's, and others in its aux pool.
type Layout struct {
	ExcludePorts []Selector `json:"excludePorts"`
	Pools        []Pool     `json:"pools"`
}

// A Pool is a set of ports that are offered alike. A built-in one holds
// only its own transport, and needs no selector to set its options.
type Pool struct {
	Name     string   `json:"name"`
	Selector Selector `json:"selector"`
	// Shares is how many containers may hold one port.
	Shares *int `json:"shares"`
	// MinPorts is how many healthy ports the whole pool needs in order to be granted. Nil means all.
	MinPorts *int32 `json:"minPorts"`
	// Params are added to the ports' dat.conf entries.
	Params string `json:"params"`
	// Umad also grants the nodes that send fabric management packets.
	Umad bool `json:"umad"`
}

// Pool returns the named pool, configured or not, with Shares set.
func (l Layout) Pool(name string) Pool {
	pool := Pool{Name: name}
	if i := slices.IndexFunc(l.Pools, func(p Pool) bool { return p.Name == name }); i >= 0 {
		pool = l.Pools[i]
	}
	pool.Shares = cmp.Or(pool.Shares, new(defaultShares))
	return pool
}

// Admit makes status that of the pool's port on rail.
func (p Pool) Admit(status *v1alpha1.Port, rail int32) {
	status.Pool, status.Rail, status.Params = p.Name, rail, p.Params
	status.Exclusive = p.IsExclusive()
	if p.MinPorts != nil {
		status.MinPorts = *p.MinPorts
	}
}

// IsExclusive reports whether a port goes to one container at a time.
func (p Pool) IsExclusive() bool {
	return p.Shares != nil && *p.Shares == 1
}

func (p Pool) selects(port *Port) bool {
	transport, builtIn := port.Status.Transport, slices.Contains(v1alpha1.BuiltInPools(), p.Name)
	switch {
	case builtIn && p.Name != string(transport) && p.Name != v1alpha1.AuxPool(transport):
		return false
	case p.Selector.isEmpty():
		return !builtIn && !port.vf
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

// A placement is a port's pool, or else why it is in none.
type placement struct {
	pool, reason string
	excluded     bool
}

// place follows the configuration. It returns the zero value for a port that this leaves alone.
func (l Layout) place(port *Port, usedExclusions []bool) placement {
	if i := l.exclusion(port, usedExclusions); i >= 0 {
		return placement{reason: fmt.Sprintf("port %d: matched by excludePorts[%d]", port.Status.Port, i), excluded: true}
	}
	if port.Missing() {
		return placement{}
	}
	if port.nvSwitch {
		return placement{reason: "manages the node's NVSwitches, and reaches no other node"}
	}
	if i := slices.IndexFunc(l.Pools, func(p Pool) bool { return p.selects(port) }); i >= 0 {
		return placement{pool: l.Pools[i].Name}
	}
	if port.vf {
		return placement{reason: "an SR-IOV virtual function, left to the plugin that hands those out unless a pool selects it"}
	}
	return placement{}
}

// arrange puts each port in its pool and on the next rail, or says why it is in none.
func (l Layout) arrange(inv *Inventory, ports []*Port, past *history.Store) {
	excluded, placements := make([]bool, len(l.ExcludePorts)), make([]placement, len(ports))
	var unclaimed []*Port
	for i, port := range ports {
		if placements[i] = l.place(port, excluded); placements[i] == (placement{}) && !port.Missing() {
			unclaimed = append(unclaimed, port)
		}
	}
	kinds, rails := newKinds(ports, unclaimed, past), map[string]int32{}
	for i, port := range ports {
		placed := placements[i]
		if placed == (placement{}) && port.Missing() {
			placed.pool = l.poolOfMissing(past.Ports[port.Status.Slot])
		}
		if placed == (placement{}) {
			placed.pool = kinds.pool(port)
			if why := kinds.emptyCage(port); why != "" {
				placed.reason = fmt.Sprintf("port %d: taken for an empty cage until it comes up, since %s", port.Status.Port, why)
			}
		}
		if placed.reason != "" {
			if !port.Missing() {
				inv.skip(port, placed.reason)
			}
			if !placed.excluded {
				inv.Unpooled = append(inv.Unpooled, *port)
			}
			continue
		}
		l.Pool(placed.pool).Admit(&port.Status, rails[placed.pool])
		rails[placed.pool]++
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

// poolOfMissing is the port's last, since its adapter cannot be matched against selectors any more.
func (l Layout) poolOfMissing(known history.Port) string {
	if slices.Contains(v1alpha1.BuiltInPools(), known.Pool) || slices.ContainsFunc(l.Pools, func(p Pool) bool { return p.Name == known.Pool }) {
		return known.Pool
	}
	return string(known.Transport)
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
