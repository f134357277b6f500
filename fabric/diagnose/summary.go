package diagnose

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
)

const maxFailures = 20

// Summary condenses any number of results to a bounded size.
type Summary struct {
	v1alpha1.Counts

	// Tests holds each test's figures, in order of first appearance.
	Tests []v1alpha1.TestFigures
	// Bandwidth and Latency are the best of the tests' medians, with units, or empty.
	Bandwidth, Latency string
	// Failures holds the first results that are Failed, and then the first that are Slow.
	Failures []v1alpha1.Result
}

// summarize condenses the planned results, and leaves out those of retests.
func summarize(results []v1alpha1.Result) Summary {
	var s Summary
	var failed, slow []v1alpha1.Result
	for _, result := range results {
		if result.Retest > 0 {
			continue
		}
		s.Add(result.Outcome)
		switch result.Outcome {
		case v1alpha1.OutcomeFailed:
			failed = appendFailure(failed, result)
		case v1alpha1.OutcomeSlow:
			slow = appendFailure(slow, result)
		}
	}
	s.Failures = appendFailure(failed, slow...)
	s.Tests = figures(results)
	s.Bandwidth, s.Latency = headlines(s.Tests)
	return s
}

func appendFailure(list []v1alpha1.Result, more ...v1alpha1.Result) []v1alpha1.Result {
	return append(list, more[:min(len(more), maxFailures-len(list))]...)
}

func figures(results []v1alpha1.Result) []v1alpha1.TestFigures {
	var tests []v1alpha1.TestFigures
	index := map[string]int{}
	rates, latencies := map[string][]int64{}, map[string][]int64{}
	for _, result := range results {
		if result.Retest > 0 {
			continue
		}
		name := result.Test
		if _, seen := index[name]; !seen {
			index[name] = len(tests)
			tests = append(tests, v1alpha1.TestFigures{Name: name})
		}
		tests[index[name]].Add(result.Outcome)
		if result.BitsPerSecond > 0 {
			rates[name] = append(rates[name], result.BitsPerSecond)
		}
		if result.LatencyNanoseconds.P50 > 0 {
			latencies[name] = append(latencies[name], result.LatencyNanoseconds.P50)
		}
	}
	for name, i := range index {
		tests[i].BitsPerSecond, tests[i].LatencyNanoseconds = spread(rates[name]), spread(latencies[name])
	}
	return tests
}

func spread(values []int64) v1alpha1.Spread {
	if len(values) == 0 {
		return v1alpha1.Spread{}
	}
	slices.Sort(values)
	last := len(values) - 1
	return v1alpha1.Spread{Min: values[0], Median: values[last/2], Max: values[last]}
}

func headlines(tests []v1alpha1.TestFigures) (bandwidth, latency string) {
	var fastest, quickest int64
	for _, test := range tests {
		if median := test.BitsPerSecond.Median; median > fastest {
			fastest, bandwidth = median, display.Rate(median)
		}
		if median := test.LatencyNanoseconds.Median; median > 0 && (quickest == 0 || median < quickest) {
			quickest, latency = median, display.Latency(median)
		}
	}
	return bandwidth, latency
}
