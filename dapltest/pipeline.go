package dapltest

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/args"
)

const (
	// maxPipelineDepth caps the adapter's limit, which on some is a million requests.
	// The endpoints share it.
	maxPipelineDepth = 4096

	// A batch is posted in one call. Without a window, its bytes are limited too, so that a slow
	// path shows progress.
	batchRequests = 32
	batchBytes    = 256 << 10
	// On iWARP, only requests up to this size share one completion with their batch: siw sends
	// larger ones page by page unless they ask for their own.
	smallRequest = 8 << 10

	// A pass of a fixed count times one turn in this many. A prime does not fall in step with batches.
	timedTurns = 31
)

// hasTimedPass reports whether any pass of cmd is limited by time.
func hasTimedPass(cmd args.Command) bool { return cmd.Duration > 0 || cmd.Warmup > 0 }

// writesNeedConfirming reports whether a write's completion says only that TCP has taken it, as on
// iWARP. Megabytes may still be queued there; a read, which cannot overtake them, proves arrival.
func writesNeedConfirming(cmd args.Command, attrs dapl.Attributes) bool {
	op, transport := cmd.Ops[0], attrs.Transport
	return op.Kind == args.Write && op.Bytes() > 0 && (transport == "iwarp" || transport == "soft")
}

// queueLength returns how many operations one endpoint may have in flight, and the entries that
// they need in its send queue.
func queueLength(cmd args.Command, attrs dapl.Attributes) (depth, entries int) {
	depth, each := cmp.Or(cmd.Pipeline, maxPipelineDepth/cmd.Endpoints), 1
	if !hasTimedPass(cmd) {
		depth = min(depth, cmd.Iterations)
	} else if writesNeedConfirming(cmd, attrs) {
		each = 2 // a read follows each batch
	}
	if cmd.Ops[0].Kind == args.Read {
		depth = min(depth, attrs.MaxReadsOut)
	}
	room := min(attrs.MaxRequests, attrs.MaxEVDLength/2/cmd.Endpoints-messageRecvs)
	depth = max(min(depth, room/each), 1)
	return depth, depth * each
}

// A batchCookie is the cookie of the request that ends a batch. Above the request's slot it holds the
// number of operations, and the microsecond at which they were posted.
type batchCookie uint64

func newBatchCookie(s slot, count int, posted time.Duration) batchCookie {
	return batchCookie(s) | batchCookie(count)<<8 | batchCookie(posted/time.Microsecond)<<16
}

func (r batchCookie) count() int { return int(r >> 8 & 0xff) }

func (r batchCookie) posted() time.Duration { return time.Duration(r>>16) * time.Microsecond }

// A sendQueue is one connection's part of a pipeline.
type sendQueue struct {
	*conn
	batch    []dapl.Request // the longest batch; a shorter one is a suffix of it
	inFlight int
}

// A pipeline keeps the connections of a performance test busy. It allocates nothing while it runs.
type pipeline struct {
	worker       *worker
	queues       []sendQueue
	next         int // the queue to prefer among equals
	depth        int // of each queue
	epoch        time.Time
	countedBatch int // the size of a batch without a window

	window   *window // nil while all of the depth is used
	confirms int     // reads at the end of each batch: one or none
	inFlight int
}

// passStats are what one pass of a pipeline did.
type passStats struct {
	posted, completed int64
	maxInFlight       int
	posting, reaping  time.Duration // estimated from the turns that were timed
}

// newPipeline builds each connection's batch. Only its last request needs a completion: requests
// complete in order, and one that fails completes regardless.
func newPipeline(w *worker) *pipeline {
	cmd, attrs := w.test.cmd, w.test.ia.Attributes()
	p := &pipeline{worker: w, depth: w.test.depth, epoch: time.Now()}
	p.countedBatch = min(batchSize(p.depth), max(batchBytes/max(w.conns[0].length(transfer), 1), 1))
	if hasTimedPass(cmd) {
		p.window = newWindow(p.depth * len(w.conns))
		if writesNeedConfirming(cmd, attrs) {
			p.confirms = 1
		}
	}
	for _, c := range w.conns {
		request := *c.work[transfer]
		if c.length(transfer) <= smallRequest || attrs.Transport != "iwarp" {
			request.Flags = dapl.Suppress
		}
		batch := slices.Repeat([]dapl.Request{request}, batchRequests)
		if p.confirms > 0 {
			batch = append(batch, *c.work[readBack])
		}
		batch[len(batch)-1].Flags = 0
		p.queues = append(p.queues, sendQueue{conn: c, batch: batch})
	}
	return p
}

