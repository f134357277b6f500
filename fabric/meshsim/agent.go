package meshsim

import (
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
)

// A flow behaves as one of package runner/monitor.
type flow struct {
	monitorapi.Flow

	client, server *Port
	lifetime       time.Duration

	connected bool
	uplink    int
	// expires is when a connection is replaced, and idleUntil when an attempt to connect has run its time.
	expires, idleUntil time.Duration
	// timingOut is set while such an attempt has no answer, and stuck while a late probe has none.
	timingOut, stuck bool
	// resends is how many more times the adapter sends that probe.
	resends int
	// attempted is when it last tried to connect, and answered is set once a probe has been since.
	attempted time.Duration
	answered  bool
}

// Reachable reports whether the host's agent would answer the operator in time.
func (h *Host) Reachable() bool {
	const timeout = 3 * time.Second
	now := h.cluster.Now
	return !h.stopped.has(now) && !h.unreachable.has(now) && (!h.stalled.has(now) || h.stalled.to-now < timeout)
}

// Assign gives the host's agent its work.
func (h *Host) Assign(assignment monitorapi.Assignment) {
	for _, p := range h.Ports {
		i := slices.IndexFunc(assignment.Ports, func(assigned monitorapi.Port) bool { return assigned.Slot == p.slot })
		running := p.flows
		if p.open, p.flows = i >= 0, nil; !p.open {
			continue
		}
		for _, spec := range assignment.Ports[i].Flows {
			f := &flow{Flow: spec, client: p, server: h.cluster.byAddress[spec.Peer.Address.Addr()], lifetime: assignment.Ports[i].Lifetime}
			if j := slices.IndexFunc(running, func(f *flow) bool { return f.Flow == spec }); j >= 0 {
				f = running[j]
			}
			p.flows = append(p.flows, f)
		}
	}
}

// Report runs the agent from its last report until now.
func (h *Host) Report() *monitorapi.Report {
	c := h.cluster
	during := span{max(h.reported, c.Now-time.Minute), c.Now}
	if h.stopped.overlaps(span{h.reported, c.Now}) {
		h.token, during.from = c.random.Uint64(), c.Now
		h.Assign(monitorapi.Assignment{})
	}
	h.reported = c.Now
	report := &monitorapi.Report{Ports: make([]monitorapi.PortReport, 0, len(h.Ports))}
	if h.stalled.overlaps(during) {
		report.Stall = h.stalled.to - h.stalled.from
	}
	// The call that is slow may not be one that the agent times.
	if h.slowFirmware.overlaps(during) && c.random.IntN(2) == 0 {
		report.SlowestCall = monitorapi.ConnectTimeout
	}
	for _, p := range h.Ports {
		if !p.open || h.linksDown.has(c.Now) {
			continue
		}
		said := monitorapi.PortReport{Slot: p.slot, Endpoint: p.endpoint(), Flows: make([]monitorapi.FlowReport, len(p.flows))}
		for i, f := range p.flows {
			if said.Flows[i] = f.run(during); said.Flows[i].Answered > 0 {
				said.RoundTrip = 8 * time.Microsecond
			}
		}
		report.Ports = append(report.Ports, said)
	}
	return report
}

