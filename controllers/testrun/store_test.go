package testrun

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

func TestLargestReportFits(t *testing.T) {
	hostile := strings.Repeat("<\x00é\xff", 10_000)
	port := plan.Port{
		PortRef: v1alpha1.PortRef{Node: strings.Repeat("n", 253), Device: strings.Repeat("d", 64), Port: math.MaxInt32},
		Rail:    255, Transport: v1alpha1.TransportIWARP, Group: strings.Repeat("g", 63), LinkBitsPerSecond: math.MaxInt64, Role: plan.PartnerOnly,
	}
	other := port
	other.Port--
	reply := runnerapi.Reply{
		Failure: &runnerapi.Failure{Stage: cause.Stage(hostile), Cause: cause.Cause(hostile), Message: hostile},
		Port: runnerapi.PortReport{
			State: hostile, Model: hostile, Software: true, Busy: true, Throttled: true, LinkBitsPerSecond: math.MaxInt64,
			PCIe:   runnerapi.PCIe{BitsPerSecond: math.MaxInt64 / 2, MaxBitsPerSecond: math.MaxInt64, SharedBitsPerSecond: math.MaxInt64},
			Errors: map[string]int64{hostile: math.MaxInt64},
		},
	}
	for _, longest := range []string{
		"req_transport_retries_exceeded", "local_link_integrity_errors", "port_rcv_remote_physical_errors", "excessive_buffer_overrun_errors",
	} {
		reply.Port.Errors[longest] = math.MaxInt64
	}
	test := parsedTest{Test: v1alpha1.Test{Name: strings.Repeat("t", 63)}, traffic: v1alpha1.TrafficLineRate}
	result := resultOf(replies{reply, reply}, plan.Direction{Client: port, Server: other}, test)
	// A slow run has figures beside its message.
	result.BitsPerSecond, result.ExpectedBitsPerSecond, result.MedianBitsPerSecond = math.MaxInt64, math.MaxInt64, math.MaxInt64
	result.LatencyNanoseconds = v1alpha1.Latency{P50: math.MaxInt64, P99: math.MaxInt64, Max: math.MaxInt64}
	result.Retest, result.Repeats = diagnose.MaxRetests, math.MaxInt32
	for name, report := range map[string]v1alpha1.DaplTestReport{
		"results": {
			Results:   slices.Repeat([]v1alpha1.Result{result}, resultsPerPart),
			NotTested: slices.Repeat([]v1alpha1.NotTested{skippedNode(port.Node, v1alpha1.NotTestedRunnerUnavailable, hostile)}, resultsPerPart),
		},
		"plan": {Plan: make([]byte, maxPlanBytes)},
	} {
		const metadata = 4 << 10
		if encoded, err := json.Marshal(report); err != nil || len(encoded)+metadata > 512<<10 {
			t.Errorf("%s: %d bytes, %v", name, len(encoded), err)
		}
	}
}

func TestReportsThatCannotBeStoredEndTheTestAtItsDeadline(t *testing.T) {
	test, start := defaulted(v1alpha1.DaplTestSpec{}), time.Now()
	p, err := clusterOf(2, v1alpha1.TransportIB, 1).buildPlan(&test.Spec, start)
	must(t, err)
	rec, err := newRecord(p)
	must(t, err)
	seen := observation{record: rec, busy: true, storeErr: errBrokenRecord}
	if got := decide(test, seen, start); got.status.Phase != v1alpha1.PhaseRunning || got.begin {
		t.Errorf("before the deadline: %+v", got)
	}
	if got := decide(test, seen, p.deadline(test)).status; got.Phase != v1alpha1.PhaseIncomplete || got.NotRun != 6 {
		t.Errorf("at the deadline: %+v", got)
	}
}
