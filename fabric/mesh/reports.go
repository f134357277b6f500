package mesh

import (
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/internal/monitorapi"
)

const (
	// settleRounds is how long after a port has opened its peers may still be trying its last endpoint.
	settleRounds = 2
	// peerGraceRounds is how long a port keeps its peers without being open, so that a rollout changes none.
	peerGraceRounds = minute
	// maxZone is the longest name of an interface. An endpoint is passed on to other agents, and must not swell their assignments.
	maxZone = 15

	// connectStall is the stall that may make an attempt to connect time out.
	connectStall = monitorapi.ConnectTimeout / 4
	// longPause is the stall that may keep a software device from answering for as long.
	longPause = monitorapi.ConnectTimeout * 9 / 10
)

func portIn(report *monitorapi.Report, slot string) *monitorapi.PortReport {
	if report != nil {
		if i := slices.IndexFunc(report.Ports, func(p monitorapi.PortReport) bool { return p.Slot == slot }); i >= 0 {
			return &report.Ports[i]
		}
	}
	return &monitorapi.PortReport{}
}

// follow takes in what report, which may be nil, says of the host and of which ports are open.
func (n *node) follow(report *monitorapi.Report, round int) {
	if report != nil {
		n.reported = round
		n.stalls, n.slowCalls = [2]time.Duration{report.Stall, n.stalls[0]}, [2]time.Duration{report.SlowestCall, n.slowCalls[0]}
	}
	for _, p := range n.ports {
		said := portIn(report, p.ref.Slot)
		p.status.RoundTrip = said.RoundTrip
		if said.Obstacle.Cause != "" || said.RoundTrip > 0 {
			p.obstacle = said.Obstacle
		}
		if address := said.Endpoint.Address; p.active && address.IsValid() && len(address.Addr().Zone()) <= maxZone {
			p.noteOpen(said.Endpoint, round)
		} else if round-p.lastOpen > peerGraceRounds {
			p.leave()
		}
	}
}

func (p *port) noteOpen(endpoint monitorapi.Endpoint, round int) {
	if !p.member() {
		p.pool.stale[p.rail] = true
	}
	if endpoint != p.endpoint || p.lastOpen != round-1 {
		p.openSince = round
	}
	if endpoint != p.endpoint {
		p.answeredSinceOpen = false
		for _, pair := range p.pairs {
			pair.client.node.assignment++
		}
	}
	p.endpoint, p.lastOpen = endpoint, round
}

// steady reports whether the port's agent has had it open throughout this round and those just before.
// If not, a loss may be that of a host that has gone, or is restarting.
func (p *port) steady(round int) bool {
	return p.member() && p.lastOpen == round && round-p.openSince >= settleRounds
}

// record makes this round's samples of the pairs that the node's ports are the clients of.
func (n *node) record(report *monitorapi.Report, round int) {
	for _, p := range n.ports {
		flows := portIn(report, p.ref.Slot).Flows
		for _, pair := range p.pairs {
			if pair.client != p {
				continue
			}
			samples := pair.at(round)
			if *samples = [sizes]sample{}; !pair.running || !p.steady(round) || !pair.server.steady(round) {
				continue
			}
			var said [sizes]monitorapi.FlowReport
			for _, flow := range flows {
				if size := flow.ID - pair.id; size < sizes {
					said[size] = flow
				}
			}
			pair.excuse(&said, round)
			for size, flow := range said {
				lost := flow.Late + flow.Stuck + flow.Unconnected
				samples[size] = sample{answered: flow.Answered, lost: lost, failing: flow.Failing && lost > 0, stuck: flow.Stuck > 0}
			}
		}
	}
}

// excuse takes out the losses that a stall of either host may have caused. An adapter answers a probe without
// its host, and an agent calls none late that it has not seen to be. So on hardware only connecting is in doubt.
func (p *pair) excuse(flows *[sizes]monitorapi.FlowReport, round int) {
	a, b := p.client.node, p.server.node
	stall := max(a.stalls[0], a.stalls[1], b.stalls[0], b.stalls[1])
	slow := max(stall, a.slowCalls[0], a.slowCalls[1], b.slowCalls[0], b.slowCalls[1]) >= connectStall
	borneOut := p.client.lastStuck == round-1 || p.server.lastStuck == round-1
	// A software device stops with its machine, and then both flows are late together.
	software := p.client.software || p.server.software
	paused := software && stall >= p.client.settings.LateAfter/2 && flows[small].Late > 0 && flows[full].Late > 0
	for i := range flows {
		flow := &flows[i]
		if slow && !borneOut {
			flow.Unconnected = 0
		}
		if software && stall >= longPause {
			flow.Stuck, flow.Unconnected = 0, 0
		}
		if paused && flow.Stuck == 0 {
			*flow = monitorapi.FlowReport{}
		}
	}
}