// run makes one pass. It posts for as long as left, which gets the time since the pass began and the
// operations posted, says that some remain, and returns when all have completed.
func (p *pipeline) run(ctx context.Context, left func(elapsed time.Duration, posted int64) int64) (done passStats, err error) {
	w, start := p.worker, time.Since(p.epoch)
	for turn, now := 0, start; ; turn++ {
		// Reading the clock costs as much as a post, and without a window only the statistics need it.
		weight := p.weight(turn)
		timed := weight > 0
		if timed && p.window == nil {
			now = time.Since(p.epoch)
		}
		posted, err := p.fill(now, left(now-start, done.posted))
		if done.posted += posted; err != nil || p.inFlight == 0 {
			return done, err
		}
		done.maxInFlight = max(done.maxInFlight, p.inFlight)

		if timed {
			now += p.lap(now, weight, &done.posting)
		}
		events, err := w.reap(ctx)
		if err != nil {
			return done, err
		}
		if timed {
			now += p.lap(now, weight, &done.reaping)
			p.report(now, done)
		}
		for i := range events {
			if err := w.check(&events[i]); err != nil {
				return done, err
			}
			done.completed += p.retire(&events[i], now)
		}
	}
}

// weight returns how many turns the time of this one stands for. The first fills the pipeline, and is like no other.
func (p *pipeline) weight(turn int) int {
	switch {
	case p.window != nil || turn < timedTurns:
		return 1
	case turn%timedTurns == 0:
		return timedTurns
	}
	return 0
}

// lap returns the time that has passed, and adds it to total so many times.
func (p *pipeline) lap(since time.Duration, weight int, total *time.Duration) time.Duration {
	passed := time.Since(p.epoch) - since
	*total += time.Duration(weight) * passed
	return passed
}

// report updates the progress line.
func (p *pipeline) report(now time.Duration, done passStats) {
	if w := p.worker; w.test.cmd.Duration > 0 {
		w.done.Store(int64(now))
	} else if p.window == nil {
		w.done.Store(done.completed)
	}
}

// batchSize has a queue refilled long before it is empty.
func batchSize(depth int) int { return max(min(batchRequests, depth/4), 1) }

// fill posts as many whole batches as fit, up to the remaining operations.
func (p *pipeline) fill(now time.Duration, remaining int64) (posted int64, err error) {
	limit, size := p.depth*len(p.queues), p.countedBatch
	if p.window != nil {
		limit = p.window.limit()
		size = batchSize(limit / len(p.queues))
	}
	for posted < remaining {
		count, i := int(min(int64(size), remaining-posted)), p.emptiest()
		c := &p.queues[i]
		if p.inFlight+count > limit || c.inFlight+count > p.depth {
			break
		}
		last := &c.batch[len(c.batch)-1]
		last.Cookie = uint64(newBatchCookie(slot(last.Cookie), count, now))
		if _, err := c.ep.Post(c.batch[len(c.batch)-count-p.confirms:]...); err != nil {
			return posted, postFailure(c.ep, err)
		}
		c.inFlight += count
		p.inFlight += count
		p.next = p.after(i)
		posted += int64(count)
	}
	return posted, nil
}

// emptiest returns the queue with the least in flight, so that a slow path does not hold back the
// others.
func (p *pipeline) emptiest() int {
	best := p.next
	for i := p.after(best); i != p.next; i = p.after(i) {
		if p.queues[i].inFlight < p.queues[best].inFlight {
			best = i
		}
	}
	return best
}

func (p *pipeline) after(queue int) int {
	if queue+1 == len(p.queues) {
		return 0
	}
	return queue + 1
}

// retire returns how many operations a completion stands for: a batch's, or none if it is not the last.
func (p *pipeline) retire(e *dapl.Event, now time.Duration) int64 {
	r := batchCookie(e.Cookie)
	if r.count() > 0 && p.window != nil {
		p.window.completed(r.count(), now-r.posted())
	}
	p.queues[e.EP.Tag()].inFlight -= r.count()
	p.inFlight -= r.count()
	return int64(r.count())
}
