package portwatch

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/counter"
	"github.com/kubedapl/kubedapl/internal/linkstate"
	"github.com/kubedapl/kubedapl/internal/perftest"
	"github.com/kubedapl/kubedapl/node/sysfs"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
	"github.com/kubedapl/kubedapl/runner/service"
)

// watch is a service.Watch. What cannot be read is left out, as evidence is never a reason to fail.
type watch struct {
	cpuWatch

	machine *Machine
	job     runnerapi.Job
	port    *port
	busy    bool
	// use is nil for a job that is left out.
	use *use

	// These are from the job's start.
	began  time.Time
	state  string
	errors map[string]uint64
}

// Watch begins to follow job's port, once it is known whether that is busy.
func (m *Machine) Watch(ctx context.Context, job runnerapi.Job) service.Watch {
	if job.Adapter.Soft {
		w := &softWatch{cpuWatch{cpu: m.cpu}}
		w.Start()
		return w
	}
	w := &watch{cpuWatch: cpuWatch{cpu: m.cpu}, machine: m, job: job, port: m.port(sysfs.DeviceAt(m.root, job.Adapter.Device), job.Adapter.Port)}
	attrs := w.port.attributes(attributesLife)
	if w.state = attrs.state; linkstate.IsActive(w.state) {
		w.busy = w.port.meter().isBusy(ctx, attrs.idleRate())
	}
	if !job.Heavy || !w.busy {
		w.use, w.errors = new(w.port.meter().begin(job.Heavy)), w.port.counters().Errors()
	}
	w.began = time.Now()
	w.Start()
	return w
}

func (w *watch) Busy() bool { return w.busy }

func (w *watch) Close() {
	if w.use != nil {
		w.use.end()
	}
}

func (w *watch) Report(failed bool) runnerapi.PortReport {
	stalls := w.cpu.stalls()
	report := runnerapi.PortReport{Busy: w.busy, Errors: w.errorIncreases()}
	maxAge := attributesLife
	if failed || hasKind(report.Errors, counter.Physical) {
		maxAge = 0 // the link may have dropped, or come back at another rate
	}
	attrs := w.port.attributes(maxAge)
	report.LinkBitsPerSecond, report.Software, report.Model = attrs.rate, attrs.software, attrs.model
	report.PCIe = pcieOf(attrs, w.machine.neighbors(w.port))
	for _, state := range []string{w.state, attrs.state} {
		if !linkstate.IsActive(state) && state != "" {
			report.State = state
		}
	}
	if w.use == nil {
		return report
	}
	report.Throttled = stalls.throttledSince(*w.start.Load(), attrs.software)

	moved := w.use.moved()
	idleRate := attrs.idleRate() * max(stalls.at.Sub(w.began), idleWindow).Seconds()
	if float64(w.against(moved)) > idleRate {
		w.use.sawOthers()
		report.Busy = true
	}
	if hasKind(w.errors, counter.Loss) {
		report.CountedBytes = max(0, int64(max(moved.Sent, moved.Received))-int64(idleRate))
	}
	return report
}

func (w *watch) errorIncreases() map[string]int64 {
	if len(w.errors) == 0 {
		return nil
	}
	var increases map[string]int64
	for name, now := range w.port.counters().Errors() {
		if then, known := w.errors[name]; known && now > then {
			if increases == nil {
				increases = map[string]int64{}
			}
			increases[name] = int64(now - then)
		}
	}
	return increases
}

// against returns the bytes that went against a one-way test's direction and cannot be its acknowledgements.
// Retransmissions add to the test's own direction, so they are never taken for other traffic.
func (w *watch) against(moved sysfs.Bytes) int64 {
	const (
		leastMessage = 4096
		// ackRatio is below that of the smallest usual packet, 1 KiB, to an acknowledgement.
		ackRatio = 8
	)
	size, reads := oneWayMessages(w.job)
	if size < leastMessage {
		return 0
	}
	with, against := moved.Sent, moved.Received
	if w.job.Client == reads {
		with, against = against, with
	}
	return int64(against) - int64(with/ackRatio)
}

// oneWayMessages returns the size of a job's messages if they all go one way, and whether the client reads them.
func oneWayMessages(job runnerapi.Job) (size int64, reads bool) {
	if job.Tool == runnerapi.ToolPerftest {
		if cmd, err := perftest.Parse(job.Args); err == nil && !cmd.Latency {
			return cmd.Size(), cmd.Verb == perftest.Read
		}
	} else if cmd, err := args.ParseTest(job.Args); err == nil && cmd.Mode == args.Performance {
		return int64(cmd.Ops[0].Bytes()), cmd.Ops[0].Kind == args.Read
	}
	return 0, false
}

func hasKind[V int64 | uint64](counters map[string]V, kind counter.Kind) bool {
	for name := range counters {
		if counter.KindOf(name) == kind {
			return true
		}
	}
	return false
}

// softWatch follows a job in pool soft, which has no port to look at.
type softWatch struct{ cpuWatch }

func (*softWatch) Busy() bool { return false }
func (*softWatch) Close()     {}

func (w *softWatch) Report(bool) runnerapi.PortReport {
	return runnerapi.PortReport{Software: true, Throttled: w.cpu.stalls().throttledSince(*w.start.Load(), true)}
}

// cpuWatch holds the runner's stalls at a job's start.
type cpuWatch struct {
	cpu   cgroup
	start atomic.Pointer[stalls]
}

// Start leaves out the time spent waiting for other jobs, which would hide throttling.
func (w *cpuWatch) Start() { w.start.Store(new(w.cpu.stalls())) }
