package verbs

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"syscall"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// withPath adds what the socket connection manager must choose for itself.
// At is the port's own address, if it has one.
func (p settings) withPath(cfg Config, at location, netdevs []netdev) (settings, error) {
	var err error
	if p.gid, err = chooseGID(p.port, cfg.GID, at, netdevs); err != nil {
		return settings{}, err
	}
	p.stockGID = p.gid
	if p.port.transport == roce && cfg.GID == nil {
		p.stockGID = firstLinkLocal(p.port, p.gid)
	}
	p.global = p.port.transport == roce || p.port.needsGRH || cfg.GID != nil || cfg.TOS != nil
	if cfg.PKey != nil {
		if p.pkeyIndex, err = choosePKey(p.port, *cfg.PKey); err != nil {
			return settings{}, err
		}
	}
	if p.ownsAddr = p.addr.IsValid(); p.ownsAddr {
		return p, nil
	}
	// Any network will do for the exchange; in a pod the first is the pod network.
	for _, other := range locations(netdevs) {
		if other.netdev.up {
			p.addr, p.netdev = other.addr, other.netdev.name
			return p, nil
		}
	}
	return settings{}, problem(topicAddress, transport.ErrNoAddress, "this network namespace has no IP address on which %v could exchange connection details", p.port).
		remedy("bring up an interface that peers can reach over TCP")
}

// chooseGID picks the source GID. Pods that share a RoCE port see each other's
// entries, so only an entry for one of this namespace's addresses will do.
func chooseGID(p port, index *uint8, at location, netdevs []netdev) (gid, error) {
	if index != nil {
		if i := slices.IndexFunc(p.gids, func(g gid) bool { return g.index == int(*index) }); i >= 0 {
			return p.gids[i], nil
		}
		inUse := make([]string, len(p.gids))
		for i, g := range p.gids {
			inUse[i] = fmt.Sprintf("%d is %v", g.index, g.addr())
		}
		return gid{}, problem(topicAddress, transport.ErrNoAddress, "gid=%d is not in use on %v (%s)", *index, p, list(inUse)).
			remedy("remove gid=, since indexes differ between pods and move as addresses change")
	}
	if p.transport == infiniBand && len(p.gids) > 0 {
		return p.gids[0], nil
	}

	candidates := []location{at}
	if !at.addr.IsValid() {
		candidates = linkLocalLocations(netdevs)
	}
	for _, at := range candidates {
		matches := slices.DeleteFunc(slices.Clone(p.gids), func(g gid) bool { return g.addr() != at.addr })
		if len(matches) == 0 {
			continue
		}
		return slices.MinFunc(matches, func(a, b gid) int {
			return cmp.Or(prefer(a.ifindex == at.netdev.index, b.ifindex == at.netdev.index), prefer(a.roceV2, b.roceV2))
		}), nil
	}
	return gid{}, noAddress(p)
}

