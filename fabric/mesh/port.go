package mesh

import (
	"math/bits"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/linkstate"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
	"github.com/kubedapl/kubedapl/internal/portconfig"
)

type port struct {
	node *node
	pool *pool

	ref       v1alpha1.PortRef
	rail      int32
	group     string
	transport v1alpha1.Transport
	software  bool
	// active is set if its link is, and its pool's params are valid.
	active    bool
	params    string
	settings  monitorapi.Settings
	fullBytes int

	// endpoint is the last that its agent gave, in round lastOpen. It is zero while the port is no one's peer.
	endpoint monitorapi.Endpoint
	lastOpen int
	// openSince is the first of the rounds in a row that have had that endpoint.
	openSince int
	obstacle  monitorapi.Obstacle
	// pairs are those with either end here.
	pairs []*pair

	// These are rounds: the last with any evidence, with full-size packets both ways, with a loss, and with a stuck flow.
	lastEvidence, lastGood, lastLoss, lastStuck int
	// failingSince is the first of the rounds in a row in which one of its flows was failing, or zero.
	failingSince int
	// named counts the diagnoses in a row that have called it silent.
	named int

	status PortStatus
	hysteresis
}

func (p *port) is(other *port) bool { return p == other }

// describe takes in what the node's device plugin shows.
func (p *port) describe(listed v1alpha1.Port, group string) {
	ref, size, settings := listed.Ref(p.node.name), fullSize(listed), p.settings
	if ref != p.ref || listed.Params != p.params || listed.Software != p.software {
		settings = settingsOf(listed)
	}
	active := linkstate.IsActive(listed.State) && settings.IAParams != ""
	if active != p.active || settings != p.settings || size != p.fullBytes || listed.Rail != p.rail {
		p.leave()
		p.node.assignment++
	}
	p.ref, p.rail, p.group, p.transport, p.software = ref, listed.Rail, group, listed.Transport, listed.Software
	p.active, p.params, p.settings, p.fullBytes = active, listed.Params, settings, size
}

// leave takes the port out of its rail's rings until its agent next reports it open.
func (p *port) leave() {
	if p.member() {
		p.endpoint, p.pool.stale[p.rail] = monitorapi.Endpoint{}, true
	}
}

func (p *port) member() bool { return p.endpoint.Address.IsValid() }

// settingsOf has no IAParams for a port whose pool's params are wrong. Pods cannot open that either.
func settingsOf(listed v1alpha1.Port) monitorapi.Settings {
	settings := monitorapi.Settings{Slot: listed.Slot, LateAfter: 20 * time.Millisecond, Lifetime: 30 * time.Second}
	if config, err := portconfig.Resolve(listed, ""); err == nil {
		settings.IAParams = config.Params.String()
	}
	switch {
	case listed.Software && listed.Transport == v1alpha1.TransportIWARP:
		settings.LateAfter = 180 * time.Millisecond // TCP resends after 200 ms
	case listed.Software:
		settings.LateAfter = 400 * time.Millisecond // rxe resends after 537 ms or more
	case listed.Transport == v1alpha1.TransportIB:
		settings.Lifetime = 10 * time.Minute // its routes do not depend on the connection
	}
	return settings
}

// smallBytes fits in the smallest packet.
const smallBytes = 8

// fullSize is the size of a probe whose answer fills one packet.
func fullSize(listed v1alpha1.Port) int {
	const (
		least, most = 256, 4096 // InfiniBand's MTUs, which are powers of two
		roceHeaders = 96        // as the kernel's iboe_get_mtu has them
	)
	mtu := int(listed.MTU)
	switch {
	case listed.Transport == v1alpha1.TransportIB || mtu <= least+roceHeaders:
		return most
	case listed.Transport == v1alpha1.TransportIWARP:
		return min(mtu, monitorapi.MaxProbeBytes)
	}
	return min(1<<(bits.Len(uint(mtu-roceHeaders))-1), most)
}

// flows returns those that the port sends.
func (p *port) flows() []monitorapi.Flow {
	var flows []monitorapi.Flow
	for _, pair := range p.pairs {
		if pair.client == p && pair.running {
			flows = append(flows,
				monitorapi.Flow{ID: pair.id + small, Peer: pair.server.endpoint, Bytes: smallBytes},
				monitorapi.Flow{ID: pair.id + full, Peer: pair.server.endpoint, Bytes: p.fullBytes})
		}
	}
	return flows
}
