package runner

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// Each driver names its own counters, so those of errors are known by their words.
var (
	errorCounter = regexp.MustCompile(`(?i)err|discard|drop|downed|timeout|retrans|duplicate|out_of_|nak`)
	// Every disconnection flushes the receives that are still posted, and some words merely contain "err".
	routineCounter = regexp.MustCompile(`(?i)flush|deferred|transferred|interrupt`)
)

// sysfs is the kernel's folder of RDMA devices. It has counters only in the host's network namespace.
type sysfs struct{ fs.FS }

// watch notes the port's state and counters, and returns a way to learn what has become of them.
// What cannot be read is left out, as evidence is never a reason to fail.
func (s sysfs) watch(adapter runnerapi.Adapter) func() runnerapi.PortReport {
	port := path.Join(adapter.Device, "ports", strconv.Itoa(int(adapter.Port)))
	state, before := s.idleState(port), s.errorCounters(port)
	return func() runnerapi.PortReport {
		report := runnerapi.PortReport{State: cmp.Or(s.idleState(port), state)}
		for name, now := range s.errorCounters(port) {
			if then, known := before[name]; known && now > then {
				if report.Errors == nil {
					report.Errors = map[string]int64{}
				}
				report.Errors[name] = now - then
			}
		}
		return report
	}
}

// idleState returns the state of a link that is not active, from text such as "1: DOWN".
func (s sysfs) idleState(port string) string {
	_, state, _ := strings.Cut(s.text(path.Join(port, "state")), ": ")
	if state == "ACTIVE" {
		return ""
	}
	return state
}

func (s sysfs) errorCounters(port string) map[string]int64 {
	values := map[string]int64{}
	for _, folder := range []string{"hw_counters", "counters"} {
		files, _ := fs.ReadDir(s, path.Join(port, folder))
		for _, file := range files {
			name := file.Name()
			if !errorCounter.MatchString(name) || routineCounter.MatchString(name) {
				continue
			}
			if value, err := strconv.ParseInt(s.text(path.Join(port, folder, name)), 10, 64); err == nil {
				values[name] = value
			}
		}
	}
	return values
}

func (s sysfs) text(name string) string {
	content, _ := fs.ReadFile(s, name)
	return strings.TrimSpace(string(content))
}
