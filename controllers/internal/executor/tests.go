package executor

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
)

const raceTries = 4

// A lane is one direction of a pair, and its results so far.
type lane struct {
	plan.Direction

	pair    *pairRun
	results []v1alpha1.Result
}

// runTests runs each test once in each direction of pairs, and replaces their outcomes.
func (g *group) runTests(ctx context.Context, pairs []*pairRun) {
	var lanes [2][]*lane // there and back
	for _, pair := range pairs {
		// Each lane fills one half of the pair's array, since results are most of the operator's memory.
		results := make([]v1alpha1.Result, 2*len(g.tests))
		pair.Results, pair.Skipped = results[:0], nil
		for i, direction := range pair.Directions() {
			lanes[i] = append(lanes[i], &lane{direction, pair, results[i*len(g.tests):][:0]})
		}
	}
	both := slices.Concat(lanes[0], lanes[1])
	for i := range g.tests {
		if test := &g.tests[i]; test.bothWaysAtOnce {
			g.runTest(ctx, test, both)
		} else {
			g.runTest(ctx, test, lanes[0])
			g.runTest(ctx, test, lanes[1])
		}
	}
	for _, lane := range both {
		lane.pair.Results = append(lane.pair.Results, lane.results...)
	}
}

// runTest runs test on all lanes at once, unless their earlier results leave no point. A run whose
// runner's connection is lost is tried once more, on a new one. So is one whose tool lost a race, up to raceTries.
func (g *group) runTest(ctx context.Context, test *parsedTest, lanes []*lane) {
	add := func(lane *lane, result v1alpha1.Result) {
		result.Retest = g.Retest
		diagnose.Judge(&result, test.Expect)
		lane.results = append(lane.results, result)
	}
	var due []*lane
	for _, lane := range lanes {
		if !lane.pair.Wants(test.traffic) {
			continue
		}
		if why, message := plan.Skip(test.traffic, lane.results); why != "" {
			add(lane, notRun(lane, test, why, message))
		} else {
			due = append(due, lane)
		}
	}
	for try, redial := 1, true; len(due) > 0; try++ {
		var runs []*run
		for _, lane := range due {
			if result, prevented := g.prevented(ctx, lane, test); prevented {
				add(lane, result)
			} else {
				runs = append(runs, g.newRun(lane, test))
			}
		}
		step(ctx, runs)
		due = nil
		for _, run := range runs {
			if run.lost() || run.raced() && try < raceTries {
				due = append(due, run.lane)
			} else {
				add(run.lane, resultOf(run.replies(), run.lane.Direction, test))
			}
		}
		lost := slices.ContainsFunc(runs, (*run).lost)
		g.reconnect(ctx, redial)
		redial = redial && !lost
	}
}

// prevented returns the result of a run that lacks a runner or the time, and notes the runners in its pair's outcome.
func (g *group) prevented(ctx context.Context, lane *lane, test *parsedTest) (v1alpha1.Result, bool) {
	client, server := g.peers[lane.Client.Node].missing, g.peers[lane.Server.Node].missing
	if client == nil && server == nil {
		if ctx.Err() == nil {
			return v1alpha1.Result{}, false
		}
		return notRun(lane, test, cause.DeadlineExceeded, "activeDeadlineSeconds had passed"), true
	}
	for _, missing := range []*missingRunner{client, server} {
		if missing != nil && !lane.pair.lacked(missing.Node) {
			lane.pair.Skipped = append(lane.pair.Skipped, missing.NotTested)
		}
	}
	// With neither runner there, each direction names its client, and so the pair names both.
	role, missing := v1alpha1.RoleClient, client
	if client == nil {
		role, missing = v1alpha1.RoleServer, server
	}
	result := notRun(lane, test, missing.cause, fmt.Sprintf("node %s: %s", missing.Node, missing.Message))
	result.RaisedBy = role
	return result, true
}

func notRun(lane *lane, test *parsedTest, why cause.Cause, message string) v1alpha1.Result {
	result := test.result(lane.Direction, v1alpha1.OutcomeNotRun)
	result.Cause, result.Message = why, bounded.Message(message)
	return result
}
