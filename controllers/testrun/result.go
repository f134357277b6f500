package testrun

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// resultOf judges a run. It bounds all that the runners said, since their image may be anyone's.
func resultOf(said accounts, direction plan.Direction, test v1alpha1.Test) v1alpha1.Result {
	var result v1alpha1.Result
	if failure, raisedBy := blame(direction, said); failure != nil {
		result = direction.Result(test.Name, "", v1alpha1.OutcomeFailed)
		result.Stage, result.Cause = cause.Stage(clip(string(failure.Stage), maxWordBytes)), cause.Cause(clip(string(failure.Cause), maxWordBytes))
		result.Message = clip(failure.Message, maxMessageBytes)
		if !failure.Secondhand {
			result.RaisedBy = raisedBy
		}
	} else {
		latency := said.client.Latency
		result = direction.Result(test.Name, "", v1alpha1.OutcomePassed)
		result.BitsPerSecond = said.client.BitsPerSecond
		result.LatencyNanoseconds = v1alpha1.Latency{P50: int64(latency.P50), P99: int64(latency.P99), Max: int64(latency.Max)}
	}
	note(&result.ClientPort, said.client.Port)
	if direction.Client.PortRef == direction.Server.PortRef {
		said.server.Port.Errors = nil // both ends have counted the same errors
	}
	note(&result.ServerPort, said.server.Port)
	diagnose.Judge(&result, test.Expect)
	return result
}

// blame joins the failures of a run's two ends, if any. When one end fails the other sees only that
// it has gone, so the stage and cause are those of the end that knows more, whose role is returned.
func blame(direction plan.Direction, said accounts) (*runnerapi.Failure, v1alpha1.Role) {
	client, server := at("client", direction.Client, said.client.Failure), at("server", direction.Server, said.server.Failure)
	switch {
	case client == nil:
		return server, v1alpha1.RoleServer
	case server == nil:
		return client, v1alpha1.RoleClient
	case client.Secondhand && !server.Secondhand:
		server.Message += "; " + client.Message
		return server, v1alpha1.RoleServer
	}
	client.Message += "; " + server.Message
	return client, v1alpha1.RoleClient
}

func at(role string, port plan.Port, failure *runnerapi.Failure) *runnerapi.Failure {
	if failure == nil {
		return nil
	}
	located := *failure
	located.Message = fmt.Sprintf("%s on %s: %s", role, port.Node, failure.Message)
	return &located
}

func note(facts *v1alpha1.PortFacts, report runnerapi.PortReport) {
	facts.State = clip(report.State, maxWordBytes)
	addErrors(facts, report.Errors)
}

// addErrors adds to the increases in facts, and keeps the largest few.
func addErrors(facts *v1alpha1.PortFacts, increases map[string]int64) {
	if len(increases) == 0 {
		return
	}
	sums := map[string]int64{}
	maps.Copy(sums, facts.Errors)
	for name, increase := range increases {
		sums[clip(name, maxCounterBytes)] += increase
	}
	largestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(sums[b], sums[a]), cmp.Compare(a, b)) }
	facts.Errors = map[string]int64{}
	for _, name := range firstOf(slices.SortedFunc(maps.Keys(sums), largestFirst), maxCounters) {
		facts.Errors[name] = sums[name]
	}
}
