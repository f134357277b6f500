package dapltest

import "time"

const (
	// queueTime is how much work a timed run keeps queued beyond what the path needs. It covers a
	// late wake-up of the posting thread, and is about how long the run goes on after its duration.
	queueTime = 20 * time.Millisecond
	// maxRoundTrip tells a long path, which needs more in flight, from a slow one, which does not.
	maxRoundTrip = 100 * time.Millisecond
)

// A window limits the operations in flight, so that a slow path is not given seconds of work and
// a fast or long one is never short of it.
//
// It starts at one operation and follows the time that batches take to complete. By Little's law
// the window is the rate times that time, so scaling it by target/time once each round trip brings
// the time to the target. The target is the shortest time seen, as much again if that could be
// distance, and [queueTime].
type window struct {
	size, maxSize float64
	shortest      time.Duration
	settled       bool // it is at maxSize, or work has begun to queue
}

func newWindow(maxSize int) *window {
	return &window{size: 1, maxSize: float64(maxSize), settled: maxSize == 1}
}

// limit returns how many operations may be in flight.
func (w *window) limit() int { return int(w.size + 0.5) }

// completed adjusts the window to a batch of count operations that took the given time.
func (w *window) completed(count int, took time.Duration) {
	const maxGrowth = 2 // in one round trip
	took = max(took, 1)
	if w.shortest == 0 || took < w.shortest {
		w.shortest = took
	}
	target := w.shortest + min(w.shortest, maxRoundTrip) + queueTime
	scale := min(float64(target)/float64(took), maxGrowth)
	w.size = min(max(w.size+float64(count)*(scale-1), 1), w.maxSize)
	w.settled = w.settled || scale < maxGrowth || w.size == w.maxSize
}
