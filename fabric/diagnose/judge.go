package diagnose

import (
	"fmt"
	"strings"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/display"
)

// Judge holds a result, complete with its figures and the facts of its ports, to its test's expect.
// A run that passed becomes Slow if it missed it. If that cannot be known, the cause becomes Unchecked.
func Judge(result *v1alpha1.Result, expect v1alpha1.Expect) {
	if expect == (v1alpha1.Expect{}) {
		return
	}
	if result.Cause == cause.Busy {
		result.Cause = cause.Unchecked
	}
	if result.Outcome != v1alpha1.OutcomePassed {
		return
	}
	missed, unknown := compareWith(expect, result)
	client, server := &result.ClientPort, &result.ServerPort
	switch shortfall := strings.Join(missed, "; "); {
	case shortfall != "" && (client.Busy || server.Busy):
		result.Cause, result.Message = cause.Unchecked, "a port was carrying other traffic: "+shortfall
	case shortfall != "" && (client.Throttled || server.Throttled):
		result.Cause, result.Message = cause.Unchecked, "a runner was throttled: "+shortfall
	case shortfall != "":
		result.Outcome, result.Cause, result.Message = v1alpha1.OutcomeSlow, cause.BelowExpectation, shortfall
	case len(unknown) > 0:
		result.Cause, result.Message = cause.Unchecked, strings.Join(unknown, "; ")
	}
}

// SkippedAsBusy reports whether a run was left out because a port carried other traffic.
func SkippedAsBusy(result *v1alpha1.Result) bool {
	return result.Outcome == v1alpha1.OutcomeNotRun && (result.Cause == cause.Busy || result.Cause == cause.Unchecked)
}

// compareWith describes the expectations that result missed, and those for which it lacks a figure.
// It notes the expected bandwidth in result.
func compareWith(expect v1alpha1.Expect, result *v1alpha1.Result) (missed, unknown []string) {
	rate := result.BitsPerSecond
	if expect.MinBitsPerSecond != nil {
		result.ExpectedBitsPerSecond = expect.MinBitsPerSecond.Value()
		if rate < result.ExpectedBitsPerSecond {
			missed = append(missed, fmt.Sprintf("%s is below the expected %s", display.Rate(rate), display.Rate(result.ExpectedBitsPerSecond)))
		}
	}
	if percent := int64(expect.MinLinkPercent); percent > 0 {
		link := min(result.ClientPort.LinkBitsPerSecond, result.ServerPort.LinkBitsPerSecond)
		least := link / 100 * percent
		result.ExpectedBitsPerSecond = max(result.ExpectedBitsPerSecond, least)
		if link <= 0 {
			unknown = append(unknown, "a port reports no link rate; expect a bandwidth, not a share of the link")
		} else if rate < least {
			missed = append(missed, fmt.Sprintf("%s is %d%% of the %s link, below the expected %d%%",
				display.Rate(rate), rate*100/link, display.Rate(link), percent))
		}
	}
	if most := expect.MaxLatency; most != nil {
		if latency := result.LatencyNanoseconds.P50; latency == 0 {
			unknown = append(unknown, "the run measured no latency; give the test more iterations, or expect a bandwidth")
		} else if time.Duration(latency) > most.Duration {
			missed = append(missed, fmt.Sprintf("median latency %s is above the expected %s", display.Latency(latency), most.Duration))
		}
	}
	return missed, unknown
}
