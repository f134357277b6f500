package testrun

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// busyPause is how long a burn-in leaves a busy port alone, which also lets its runner judge it afresh.
const busyPause = 10 * time.Second

// pairOutcome holds one result for each direction and test of a pair, whatever happened.
type pairOutcome struct {
	results []v1alpha1.Result
	// skippedNodes names the nodes whose runners were missing, lost or out of reach.
	skippedNodes []v1alpha1.NotTested
}

func (o pairOutcome) passed() bool {
	return len(o.skippedNodes) == 0 &&
		!slices.ContainsFunc(o.results, func(r v1alpha1.Result) bool { return r.Outcome != v1alpha1.OutcomePassed })
}

// runPair runs pair's tests. In a burn-in it goes on until the round's time is up or something goes wrong.
func (d *driver) runPair(ctx context.Context, pair plan.Pair) pairOutcome {
	outcome := d.runOnce(ctx, pair)
	all := make([]repeats, len(outcome.results))
	for {
		busy, wrong := false, false
		for i, result := range outcome.results {
			all[i].add(result)
			busy = busy || skippedAsBusy(result)
			wrong = wrong || result.Outcome != v1alpha1.OutcomePassed && !skippedAsBusy(result)
		}
		if busy && !wrong {
			select {
			case <-ctx.Done():
			case <-time.After(min(busyPause, time.Until(d.until))):
			}
		}
		if wrong || ctx.Err() != nil || !time.Now().Before(d.until) {
			break
		}
		outcome = d.runOnce(ctx, pair)
	}
	for i := range all {
		outcome.results[i] = all[i].result()
	}
	return outcome
}

// skippedAsBusy holds whether or not the test has an expect, which changes the cause.
func skippedAsBusy(r v1alpha1.Result) bool {
	return r.Outcome == v1alpha1.OutcomeNotRun && (r.ClientPort.Busy || r.ServerPort.Busy)
}

// runOnce runs each test once in each direction.
func (d *driver) runOnce(ctx context.Context, pair plan.Pair) pairOutcome {
	outcome, missing := pairOutcome{}, d.connect(ctx, pair)
	directions := pair.Directions()
	results := make([][]v1alpha1.Result, len(directions))
	for _, test := range d.tests() {
		if !pair.Wants(test.traffic) {
			continue
		}
		run := func(i int, missing map[string]missingRunner) {
			result := d.runTest(ctx, directions[i], test, results[i], missing)
			result.Retest = d.retest
			diagnose.Judge(&result, test.Expect)
			results[i] = append(results[i], result)
		}
		if len(directions) == 2 && test.bothWaysAtOnce {
			var back sync.WaitGroup
			missingBack := maps.Clone(missing)
			back.Go(func() { run(1, missingBack) })
			run(0, missing)
			back.Wait()
			maps.Copy(missing, missingBack)
			continue
		}
		for i := range directions {
			run(i, missing)
		}
	}
	outcome.results = slices.Concat(results...)
	for _, node := range slices.Compact([]string{pair.A.Node, pair.B.Node}) {
		if runner, ok := missing[node]; ok {
			outcome.skippedNodes = append(outcome.skippedNodes, runner.NotTested)
		}
	}
	return outcome
}

// missingRunner is why a node can take no further part in a pair.
type missingRunner struct {
	v1alpha1.NotTested

	cause cause.Cause
}

func (e *runnerError) missing() missingRunner {
	return missingRunner{skippedNode(e.node, v1alpha1.NotTestedRunnerUnavailable, e.Error()), e.cause()}
}

// connect calls both of pair's runners at once, so that their timeouts do not add up. It returns those that are missing, by node.
func (d *driver) connect(ctx context.Context, pair plan.Pair) map[string]missingRunner {
	nodes := slices.Compact([]string{pair.A.Node, pair.B.Node})
	errs := make([]*runnerError, len(nodes))
	var calls sync.WaitGroup
	for i, node := range nodes {
		if d.runners[node].ready() {
			calls.Go(func() { _, errs[i] = d.client(ctx, node, nil) })
		}
	}
	calls.Wait()
	missing := map[string]missingRunner{}
	for i, node := range nodes {
		if runner := d.runners[node]; !runner.ready() {
			missing[node] = missingRunner{runner.skipped, cause.RunnerUnavailable}
		} else if errs[i] != nil && ctx.Err() == nil {
			missing[node] = errs[i].missing()
		}
	}
	return missing
}

// runTest runs test unless there is no point, given the earlier results in the same direction.
// It adds a runner that it loses to missing.
func (d *driver) runTest(
	ctx context.Context, direction plan.Direction, test parsedTest, earlier []v1alpha1.Result, missing map[string]missingRunner,
) v1alpha1.Result {
	notRun := func(why cause.Cause, message string) v1alpha1.Result {
		result := direction.Result(test.Name, test.traffic, v1alpha1.OutcomeNotRun)
		result.Cause, result.Message = why, clip(message, maxMessageBytes)
		return result
	}
	if why, message := plan.Skip(test.traffic, earlier); why != "" {
		return notRun(why, message)
	}
	if len(missing) == 0 && ctx.Err() == nil {
		got, lost := d.call(ctx, direction, test)
		if lost == nil {
			return resultOf(got, direction, test)
		}
		if ctx.Err() == nil {
			missing[lost.node] = lost.missing()
		}
	}
	if len(missing) == 0 {
		return notRun(cause.DeadlineExceeded, "activeDeadlineSeconds had passed")
	}
	// With neither runner there, each direction names its client, and so the pair names both.
	role, node := v1alpha1.RoleClient, direction.Client.Node
	if _, ok := missing[node]; !ok {
		role, node = v1alpha1.RoleServer, direction.Server.Node
	}
	result := notRun(missing[node].cause, fmt.Sprintf("node %s: %s", node, missing[node].Message))
	result.RaisedBy = role
	return result
}
