package diagnose

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func measured(test string, outcome v1alpha1.Outcome, bits, p50 int64) v1alpha1.Result {
	return v1alpha1.Result{Test: test, Outcome: outcome, BitsPerSecond: bits, LatencyNanoseconds: v1alpha1.Latency{P50: p50}}
}

func TestFiguresLeaveOutWhatWasNotMeasured(t *testing.T) {
	got := summarize([]v1alpha1.Result{
		measured("big", v1alpha1.OutcomePassed, 94e9, 9000),
		measured("small", v1alpha1.OutcomePassed, 1e6, 2100),
		measured("big", v1alpha1.OutcomeSlow, 10e9, 8000),
		measured("big", v1alpha1.OutcomeFailed, 0, 0),
		measured("big", v1alpha1.OutcomePassed, 96e9, 7000),
		measured("verify", v1alpha1.OutcomeNotRun, 0, 0),
	})
	want := []v1alpha1.TestFigures{
		{
			Name: "big", Counts: v1alpha1.Counts{Passed: 2, Slow: 1, Failed: 1},
			BitsPerSecond:      v1alpha1.Spread{Min: 10e9, Median: 94e9, Max: 96e9},
			LatencyNanoseconds: v1alpha1.Spread{Min: 7000, Median: 8000, Max: 9000},
		},
		{
			Name: "small", Counts: v1alpha1.Counts{Passed: 1},
			BitsPerSecond:      v1alpha1.Spread{Min: 1e6, Median: 1e6, Max: 1e6},
			LatencyNanoseconds: v1alpha1.Spread{Min: 2100, Median: 2100, Max: 2100},
		},
		{Name: "verify", Counts: v1alpha1.Counts{NotRun: 1}},
	}
	if diff := cmp.Diff(want, got.Tests); diff != "" {
		t.Error(diff)
	}
	if got.Bandwidth != "94 Gb/s" || got.Latency != "2.1 us" {
		t.Errorf("headlines %q and %q", got.Bandwidth, got.Latency)
	}
}

func TestSlowResultsDoNotCrowdOutAFailure(t *testing.T) {
	results := slices.Repeat([]v1alpha1.Result{measured("read", v1alpha1.OutcomeSlow, 1, 1)}, 100)
	got := summarize(append(results, measured("read", v1alpha1.OutcomeFailed, 0, 0))).Failures
	if len(got) != maxFailures || got[0].Outcome != v1alpha1.OutcomeFailed {
		t.Errorf("%d failures, the first %s", len(got), got[0].Outcome)
	}
}
