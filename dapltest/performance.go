package dapltest

import (
	"context"
	"fmt"
	"math"
	"time"
)

const (
	// readsInFlight is what common adapters allow, and need to reach their line rate.
	readsInFlight = 16

	// maxWindowWarmup is how long a warm-up may go on for the window to open. That takes about
	// fifteen round trips.
	maxWindowWarmup = 1500 * time.Millisecond

	// transfer is the slot of the test's one operation.
	transfer slot = 0
	// The source holds the pattern of sourceRound, and the sink starts with another. Zeros are
	// what a stock server's buffer holds.
	sourceRound, blankRound byte = 0, 0xff
)

func (w *worker) preparePerformance() error {
	t := w.test
	w.fill(blankRound, true)
	w.fill(sourceRound, false)
	if !t.server {
		return w.post(regionsIn, w.conns)
	}
	if !t.peer.stock {
		if err := w.post(startIn, w.conns); err != nil {
			return err
		}
	}
	return w.post(finishIn, w.conns)
}

// perform is the client's part: a warm-up, a pipelined pass for bandwidth, then one operation at a
// time for latency.
func (w *worker) perform(ctx context.Context) error {
	t := w.test
	w.polling = t.cmd.Poll
	if err := timed(&t.result.Warmup, func() error { return w.fitToPath(ctx) }); err != nil {
		return err
	}
	p := newPipeline(w)
	if hasTimedPass(t.cmd) {
		if err := timed(&t.result.Warmup, func() error { return w.warmUp(ctx, p) }); err != nil {
			return err
		}
	}
	if err := t.measure(func() error { return w.measureBandwidth(ctx, p) }); err != nil {
		return err
	}
	if err := w.validate(sourceRound); err != nil {
		return err
	}
	if err := w.measureLatency(ctx); err != nil {
		return err
	}
	w.polling = false
	return w.do(ctx, finishOut)
}

// postUntil returns the limit of a pass that posts something, and goes on until it is over.
func postUntil(over func(elapsed time.Duration) bool) func(time.Duration, int64) int64 {
	return func(elapsed time.Duration, posted int64) int64 {
		if posted > 0 && over(elapsed) {
			return 0
		}
		return math.MaxInt64
	}
}

func (w *worker) warmUp(ctx context.Context, p *pipeline) error {
	spent := w.test.result.Warmup
	done, err := p.run(ctx, postUntil(func(elapsed time.Duration) bool {
		return spent+elapsed >= w.test.cmd.Warmup && (p.window.settled || spent+elapsed >= maxWindowWarmup)
	}))
	if err != nil {
		return fmt.Errorf("after %d operations of the warm-up: %w", done.completed, err)
	}
	w.test.result.WarmupOperations += done.completed
	return nil
}

// measureBandwidth starts and ends with nothing in flight, so every byte that it counts moved
// within its time, however few operations complete.
func (w *worker) measureBandwidth(ctx context.Context, p *pipeline) error {
	cmd, r := &w.test.cmd, &w.test.result
	left := postUntil(func(elapsed time.Duration) bool { return elapsed >= cmd.Duration })
	if cmd.Duration == 0 {
		p.window = nil
		left = func(_ time.Duration, posted int64) int64 { return int64(cmd.Iterations) - posted }
	}
	start := time.Now()
	done, err := p.run(ctx, left)
	elapsed := time.Since(start)
	r.Reaping = time.Duration(float64(elapsed) * float64(done.reaping) / float64(max(done.posting+done.reaping, 1)))
	r.Posting = elapsed - r.Reaping
	if err == nil && p.confirms == 0 && writesNeedConfirming(*cmd, w.test.ia.Attributes()) {
		err = w.do(ctx, readBack)
	}
	if err != nil {
		return fmt.Errorf("after %d pipelined operations: %w", done.completed, err)
	}
	p.report(time.Since(p.epoch), done)
	r.OperationBytes = w.conns[0].length(transfer)
	r.Operations, r.Bytes = done.completed, done.completed*int64(r.OperationBytes)
	r.Endpoints, r.Pipeline, r.InFlight = len(w.conns), p.depth, done.maxInFlight
	return nil
}

// measureLatency uses each connection in turn.
func (w *worker) measureLatency(ctx context.Context) error {
	cmd, start := &w.test.cmd, time.Now()
	for i := range cmd.Iterations {
		if err := w.timeOne(ctx, w.conns[i%len(w.conns):][:1]); err != nil {
			return fmt.Errorf("after %d single operations: %w", i, err)
		}
		if cmd.Duration > 0 && time.Since(start) >= stepTime(cmd.Duration) {
			break
		}
	}
	return nil
}

// timeOne times one operation on one connection. Outside that time, it proves that every byte of a read
// arrived, and keeps the writes of a timed run from piling up in TCP.
func (w *worker) timeOne(ctx context.Context, one []*conn) error {
	w.fill(blankRound, true)
	start := time.Now()
	if err := w.doOn(ctx, transfer, one); err != nil {
		return err
	}
	w.latency.Add(time.Since(start))
	w.done.Add(1)
	if w.test.cmd.Duration > 0 && writesNeedConfirming(w.test.cmd, w.test.ia.Attributes()) {
		return w.doOn(ctx, readBack, one)
	}
	return w.validate(sourceRound)
}
