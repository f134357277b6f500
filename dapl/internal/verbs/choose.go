package verbs

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// settings are a Config resolved against the ports and interfaces that exist.
type settings struct {
	port    port
	cm      CM         // never AutoCM
	addr    netip.Addr // what peers connect to
	netdev  string     // the interface that has addr
	tos     *uint8
	sl      *uint8
	warning string // see withEnvironment

	// The rest is for SocketCM; rdma_cm works these out from addresses.
	ownsAddr  bool // whether addr is the port's, and not just one for the exchange
	gid       gid
	stockGID  gid  // what a peer that only ever uses its first GID can reach
	global    bool // whether packets carry a global route header
	pkeyIndex int
}

const needsNetwork = "give the pod hostNetwork: true, or an interface of the adapter named in kubedapl.io/interfaces"

// choose resolves cfg.
func choose(cfg Config, ports []port, netdevs []netdev) (settings, error) {
	p, at, err := locate(cfg, ports, netdevs)
	if err != nil {
		return settings{}, err
	}
	if err := p.checkActive(); err != nil {
		return settings{}, err
	}
	if cfg.CM == AutoCM {
		cfg.CM = cfg.defaultCM(p, at)
	}
	cfg, warning := cfg.withEnvironment(p)
	chosen := settings{port: p, cm: cfg.CM, addr: at.addr, netdev: at.netdev.name, tos: cfg.TOS, sl: cfg.SL, warning: warning}
	switch {
	case p.transport == iWARP && (chosen.cm == SocketCM || cfg.GID != nil || cfg.SL != nil || cfg.PKey != nil):
		return settings{}, problem(topicEntry, errors.ErrUnsupported, "%v is iWARP, which has no socket connection manager (scm), GID, service level or partition", p).
			remedy("remove cm=socket, gid=, sl= and pkey=, and name libdaplgo.so.2 or libdaplofa.so.2")
	case chosen.cm == SocketCM:
		return chosen.withPath(cfg, at, netdevs)
	case !at.addr.IsValid() && p.transport == infiniBand:
		return settings{}, problem(topicAddress, transport.ErrNoAddress, "%v has no IPoIB address in this network namespace, which rdma_cm needs", p).
			remedy("use cm=socket at both ends, or " + needsNetwork)
	case !at.addr.IsValid():
		return settings{}, noAddress(p)
	case cfg.GID != nil || cfg.PKey != nil:
		return settings{}, problem(topicEntry, syscall.EINVAL, "rdma_cm takes the GID and partition of %v from address %v, so gid= and pkey= cannot apply", p, at.addr).
			remedy("add cm=socket at both ends, or name the interface that has the GID or partition")
	}
	return chosen, nil
}

func (cfg Config) defaultCM(p port, at location) CM {
	// A job that sets a partition is used to stock scm, since rdma_cm takes none.
	partitioned := p.transport == infiniBand && cfg.Device != "" && cfg.Environment.PKey != nil
	if partitioned || !at.addr.IsValid() && p.transport != iWARP {
		return SocketCM
	}
	return RDMACM
}

func noAddress(p port) error {
	return problem(topicAddress, transport.ErrNoAddress, "%v has no IP address in this network namespace", p).
		remedy("give its interface one or, if only the host has it, " + needsNetwork)
}

// locate finds the port that cfg names and, if it has one, its address.
func locate(cfg Config, ports []port, netdevs []netdev) (port, location, error) {
	if cfg.Device != "" {
		i := slices.IndexFunc(ports, func(p port) bool { return p.device == cfg.Device && p.number == cfg.Port })
		if i < 0 {
			return port{}, location{}, problem(topicEntry, syscall.ENODEV, "%s has no port %d", cfg.Device, cfg.Port).remedy("ports count from 1")
		}
		for _, at := range locations(netdevs) {
			if ports[i].carriesAddress(at) {
				return ports[i], at, nil
			}
		}
		return ports[i], location{}, nil
	}

	named, err := namedLocations(cfg, netdevs)
	if err != nil {
		return port{}, location{}, err
	}
	for _, at := range named {
		if i := slices.IndexFunc(ports, func(p port) bool { return p.carriesAddress(at) }); i >= 0 {
			return ports[i], at, nil
		}
	}
	names := make([]string, len(ports))
	for i, p := range ports {
		names[i] = p.String()
	}
	return port{}, location{}, problem(topicAddress, transport.ErrNoAddress, "%v on %s belongs to none of the RDMA ports here (%s)", named[0].addr, named[0].netdev.name, list(names)).
		remedy("name the adapter's own interface or \"DEVICE PORT\", or add transport=soft to run over TCP")
}

// namedLocations lists the addresses that cfg's Netdev or Addr stands for.
func namedLocations(cfg Config, netdevs []netdev) ([]location, error) {
	named := slices.DeleteFunc(locations(netdevs), func(at location) bool {
		return at.netdev.name != cfg.Netdev && at.addr != cfg.Addr
	})
	if len(named) > 0 {
		return named, nil
	}
	if cfg.Addr.IsValid() {
		return nil, problem(topicAddress, transport.ErrNoAddress, "%v is not an address of an adapter's interface in this network namespace", cfg.Addr).
			remedy("name the local address, not the peer's, or " + needsNetwork)
	}
	names := make([]string, len(netdevs))
	for i, n := range netdevs {
		names[i] = n.name
	}
	if slices.Contains(names, cfg.Netdev) {
		return nil, problem(topicAddress, transport.ErrNoAddress, "interface %s has no IP address that a peer could reach", cfg.Netdev).
			remedy("give it one, or name the port as \"DEVICE PORT\"")
	}
	return nil, problem(topicAddress, transport.ErrNoAddress, "there is no interface %s in this network namespace (it has %s)", cfg.Netdev, list(names)).
		remedy(needsNetwork)
}

// checkActive explains a port that carries no traffic.
func (p port) checkActive() error {
	switch p.state {
	case portActive, portActiveDefer:
		return nil
	case portInit, portArmed:
		if p.transport == iWARP { // which has no subnet manager, and stays INIT until it has an address
			return noAddress(p)
		}
		return problem(topicPort, syscall.ENETDOWN, "%v has a link but is not ACTIVE", p).remedy("check that a subnet manager runs on the fabric")
	default:
		return problem(topicPort, syscall.ENETDOWN, "%v is DOWN", p).remedy("check its cable and switch port, and that its interface is up")
	}
}

func list(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}
