package health

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/counter"
	"github.com/kubedapl/kubedapl/internal/linkstate"
	"github.com/kubedapl/kubedapl/node/inventory"
)

// errorHoldOff is how long a port is withheld after the last of a burst of readings with errors.
const errorHoldOff = time.Minute

// A link turns one port's states and counters into drops and errors.
type link struct {
	active bool
	// steady says that the link has been active since the counters were read. A link that trains counts errors.
	steady bool
	// uncounted is how many drops a scan has seen that the counters have yet to show.
	uncounted uint64
	counters  inventory.Counters
	// errors holds, for each counter, the last few times that it rose too fast.
	errors map[string][]time.Time
	// saturated names a counter that errors drove to its maximum. Until it is reset, nothing shows that they have stopped.
	saturated string
}

// observe returns how often the link has dropped since the last call.
func (l *link) observe(state string, counters inventory.Counters) int {
	if state == v1alpha1.PortStateUnknown {
		return 0
	}
	var drops uint64
	active := linkstate.IsActive(state)
	if l.active && !active {
		drops++
		l.uncounted++
	}
	l.active, l.steady = active, l.steady && active
	if counters.Time.Equal(l.counters.Time) {
		return int(drops)
	}

	rises := risesBetween(l.counters.Values, counters.Values)
	var counted uint64
	for name, rise := range rises {
		if counter.CountsDrops(name) {
			counted = max(counted, rise)
		}
	}
	seen := min(counted, l.uncounted)
	// One reading adds no more than a burst, since a link may bounce while it trains.
	drops, l.uncounted = min(drops+counted-seen, burstCount), l.uncounted-seen
	if active {
		l.uncounted = 0
	}
	if l.steady && counted == 0 {
		l.noteErrors(counters, rises)
	}
	if value, read := counters.Values[l.saturated]; read && !counter.Saturated(l.saturated, value) {
		l.saturated = ""
	}
	l.counters, l.steady = counters, active
	return int(drops)
}

// risesBetween leaves out a counter that was reset, or that either reading lacks.
func risesBetween(before, after map[string]uint64) map[string]uint64 {
	rises := map[string]uint64{}
	for name, value := range after {
		if earlier, ok := before[name]; ok && value > earlier {
			rises[name] = value - earlier
		}
	}
	return rises
}

func (l *link) noteErrors(counters inventory.Counters, rises map[string]uint64) {
	for name, rise := range rises {
		if !counter.BlamesLink(name, rise) {
			continue
		}
		if l.errors == nil {
			l.errors = map[string][]time.Time{}
		}
		times := append(slices.Clip(l.errors[name]), counters.Time)
		l.errors[name] = times[max(0, len(times)-burstCount):]
		// A second rise is enough if it leaves no room for a third.
		if n := len(times); counter.Saturated(name, counters.Values[name]) && n > 1 && counters.Time.Sub(times[n-2]) <= burstWindow {
			l.saturated = name
		}
	}
}

// erring says why the link's errors keep it withheld, or is empty. It gives no count, so that the RDMANode stays as it is.
func (l *link) erring(now time.Time) string {
	if l.saturated != "" {
		return fmt.Sprintf("the link's counter %s rose to its maximum; check its cable and transceivers, then reset the counter with perfquery -R", l.saturated)
	}
	for _, name := range slices.Sorted(maps.Keys(l.errors)) {
		if times := l.errors[name]; isBurst(times) && now.Sub(times[len(times)-1]) < errorHoldOff {
			return fmt.Sprintf("the link's counter %s keeps rising; check its cable and transceivers; it returns after a quiet minute", name)
		}
	}
	return ""
}
