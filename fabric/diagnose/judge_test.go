package diagnose

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

func TestJudge(t *testing.T) {
	rate := v1alpha1.Expect{MinBitsPerSecond: new(resource.MustParse("90G"))}
	share := v1alpha1.Expect{MinLinkPercent: 80}
	latency := v1alpha1.Expect{MaxLatency: &metav1.Duration{Duration: 10 * time.Microsecond}}
	link := v1alpha1.PortFacts{LinkBitsPerSecond: 100e9}
	for name, c := range map[string]struct {
		expect    v1alpha1.Expect
		server    v1alpha1.PortFacts
		bits, p50 int64
		cause     cause.Cause
		message   string
	}{
		"nothing expected": {server: link, bits: 1},
		"rate just met":    {expect: rate, bits: 90e9},
		"rate missed":      {expect: rate, bits: 12_345e6, cause: cause.BelowExpectation, message: "12.3 Gb/s is below the expected 90 Gb/s"},
		"share just met":   {expect: share, server: link, bits: 80e9},
		"bond above rate":  {expect: share, server: link, bits: 190e9},
		"share missed": {
			expect: share, server: link, bits: 50e9,
			cause: cause.BelowExpectation, message: "50 Gb/s is 50% of the 100 Gb/s link, below the expected 80%",
		},
		"no link rate": {
			expect: share, bits: 80e9,
			cause: cause.Unchecked, message: "a port reports no link rate; expect a bandwidth, not a share of the link",
		},
		"latency just met":  {expect: latency, p50: 10_000},
		"latency missed":    {expect: latency, p50: 1_500_000, cause: cause.BelowExpectation, message: "median latency 1.5 ms is above the expected 10µs"},
		"latency not known": {expect: latency, cause: cause.Unchecked, message: "the run measured no latency; give the test more iterations, or expect a bandwidth"},
		"met though busy":   {expect: rate, server: v1alpha1.PortFacts{Busy: true}, bits: 91e9},
		"missed while busy": {
			expect: rate, server: v1alpha1.PortFacts{Busy: true}, bits: 1e9,
			cause: cause.Unchecked, message: "a port was carrying other traffic: 1 Gb/s is below the expected 90 Gb/s",
		},
		"missed while throttled": {
			expect: rate, server: v1alpha1.PortFacts{Throttled: true}, bits: 1e9,
			cause: cause.Unchecked, message: "a runner was throttled: 1 Gb/s is below the expected 90 Gb/s",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := v1alpha1.Result{Outcome: v1alpha1.OutcomePassed, BitsPerSecond: c.bits, LatencyNanoseconds: v1alpha1.Latency{P50: c.p50}}
			got.ClientPort.LinkBitsPerSecond, got.ServerPort = 400e9, c.server
			Judge(&got, c.expect)
			if got.Cause != c.cause || got.Message != c.message || (got.Outcome == v1alpha1.OutcomeSlow) != (c.cause == cause.BelowExpectation) {
				t.Errorf("got %s %s %q, want %s %q", got.Outcome, got.Cause, got.Message, c.cause, c.message)
			}
		})
	}
}

func TestAnExpectOnABusyPortIsUnchecked(t *testing.T) {
	skipped := v1alpha1.Result{Outcome: v1alpha1.OutcomeNotRun, Cause: cause.Busy}
	if Judge(&skipped, v1alpha1.Expect{MinLinkPercent: 80}); skipped.Cause != cause.Unchecked {
		t.Errorf("got cause %s", skipped.Cause)
	}
}
