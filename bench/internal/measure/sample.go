// Package measure runs the subjects of a benchmark in alternation, and prints their
// medians, spread and ratios as a Markdown table.
package measure

import (
	"math"
	"slices"
)

// A Sample is repeated measurements of one thing. The statistics of an empty one are NaN.
type Sample []float64

// Quantile interpolates between the two values nearest to q, which lies in [0, 1].
func (s Sample) Quantile(q float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	rank := q * float64(len(s)-1)
	below, above := sorted[int(math.Floor(rank))], sorted[int(math.Ceil(rank))]
	return below + (above-below)*(rank-math.Floor(rank))
}

// Median is the middle value.
func (s Sample) Median() float64 { return s.Quantile(0.5) }

// Range is the least and the greatest value.
func (s Sample) Range() (least, greatest float64) { return s.Quantile(0), s.Quantile(1) }
