// Package health withholds ports that look well in one snapshot but not over time.
package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/inventory"
)

// A port is withheld after maxStrikes of one kind within window, until calm has passed without another.
const (
	maxStrikes = 3
	window     = 5 * time.Minute
	calm       = time.Minute
	// counterInterval is long because on some adapters each read is a firmware command.
	counterInterval = 10 * time.Second
)

const (
	// seenDown counts the drops that a scan saw, and linkDowned also those between two scans.
	seenDown   = "state"
	linkDowned = "link_downed"
)

// linkErrors are the counters that blame the port's own link, and the rise between two readings
// that is a strike. Others, such as port_rcv_errors, also rise for a fault elsewhere in the fabric.
var linkErrors = []struct {
	counter string
	rise    uint64
}{
	{"symbol_error", 10},
	{"link_error_recovery", 1},
	{"local_link_integrity_errors", 1},
}

// A Monitor remembers the recent past of each port. The zero value is ready to use.
type Monitor struct {
	ports map[string]*history
}

// Judge takes in a snapshot, and withholds those of its ports that flap or keep counting errors.
func (m *Monitor) Judge(now time.Time, ports []*inventory.Port) {
	present := make(map[string]*history, len(ports))
	for _, port := range ports {
		h := m.ports[port.ID()]
		if h == nil {
			h = &history{counts: map[string]uint64{}, strikes: map[string][]time.Time{}}
		}
		present[port.ID()] = h
		h.observe(now, port)
		if reason := h.verdict(now); reason != "" {
			port.Withhold(reason)
		}
	}
	m.ports = present
}

type history struct {
	up bool
	// steady says that the link has been up since the counters were read. A link that trains counts errors.
	steady  bool
	read    time.Time
	counts  map[string]uint64
	strikes map[string][]time.Time // the last maxStrikes of each kind
}

func (h *history) observe(now time.Time, port *inventory.Port) {
	up := port.Status.State == v1alpha1.PortStateActive || port.Status.State == inventory.StateActiveDefer
	if h.up && !up {
		h.strike(seenDown, now)
	}
	h.up, h.steady = up, h.steady && up
	// A VF shows the counters of its PF, or none, and a node may have hundreds.
	if now.Sub(h.read) < counterInterval || port.Status.Pool == "" {
		return
	}
	drops := h.rise(port, linkDowned)
	for range min(drops, maxStrikes) {
		h.strike(linkDowned, now)
	}
	for _, kind := range linkErrors {
		if h.rise(port, kind.counter) >= kind.rise && h.steady && drops == 0 {
			h.strike(kind.counter, now)
		}
	}
	h.read, h.steady = now, up
}

// rise is the counter's increase since its last reading. A first reading and a reset have none.
func (h *history) rise(port *inventory.Port, counter string) uint64 {
	before, known := h.counts[counter]
	value, ok := port.Sysfs.Counter(counter)
	if !ok {
		delete(h.counts, counter)
		return 0
	}
	h.counts[counter] = value
	if !known || value < before {
		return 0
	}
	return value - before
}

func (h *history) strike(kind string, now time.Time) {
	times := h.strikes[kind]
	if len(times) == maxStrikes {
		times = slices.Delete(times, 0, 1)
	}
	times = append(times, now)
	h.strikes[kind] = times
}

func (h *history) struckOut(kind string, now time.Time) bool {
	times := h.strikes[kind]
	return len(times) == maxStrikes && times[maxStrikes-1].Sub(times[0]) <= window && now.Sub(times[maxStrikes-1]) < calm
}

// verdict holds no count that changes, so that a sick port does not rewrite its RDMANode.
func (h *history) verdict(now time.Time) string {
	const advice = "check its cable and transceivers; it returns after a quiet minute"
	if h.struckOut(seenDown, now) || h.struckOut(linkDowned, now) {
		return fmt.Sprintf("the link is flapping (down %d times within %.0f minutes); %s", maxStrikes, window.Minutes(), advice)
	}
	for _, kind := range linkErrors {
		if h.struckOut(kind.counter, now) {
			return fmt.Sprintf("the link's counter %s keeps rising; %s", kind.counter, advice)
		}
	}
	return ""
}