// prefer orders true before false.
func prefer(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

func linkLocalLocations(netdevs []netdev) []location {
	var found []location
	for _, n := range netdevs {
		for _, addr := range n.addrs {
			if addr.IsLinkLocalUnicast() {
				found = append(found, location{n, addr})
			}
		}
	}
	return found
}

// firstLinkLocal returns the counterpart of a stock peer's GID 0 on the
// interface of chosen: a path needs one IP family and RoCE version at both ends.
func firstLinkLocal(p port, chosen gid) gid {
	for _, g := range p.gids {
		if g.ifindex == chosen.ifindex && g.addr().Is6() && g.addr().IsLinkLocalUnicast() {
			return g
		}
	}
	return chosen
}

// choosePKey finds a partition in the port's table, as a full member if it can.
func choosePKey(p port, pkey uint16) (int, error) {
	const fullMember = 0x8000
	if pkey&^fullMember != 0 {
		for _, want := range []uint16{pkey | fullMember, pkey &^ fullMember} {
			if i := slices.Index(p.pkeys, want); i >= 0 {
				return i, nil
			}
		}
	}
	var held []string
	for _, k := range p.pkeys {
		if k&^fullMember != 0 {
			held = append(held, fmt.Sprintf("%#04x", k))
		}
	}
	return 0, problem(topicPort, syscall.EINVAL, "%v is not in partition %#04x (it is in %s)", p, pkey, list(held)).
		remedy("correct pkey=, or have the subnet manager add the port to the partition")
}

// A path is what a queue pair needs to reach its peer.
type path struct {
	peerQP              uint32
	peerLID             uint16
	peerGID             [16]byte
	gidIndex, pkeyIndex int
	global              bool
	mtu                 mtu
	tos, sl             uint8
	readsIn, readsOut   uint8
}

// localEndpoint describes the local end of a connection.
func (p settings) localEndpoint(qp uint32, readsIn uint8) endpoint {
	return endpoint{qp: qp, lid: p.port.lid, gid: p.stockGID.value, preferredGID: p.gid.value, global: p.global, mtu: p.port.mtu, readsIn: readsIn}
}

// linkLocalOnly reports whether the port reaches only its own Ethernet segment for lack of an address.
func (p settings) linkLocalOnly() bool {
	return p.port.transport == roce && !p.ownsAddr && p.gid.addr().IsLinkLocalUnicast()
}

func (p settings) noRoutableAddress() error {
	return problem(topicAddress, transport.ErrNoAddress, "%v has no IP address but the link-local %v", p.port, p.gid.addr()).
		remedy("give its interface an address, or " + needsNetwork)
}

// checkGIDs refuses a RoCE peer whose preferred GID is of another kind than this end's. No path joins
// the two, which would otherwise look like a fault of the fabric.
func (p settings) checkGIDs(peer endpoint) error {
	ours, theirs := p.gid.addr(), gid{value: peer.preferredGID}.addr()
	linkLocal := func(a netip.Addr) bool { return a.Is6() && a.IsLinkLocalUnicast() }
	switch {
	case p.port.transport != roce, theirs.IsUnspecified(), ours.Is4() == theirs.Is4() && linkLocal(ours) == linkLocal(theirs):
		return nil
	case p.linkLocalOnly():
		return p.noRoutableAddress()
	}
	return problem(topicAddress, transport.ErrNoAddress, "the peer's port has only %v, which %v of %v cannot reach", theirs, ours, p.port).
		remedy("give both ports a routable address of one IP family")
}

// pathTo joins the local end to peer. Both ends reach the same answer: the
// preferred GIDs if each offered one, else those that stock scm understands.
func (p settings) pathTo(peer endpoint, readsIn, readsOut uint8) path {
	local, remote := p.gid, peer.preferredGID
	if remote == [16]byte{} {
		local, remote = p.stockGID, peer.gid
	}
	otherSubnet := [8]byte(remote[:8]) != [8]byte(local.value[:8])
	return path{
		peerQP:    peer.qp,
		peerLID:   peer.lid,
		peerGID:   remote,
		gidIndex:  local.index,
		pkeyIndex: p.pkeyIndex,
		global:    p.global || peer.global || otherSubnet,
		mtu:       min(p.port.mtu, peer.mtu),
		tos:       orZero(p.tos),
		sl:        orZero(p.sl),
		readsIn:   readsIn,
		readsOut:  readDepth(min(int(readsOut), int(peer.readsIn))),
	}
}

// readDepth fits a number of outstanding reads to the wire. It is never zero,
// since a read on such a queue pair would wait forever rather than fail.
func readDepth(n int) uint8 {
	const maxDepth = 0xfe // to librdmacm, 0xff means the device's maximum
	return uint8(min(max(n, 1), maxDepth))
}

func orZero(v *uint8) uint8 {
	if v == nil {
		return 0
	}
	return *v
}
