package portwatch

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubedapl/kubedapl/node/sysfs"
)

// The shares of a run for which a runner may be kept from the processor without being called throttled.
const (
	mostThrottled = 0.1
	mostStarved   = 0.2
)

// cgroup is the directory of this process's CPU controller. The zero value is never throttled.
type cgroup struct{ sysfs.Dir }

func findCgroup(root sysfs.Dir) cgroup {
	mount := root.Sub("sys", "fs", "cgroup")
	for line := range strings.SplitSeq(root.Text("proc/self/cgroup"), "\n") {
		_, rest, _ := strings.Cut(line, ":")
		controllers, path, _ := strings.Cut(rest, ":")
		hierarchy := mount // version 2
		if slices.Contains(strings.Split(controllers, ","), "cpu") {
			hierarchy = mount.Sub("cpu")
		} else if controllers != "" {
			continue
		}
		// A container may have its own cgroup mounted in place of the whole hierarchy.
		for _, dir := range []sysfs.Dir{hierarchy.Sub(path), hierarchy} {
			if dir.Has("cpu.stat") {
				return cgroup{dir}
			}
		}
	}
	return cgroup{}
}

// stalls is one reading of the time for which a cgroup was ready to run but did not.
type stalls struct {
	at time.Time
	// throttled is by a CPU limit, and summed over processors.
	throttled time.Duration
	// starved is while other cgroups had the processors and none of this one's threads ran.
	starved time.Duration
}

func (c cgroup) stalls() stalls {
	stat := c.Text("cpu.stat")
	_, full, _ := strings.Cut(c.Text("cpu.pressure"), "full")
	return stalls{
		at: time.Now(),
		throttled: max(
			durationAfter(stat, "throttled_usec ", time.Microsecond),
			durationAfter(stat, "throttled_time ", time.Nanosecond),                      // version 1
			durationAfter(c.Text("cpu.stat.local"), "throttled_usec ", time.Microsecond), // also by the pod's limit
		),
		starved: durationAfter(full, "total=", time.Microsecond),
	}
}

func durationAfter(text, label string, unit time.Duration) time.Duration {
	_, rest, _ := strings.Cut(text, label)
	number, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.ParseInt(number, 10, 64)
	return time.Duration(n) * unit
}

// throttledSince reports whether the runner was kept from the processor for a real share of the time.
// A software port competes with the runner for the processor, so there only a limit counts.
func (s stalls) throttledSince(earlier stalls, software bool) bool {
	elapsed := float64(s.at.Sub(earlier.at))
	return float64(s.throttled-earlier.throttled) > mostThrottled*elapsed ||
		!software && float64(s.starved-earlier.starved) > mostStarved*elapsed
}
