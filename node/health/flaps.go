package health

import (
	"fmt"
	"slices"
	"time"
)

// A link flaps if it drops burstCount times within burstWindow, or dailyCount times within day.
const (
	burstCount  = 3
	burstWindow = 5 * time.Minute
	dailyCount  = 5
	day         = 24 * time.Hour

	// The hold-off is firstHoldOff after burstCount drops in a day, and doubles with each further one up to maxDrops.
	firstHoldOff = time.Minute
	maxDrops     = 12
)

// addDrops returns times with count more at now, and without those that no longer count.
func addDrops(times []time.Time, now time.Time, count int) []time.Time {
	if count == 0 {
		return times
	}
	now = now.UTC().Round(0) // as it would come back from the history
	times = slices.DeleteFunc(times, func(then time.Time) bool { return now.Sub(then) > day || then.After(now) })
	times = append(times, slices.Repeat([]time.Time{now}, count)...)
	return times[max(0, len(times)-maxDrops):]
}

// isBurst reports whether the last burstCount of times lie within burstWindow.
func isBurst(times []time.Time) bool {
	n := len(times)
	return n >= burstCount && times[n-1].Sub(times[n-burstCount]) <= burstWindow
}

// flapping says why a link that dropped at these times is still withheld, or is empty.
func flapping(drops []time.Time, now time.Time) string {
	if len(drops) < dailyCount && !isBurst(drops) {
		return ""
	}
	count := min(len(drops), maxDrops)
	end := drops[len(drops)-1].Add(firstHoldOff << (count - burstCount))
	if !now.Before(end) {
		return ""
	}
	return fmt.Sprintf("the link is flapping (down at least %d times within 24 hours); check its cable and transceivers; "+
		"it returns at %s unless it drops again, or after `kubectl dapl forget`", count, end.UTC().Format(time.RFC3339))
}
