package executor

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

func TestAPortsFactsReachTheResult(t *testing.T) {
	report := runnerapi.PortReport{
		State: "ACTIVE_DEFER", LinkBitsPerSecond: 200e9, Model: "MT_0000000838", Throttled: true,
		PCIe: runnerapi.PCIe{BitsPerSecond: 200e9, MaxBitsPerSecond: 400e9, SharedBitsPerSecond: 100e9},
		Errors: map[string]int64{
			"packet_seq_err": 900, "out_of_sequence": 800, "duplicate_request": 700, "roce_adp_retrans": 600,
			"symbol_error": 2, "link_downed": 1, "port_xmit_discards": 1, "resp_cqe_flush_error": 5000,
		},
	}
	invented := runnerapi.PortReport{PCIe: runnerapi.PCIe{BitsPerSecond: 25e9, MaxBitsPerSecond: 25e9}}
	got := resultOf(replies{runnerapi.Reply{Measurement: runnerapi.Measurement{BitsPerSecond: 90e9}, Port: report}, runnerapi.Reply{Port: invented}}, pairOn("a", "b", 0).Directions()[0], &parsedTest{})
	want := v1alpha1.Circumstances{ServerPort: v1alpha1.PortFacts{Rail: new(int32(0))}, ClientPort: v1alpha1.PortFacts{
		Rail: new(int32(0)), State: "ACTIVE_DEFER", LinkBitsPerSecond: 200e9, Model: "MT_0000000838", Throttled: true,
		PCIe:   v1alpha1.PCIeFacts{BitsPerSecond: 200e9, MaxBitsPerSecond: 400e9, SharedBitsPerSecond: 100e9},
		Errors: map[string]int64{"packet_seq_err": 900, "out_of_sequence": 800, "symbol_error": 2, "port_xmit_discards": 1},
	}}
	if diff := cmp.Diff(want, got.Circumstances); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestBytesBeyondARunsOwnMakeAPortBusy(t *testing.T) {
	for name, c := range map[string]struct {
		own, counted int64
		clientErrors map[string]int64
		busy         bool
	}{
		"its own bytes":   {own: 100e9, counted: 90e9},
		"another sender":  {own: 50e9, counted: 90e9, busy: true},
		"retransmissions": {own: 5e9, counted: 90e9, clientErrors: map[string]int64{"packet_seq_err": 1}},
		"an unknown size": {counted: 90e9},
	} {
		got := resultOf(replies{
			client: runnerapi.Reply{Measurement: runnerapi.Measurement{MostBytes: c.own}, Port: runnerapi.PortReport{Errors: c.clientErrors}},
			server: runnerapi.Reply{Port: runnerapi.PortReport{CountedBytes: c.counted}},
		}, pairOn("a", "b", 0).Directions()[0], &parsedTest{})
		if got.ServerPort.Busy != c.busy || got.ClientPort.Busy {
			t.Errorf("%s: got %+v", name, got.Circumstances)
		}
	}
}

func TestALongBurnInIsSummedUpInBoundedMemory(t *testing.T) {
	var all repeats
	disturbed := v1alpha1.Result{Outcome: v1alpha1.OutcomePassed, BitsPerSecond: 1}
	disturbed.ServerPort.Busy = true
	all.add(disturbed)
	for i := range int64(100_000) {
		all.add(v1alpha1.Result{Outcome: v1alpha1.OutcomePassed, BitsPerSecond: 100_000 + i})
	}
	all.add(v1alpha1.Result{Outcome: v1alpha1.OutcomeNotRun})
	got := all.result()
	if got.BitsPerSecond != 100_000 || got.Repeats != 100_000 || got.MedianBitsPerSecond < 125_000 || got.MedianBitsPerSecond > 175_000 {
		t.Errorf("got %+v", got)
	}
	all.add(v1alpha1.Result{Outcome: v1alpha1.OutcomeFailed})
	if got := all.result(); got.Outcome != v1alpha1.OutcomeFailed || got.Repeats != 100_001 || len(all.rates) > medianSamples {
		t.Errorf("after a failure, with %d rates kept: %+v", len(all.rates), got)
	}
}

func TestLargestReportFits(t *testing.T) {
	longest := strings.Repeat("<\x00é\xff", 10_000)
	port := plan.Port{
		PortRef: v1alpha1.PortRef{Node: strings.Repeat("n", 253), Device: strings.Repeat("d", 64), Port: math.MaxInt32, Slot: strings.Repeat("s", 128)},
		Rail:    255, Transport: v1alpha1.TransportIWARP, Group: strings.Repeat("g", 63), LinkBitsPerSecond: math.MaxInt64, Role: plan.PartnerOnly,
	}
	other := port
	other.Port--
	reply := runnerapi.Reply{
		Failure: &runnerapi.Failure{Stage: cause.Stage(longest), Cause: cause.Cause(longest), Message: longest, Log: longest},
		Port: runnerapi.PortReport{
			State: longest, Model: longest, Software: true, Busy: true, Throttled: true, LinkBitsPerSecond: math.MaxInt64,
			PCIe:   runnerapi.PCIe{BitsPerSecond: math.MaxInt64 / 2, MaxBitsPerSecond: math.MaxInt64, SharedBitsPerSecond: math.MaxInt64},
			Errors: map[string]int64{longest: math.MaxInt64},
		},
	}
	for _, name := range []string{
		"req_transport_retries_exceeded", "local_link_integrity_errors", "port_rcv_remote_physical_errors", "excessive_buffer_overrun_errors",
	} {
		reply.Port.Errors[name] = math.MaxInt64
	}
	test := &parsedTest{Test: v1alpha1.Test{Name: strings.Repeat("t", 63)}, traffic: v1alpha1.TrafficLineRate}
	result := resultOf(replies{reply, reply}, plan.Direction{Client: port, Server: other}, test)
	// A slow run has figures beside its message.
	result.BitsPerSecond, result.ExpectedBitsPerSecond, result.MedianBitsPerSecond = math.MaxInt64, math.MaxInt64, math.MaxInt64
	result.LatencyNanoseconds = v1alpha1.Latency{P50: math.MaxInt64, P99: math.MaxInt64, Max: math.MaxInt64}
	result.Retest, result.Repeats = diagnose.MaxRetests, math.MaxInt32
	result.ClientPort.Warnings = slices.Repeat([]v1alpha1.PortWarning{{Reason: bounded.Word(v1alpha1.WarningReason(longest)), Message: bounded.Text(longest, 256)}}, 3)
	report := v1alpha1.DaplTestReport{
		Results:   slices.Repeat([]v1alpha1.Result{result}, journal.ResultsPerReport),
		NotTested: slices.Repeat([]v1alpha1.NotTested{bounded.NotTested(port.Node, v1alpha1.NotTestedRunnerUnavailable, longest)}, journal.ResultsPerReport),
	}
	const metadata = 4 << 10
	if encoded, err := json.Marshal(report); err != nil || len(encoded)+metadata > 640<<10 {
		t.Errorf("%d bytes, %v", len(encoded), err)
	}
}

func TestAFailureThatThePeerPassesOnIsGivenOnce(t *testing.T) {
	for server, want := range map[runnerapi.Failure]string{
		{Message: "the client reports: nothing moved", CausedByPeer: true, Echo: true}: "client on a: nothing moved",
		{Message: "the link is down"}: "client on a: nothing moved; server on b: the link is down",
	} {
		got := resultOf(replies{
			runnerapi.Reply{Failure: &runnerapi.Failure{Message: "nothing moved"}}, runnerapi.Reply{Failure: &server},
		}, pairOn("a", "b", 0).Directions()[0], &parsedTest{})
		if got.Message != want {
			t.Errorf("got %q, want %q", got.Message, want)
		}
	}
}
