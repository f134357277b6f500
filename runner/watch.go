package runner

import (
	"context"

	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/counter"
	"github.com/kubedapl/kubedapl/node/sysfs"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// watch is a runnerapi.Watch. What cannot be read is left out, as evidence is never a reason to fail.
type watch struct {
	machine *machine
	job     runnerapi.Job
	port    *port
	busy    bool
	// use is nil for a job that is left out.
	use *use

	// These are from the job's start.
	state  string
	errors map[string]uint64
	stalls stalls
}

// watch begins to follow job's port, once it is known whether that is busy.
func (m *machine) watch(ctx context.Context, job runnerapi.Job) runnerapi.Watch {
	if job.Adapter.Soft {
		return &softWatch{m.cpu, m.cpu.stalls()}
	}
	w := &watch{machine: m, job: job, port: m.port(job.Adapter.PortID)}
	attrs := w.port.attributes(attributesLife)
	if w.state = attrs.state; w.state == sysfs.StateActive {
		w.busy = w.port.meter().isBusy(ctx, attrs.trickle())
	}
	if !job.Heavy || !w.busy {
		w.use, w.errors = new(w.port.meter().begin(job.Heavy)), w.port.counters().Errors()
	}
	w.stalls = m.cpu.stalls()
	return w
}

func (w *watch) Busy() bool { return w.busy }

func (w *watch) Close() {
	if w.use != nil {
		w.use.end()
	}
}

func (w *watch) Report(failed bool) runnerapi.PortReport {
	stalls := w.machine.cpu.stalls()
	report := runnerapi.PortReport{Busy: w.busy, Errors: w.errorIncreases()}
	maxAge := attributesLife
	if failed || hasKind(report.Errors, counter.Physical) {
		maxAge = 0 // the link may have dropped, or come back at another rate
	}
	attrs := w.port.attributes(maxAge)
	report.LinkBitsPerSecond, report.Software, report.Model = attrs.rate, attrs.software, attrs.model
	report.PCIe = pcieOf(attrs, w.machine.neighbours(w.port))
	for _, state := range []string{w.state, attrs.state} {
		if state != sysfs.StateActive && state != "" {
			report.State = state
		}
	}
	if w.use == nil {
		return report
	}
	report.Throttled = stalls.throttledSince(w.stalls, attrs.software)

	moved := w.use.moved()
	trickle := attrs.trickle() * max(stalls.at.Sub(w.stalls.at), idleWindow).Seconds()
	if float64(w.against(moved)) > trickle {
		w.use.sawOthers()
		report.Busy = true
	}
	if hasKind(w.errors, counter.Loss) {
		report.CountedBytes = max(0, int64(max(moved.Sent, moved.Received))-int64(trickle))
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
	cmd, err := args.ParseTest(w.job.Args)
	if err != nil || cmd.Mode != args.Performance || cmd.Ops[0].Bytes() < leastMessage {
		return 0
	}
	with, against := moved.Sent, moved.Received
	if client := w.job.Server.IsValid(); client == (cmd.Ops[0].Kind == args.Read) {
		with, against = against, with
	}
	return int64(against) - int64(with/ackRatio)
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
type softWatch struct {
	cpu   cgroup
	start stalls
}

func (*softWatch) Busy() bool { return false }
func (*softWatch) Close()     {}

func (w *softWatch) Report(bool) runnerapi.PortReport {
	return runnerapi.PortReport{Software: true, Throttled: w.cpu.stalls().throttledSince(w.start, true)}
}
