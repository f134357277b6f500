// Package histogram summarises any number of durations in constant space.
package histogram

import (
	"math"
	"math/bits"
	"time"
)

// Each power of two is split into 64 buckets, so a quantile is within 1% of the true value.
const (
	precision = 6
	buckets   = (64 - precision) << precision
)

// A Histogram counts durations. Its zero value is empty. It is not safe for concurrent use.
type Histogram struct {
	counts        [buckets]int64
	count         int64
	sum, min, max time.Duration
}

// Add records d, which is not negative.
func (h *Histogram) Add(d time.Duration) {
	h.counts[bucketOf(d)]++
	h.include(1, d, d, d)
}

// Merge records all that other holds.
func (h *Histogram) Merge(other *Histogram) {
	if other.count == 0 {
		return
	}
	for i, n := range &other.counts {
		h.counts[i] += n
	}
	h.include(other.count, other.sum, other.min, other.max)
}

func (h *Histogram) include(count int64, sum, shortest, longest time.Duration) {
	if h.count == 0 || shortest < h.min {
		h.min = shortest
	}
	h.count, h.sum, h.max = h.count+count, h.sum+sum, max(h.max, longest)
}

// Min returns the shortest duration, exactly.
func (h *Histogram) Min() time.Duration { return h.min }

// Max returns the longest duration, exactly.
func (h *Histogram) Max() time.Duration { return h.max }

// Mean returns the arithmetic mean.
func (h *Histogram) Mean() time.Duration { return h.sum / time.Duration(max(h.count, 1)) }

// Quantile returns the least duration that the fraction q of all do not exceed.
func (h *Histogram) Quantile(q float64) time.Duration {
	rank := max(int64(math.Ceil(q*float64(h.count))), 1)
	for i, n := range &h.counts {
		if rank -= n; rank <= 0 {
			return min(max(middleOf(i), h.min), h.max)
		}
	}
	return h.max
}

func bucketOf(d time.Duration) int {
	shift := max(bits.Len64(uint64(d))-precision-1, 0)
	return shift<<precision + int(d>>shift)
}

func middleOf(bucket int) time.Duration {
	shift := max(bucket>>precision-1, 0)
	return time.Duration(bucket-shift<<precision)<<shift + 1<<shift/2
}
