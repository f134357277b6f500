package monitor

import (
	"slices"
	"sync"
	"time"

	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
)

// maxRoundTrips bounds the samples that pile up while no operator asks for them.
const maxRoundTrips = 256

// A tally holds what one port has to report. It is safe for concurrent use.
type tally struct {
	mu         sync.Mutex
	endpoint   monitorapi.Endpoint
	obstacle   monitorapi.Obstacle
	flows      map[uint32]*monitorapi.FlowReport
	roundTrips []time.Duration
	// silentSince is the first loss since the last answer, if there was one.
	silentSince time.Time
}

func (t *tally) flow(id uint32) *monitorapi.FlowReport {
	if t.flows == nil {
		t.flows = map[uint32]*monitorapi.FlowReport{}
	}
	if t.flows[id] == nil {
		t.flows[id] = &monitorapi.FlowReport{ID: id}
	}
	return t.flows[id]
}

func (t *tally) answered(id uint32, roundTrip time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	flow := t.flow(id)
	flow.Answered++
	flow.Failing, t.silentSince = false, time.Time{}
	if len(t.roundTrips) < maxRoundTrips {
		t.roundTrips = append(t.roundTrips, roundTrip)
	}
}

func (t *tally) late(id uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failing(id).Late++
}

func (t *tally) unconnected(id uint32, stuck bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if stuck {
		t.failing(id).Stuck++
	} else {
		t.failing(id).Unconnected++
	}
}

func (t *tally) failing(id uint32) *monitorapi.FlowReport {
	if t.silentSince.IsZero() {
		t.silentSince = time.Now()
	}
	flow := t.flow(id)
	flow.Failing = true
	return flow
}

// silentFor reports whether the port has had only losses for d.
func (t *tally) silentFor(d time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.silentSince.IsZero() && time.Since(t.silentSince) >= d
}

func (t *tally) setEndpoint(endpoint monitorapi.Endpoint) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endpoint, t.obstacle = endpoint, monitorapi.Obstacle{}
}

// hinder notes an error that says nothing about the fabric.
func (t *tally) hinder(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.obstacle = monitorapi.Obstacle{Cause: dapltest.CauseOf(err), Message: err.Error()}
}

// take returns the counts, and starts them again.
func (t *tally) take(slot string) monitorapi.PortReport {
	t.mu.Lock()
	defer t.mu.Unlock()
	report := monitorapi.PortReport{Slot: slot, Endpoint: t.endpoint, Obstacle: t.obstacle}
	for _, flow := range t.flows {
		report.Flows = append(report.Flows, *flow)
	}
	if slices.Sort(t.roundTrips); len(t.roundTrips) > 0 {
		report.RoundTrip = t.roundTrips[len(t.roundTrips)/2]
	}
	clear(t.flows)
	t.roundTrips = t.roundTrips[:0]
	if t.endpoint != (monitorapi.Endpoint{}) {
		t.obstacle = monitorapi.Obstacle{}
	}
	return report
}
