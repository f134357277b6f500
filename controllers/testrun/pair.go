package testrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// pairOutcome holds one result for each direction and test of a pair, whatever happened.
type pairOutcome struct {
	results  []v1alpha1.Result
	absences []v1alpha1.NotTested
}

func (o pairOutcome) passed() bool {
	return !slices.ContainsFunc(o.results, func(r v1alpha1.Result) bool { return r.Outcome != v1alpha1.OutcomePassed })
}

// runPair runs pair's tests. In a burn-in it goes on until the round's time is up or something goes
// wrong, and the last results stand for all.
func (d *driver) runPair(ctx context.Context, pair plan.Pair) pairOutcome {
	outcome := d.meet(ctx, pair)
	for outcome.passed() && time.Now().Before(d.until) {
		earlier := outcome.results
		outcome = d.meet(ctx, pair)
		for i := range earlier {
			result := &outcome.results[i]
			result.Repeats = earlier[i].Repeats + 1
			addErrors(&result.ClientPort, earlier[i].ClientPort.Errors)
			addErrors(&result.ServerPort, earlier[i].ServerPort.Errors)
		}
	}
	return outcome
}

// meet runs each test once in each direction.
func (d *driver) meet(ctx context.Context, pair plan.Pair) pairOutcome {
	var outcome pairOutcome
	for _, node := range slices.Compact([]string{pair.A.Node, pair.B.Node}) {
		if runner := d.runners[node]; !runner.ready() {
			outcome.absences = append(outcome.absences, runner.absence)
		}
	}
	for _, direction := range pair.Directions() {
		first := len(outcome.results)
		for _, test := range d.plan.Tests {
			result := d.runTest(ctx, direction, test, outcome.results[first:], &outcome)
			result.Retest = d.retest
			outcome.results = append(outcome.results, result)
		}
	}
	return outcome
}

// runTest runs test unless there is no point, given the earlier results in the same direction.
func (d *driver) runTest(
	ctx context.Context, direction plan.Direction, test v1alpha1.Test, earlier []v1alpha1.Result, outcome *pairOutcome,
) v1alpha1.Result {
	notRun := func(why cause.Cause, message string) v1alpha1.Result {
		result := direction.Result(test.Name, "", v1alpha1.OutcomeNotRun)
		result.Cause, result.Message = why, clip(message, maxMessageBytes)
		return result
	}
	if why, message := plan.Skip("", earlier); why != "" {
		return notRun(why, message)
	}
	if len(outcome.absences) == 0 {
		said, err := d.call(ctx, direction, test)
		if err == nil {
			return resultOf(said, direction, test)
		}
		lost, ok := errors.AsType[*runnerError](err)
		if !ok || ctx.Err() != nil {
			return notRun(cause.DeadlineExceeded, "activeDeadlineSeconds had passed")
		}
		outcome.absences = append(outcome.absences, absent(lost.node, v1alpha1.NotTestedRunnerUnavailable, lost.Error()))
	}
	absence := outcome.absences[0]
	result := notRun(cause.RunnerUnavailable, fmt.Sprintf("node %s: %s", absence.Node, absence.Message))
	// With neither runner there, each direction names its client, and so the pair names both.
	result.RaisedBy = v1alpha1.RoleServer
	if slices.ContainsFunc(outcome.absences, func(a v1alpha1.NotTested) bool { return a.Node == direction.Client.Node }) {
		result.RaisedBy = v1alpha1.RoleClient
	}
	return result
}
