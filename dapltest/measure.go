package dapltest

import (
	"syscall"
	"time"

	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/dapltest/internal/histogram"
)

// measure records the time and the processor time that transfer takes.
func (t *test) measure(transfer func() error) error {
	before := processorTime()
	err := timed(&t.result.Elapsed, transfer)
	t.result.CPU = processorTime() - before
	return err
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// progress returns the fraction of the transfers that is done. It may be called while they run.
func (t *test) progress() float64 {
	var done int64
	for _, w := range t.workers {
		done += w.done.Load()
	}
	if t.cmd.Duration > 0 {
		return min(float64(done)/float64(t.cmd.Warmup+t.cmd.Duration), 1)
	}
	passes := len(t.workers)
	if t.cmd.Mode == args.Performance {
		passes = 2
	}
	return float64(done) / float64(passes*t.cmd.Iterations)
}

// countTransfers totals the bytes of a test that has passed, in which every operation completed on
// every connection.
func (t *test) countTransfers() {
	r := &t.result
	repeats := int64(t.cmd.Iterations) * int64(t.cmd.Connections())
	for _, b := range t.buffers {
		total := &r.Received
		switch {
		case b.op.Kind == args.Read:
			total = &r.Read
		case b.op.Kind == args.Write:
			total = &r.Written
		case b.initiator:
			total = &r.Sent
		}
		*total += repeats * int64(b.op.Bytes())
	}
	r.Operations, r.Bytes = repeats*int64(len(t.buffers)), r.Sent+r.Received+r.Read+r.Written
}

// summary gathers what the workers measured.
func (t *test) summary() *Result {
	r := t.result
	var latency histogram.Histogram
	for _, w := range t.workers {
		latency.Merge(&w.latency)
		r.Checked += w.checked
		r.Setup.Connect, r.Setup.Exchange = max(r.Setup.Connect, w.connecting), max(r.Setup.Exchange, w.exchanging)
	}
	r.Latency, r.StockServer = latencyOf(&latency), t.peer.stock
	return &r
}
