package executor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/counter"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// maxCounters keeps a report below its limit.
const maxCounters = 4

// replies is what the two ends of a run last said. An end that was never asked has said nothing.
type replies struct{ client, server runnerapi.Reply }

// resultOf describes a run. It bounds all that the runners said, since their image may be anyone's.
func resultOf(got replies, direction plan.Direction, test *parsedTest) v1alpha1.Result {
	result := test.result(direction, v1alpha1.OutcomePassed)
	if failure, raisedBy := firstFailure(direction, got); failure != nil {
		result.Outcome, result.Message = v1alpha1.OutcomeFailed, bounded.Message(failure.Message)
		result.Stage, result.Cause = bounded.Word(failure.Stage), bounded.Word(failure.Cause)
		if failure.Cause == cause.Busy {
			result.Outcome, result.Stage = v1alpha1.OutcomeNotRun, ""
		} else {
			result.Log = bounded.Log(failure.Log)
		}
		if !failure.CausedByPeer {
			result.RaisedBy = raisedBy
		}
	} else {
		latency := got.client.Measurement.Latency
		result.BitsPerSecond = got.client.Measurement.BitsPerSecond
		result.LatencyNanoseconds = v1alpha1.Latency{P50: int64(latency.P50), P99: int64(latency.P99), Max: int64(latency.Max)}
	}
	client, server := got.client.Port, got.server.Port
	// Without errors nothing was sent twice, so what a port counted beyond the run's own bytes was others'.
	if most := got.client.Measurement.MostBytes; most > 0 && len(client.Errors)+len(server.Errors) == 0 {
		client.Busy = client.Busy || client.CountedBytes > most
		server.Busy = server.Busy || server.CountedBytes > most
	}
	if direction.Client.PortRef == direction.Server.PortRef && len(client.Errors) > 0 {
		server.Errors = nil // both ends have counted the same errors
	}
	addFacts(&result.ClientPort, client, result.BitsPerSecond)
	addFacts(&result.ServerPort, server, result.BitsPerSecond)
	return result
}

// firstFailure joins the failures of a run's two ends, if any. When one end fails the other sees only that
// it has gone, so the stage and cause are those of the end that knows more, whose role is returned.
func firstFailure(direction plan.Direction, got replies) (*runnerapi.Failure, v1alpha1.Role) {
	client, server := located("client", direction.Client, got.client.Failure), located("server", direction.Server, got.server.Failure)
	switch {
	case client == nil:
		return server, v1alpha1.RoleServer
	case server == nil:
		return client, v1alpha1.RoleClient
	case !server.CausedByPeer && (client.CausedByPeer || server.Stage == cause.StageOpen && client.Stage != cause.StageOpen):
		server.Message += addition(client)
		return server, v1alpha1.RoleServer
	}
	client.Message += addition(server)
	return client, v1alpha1.RoleClient
}

// addition is what the other end adds to a message: nothing, if it only passes that on.
func addition(other *runnerapi.Failure) string {
	if other.Echo {
		return ""
	}
	return "; " + other.Message
}

func located(role string, port plan.Port, failure *runnerapi.Failure) *runnerapi.Failure {
	if failure == nil {
		return nil
	}
	named := *failure
	named.Message = fmt.Sprintf("%s on %s: %s", role, port.Node, failure.Message)
	return &named
}

// addFacts adds what a runner saw of its port, in a run that reached bitsPerSecond, to what the plan knew.
func addFacts(facts *v1alpha1.PortFacts, report runnerapi.PortReport, bitsPerSecond int64) {
	facts.State, facts.Model = bounded.Word(report.State), bounded.Word(report.Model)
	facts.Software, facts.Busy, facts.Throttled = facts.Software || report.Software, report.Busy, report.Throttled
	facts.LinkBitsPerSecond = cmp.Or(report.LinkBitsPerSecond, facts.LinkBitsPerSecond)
	facts.Errors = largestErrors(report.Errors)
	// A hypervisor may invent its PCIe links, and a run that is well above their rate proves it.
	if limit := report.PCIe.BitsPerSecond; bitsPerSecond <= limit+limit/3 {
		facts.PCIe = v1alpha1.PCIeFacts(report.PCIe)
	}
}

// largestErrors keeps the few known counters that rose most, and among them the largest of each kind.
func largestErrors(increases map[string]int64) map[string]int64 {
	names := slices.SortedFunc(maps.Keys(increases), func(a, b string) int {
		return cmp.Or(cmp.Compare(increases[b], increases[a]), cmp.Compare(a, b))
	})
	var firsts, others []string
	seen := map[counter.Kind]bool{}
	for _, name := range names {
		switch kind := counter.KindOf(name); {
		case kind == counter.None:
		case seen[kind]:
			others = append(others, name)
		default:
			firsts, seen[kind] = append(firsts, name), true
		}
	}
	if len(firsts) == 0 {
		return nil
	}
	kept := map[string]int64{}
	for _, name := range bounded.List(append(firsts, others...), maxCounters) {
		kept[name] = increases[name]
	}
	return kept
}