func (f *flow) run(during span) monitorapi.FlowReport {
	const tick = monitorapi.ProbeInterval
	report := monitorapi.FlowReport{ID: f.ID}
	first, end := (during.from + tick - 1).Truncate(tick), (during.to + tick - 1).Truncate(tick)
	if ticks := int((end - first) / tick); f.connected && !f.stuck && !f.timingOut && f.client.clean >= ticks && f.undisturbed(during) {
		report.Answered, f.client.clean, f.answered = uint16(ticks), f.client.clean-ticks, true
		if f.expires < during.to {
			f.establish(during.to)
		}
		return report
	}
	for t := first; t < during.to; t += tick {
		if f.stuck && f.connected && t/tick%2 == 0 {
			f.resends--
			f.stuck = !f.roundTrip(t)
			f.connected = !f.stuck || f.resends > 0
		}
		if t < f.idleUntil || f.client.host.stalled.has(t) {
			continue
		}
		works := f.connected && !f.stuck
		switch {
		case !f.timingOut:
		case works:
			f.expires = t + f.lifetime/4
		case f.stuck:
			report.Stuck, report.Failing = report.Stuck+1, true
		default:
			report.Unconnected, report.Failing = report.Unconnected+1, true
		}
		if f.timingOut = false; works {
			f.probe(t, &report)
		}
		if (!f.connected || t >= f.expires) && (f.answered || t-f.attempted >= monitorapi.ConnectTimeout) {
			f.connect(t)
		}
	}
	return report
}

func (f *flow) undisturbed(during span) bool {
	for _, p := range [...]*Port{f.client, f.server} {
		if p.host.disturbed.overlaps(during) || p.faulty.overlaps(during) || p.congested.overlaps(during) {
			return false
		}
	}
	return len(f.client.host.cluster.leafFaults) == 0 && f.Peer.Token == f.server.host.token
}

func (f *flow) probe(t time.Duration, report *monitorapi.FlowReport) {
	c := f.client.host.cluster
	background := f.client.clean == 0
	if f.client.clean--; background {
		f.client.clean = c.probesToLoss()
	}
	if !background && f.roundTrip(t) {
		report.Answered, report.Failing, f.answered = report.Answered+1, false, true
		return
	}
	report.Late, report.Failing, f.stuck, f.resends, f.expires = report.Late+1, true, true, 7, 0
}

func (f *flow) roundTrip(t time.Duration) bool {
	// The queue pair of a process that is killed goes at once, and its peer may be told only later.
	gone := f.server.host.stopped.has(t) || f.Peer.Token != f.server.host.token
	return !gone && f.delivers(f.client, f.server, false, f.uplink, t) && f.delivers(f.server, f.client, f.Bytes > 256, f.uplink, t)
}

func (f *flow) connect(t time.Duration) {
	c, server := f.client.host.cluster, f.server.host
	f.attempted, f.answered = t, false
	uplink := c.random.IntN(uplinks)
	reaches := c.Transport == v1alpha1.TransportIB ||
		f.delivers(f.client, f.server, false, uplink, t) && f.delivers(f.server, f.client, false, uplink, t)
	timeout := t + monitorapi.ConnectTimeout
	slow := server.stalled.has(t) && server.stalled.has(timeout) || server.slowFirmware.has(t) || f.client.host.slowFirmware.has(t)
	refused := server.stopped.has(t) || f.Peer.Token != server.token
	if !reaches || slow || server.dead.has(t) {
		f.timingOut, f.idleUntil = true, timeout
	} else if !refused {
		f.establish(t)
	}
}

func (f *flow) establish(t time.Duration) {
	f.connected, f.stuck, f.uplink, f.expires = true, false, f.client.host.cluster.random.IntN(uplinks), t+f.lifetime
}

// delivers reports whether one packet arrives.
func (f *flow) delivers(from, to *Port, large bool, uplink int, t time.Duration) bool {
	c := from.host.cluster
	survives := 1.0
	if from.faulty.has(t) && (large || !from.fault.OnlyLarge) {
		survives *= 1 - from.fault.Sending
	}
	if to.faulty.has(t) && (large || !to.fault.OnlyLarge) {
		survives *= 1 - to.fault.Receiving
	}
	if to.congested.has(t) {
		survives *= 1 - to.congestion
	}
	for _, end := range [...]*Port{from, to} {
		if fault := c.leafFaults[end.leaf]; fault != nil && fault.has(t) && from.leaf != to.leaf && uplink < fault.uplinks {
			survives *= 1 - fault.loss
		}
	}
	return !from.host.dead.has(t) && !to.host.dead.has(t) && (survives == 1 || c.random.Float64() < survives)
}
