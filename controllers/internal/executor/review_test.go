package executor

import (
	"context"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
	"github.com/kubedapl/kubedapl/controllers/internal/runnerpod"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnertest"
)

func TestReview(t *testing.T) {
	address := newFixture(t).runners["a"].Address
	runners := func(b types.UID) map[string]runnerpod.Runner {
		return map[string]runnerpod.Runner{"a": {Address: address, Pod: "a"}, "b": {Address: address, Pod: b}}
	}
	failed := func(why cause.Cause) []v1alpha1.Result {
		return []v1alpha1.Result{{Outcome: v1alpha1.OutcomeFailed, Cause: why}}
	}
	withoutB := []v1alpha1.NotTested{{Node: "b"}}
	for name, c := range map[string]struct {
		outcome journal.Outcome
		b       types.UID
		// want is the review at once, after the notice, and after the next attempt has gone the same way.
		want [3]Review
	}{
		"a runner was replaced":              {journal.Outcome{Skipped: withoutB}, "new", [3]Review{RunAgain, RunAgain, RunAgain}},
		"a runner was evicted":               {journal.Outcome{Results: failed(cause.Canceled)}, "new", [3]Review{RunAgain, RunAgain, RunAgain}},
		"a runner does not answer":           {journal.Outcome{Skipped: withoutB}, "b", [3]Review{AwaitRunners, RunAgain, Complete}},
		"a failure, and then an idle runner": {journal.Outcome{Results: failed(cause.Timeout)}, "new", [3]Review{}},
		"a failure, and then a crash":        {journal.Outcome{Results: failed(cause.Timeout), Skipped: withoutB}, "new", [3]Review{}},
	} {
		ended := time.Now()
		round := &Round{pairs: []*pairRun{{pairOn("a", "b", 0), c.outcome, runners("b")}}}
		round.ended.Store(&ended)
		var got [3]Review
		for i := range got {
			got[i] = round.Review(runners(c.b), ended.Add(time.Duration(i)*time.Minute), time.Second)
		}
		if got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// The clock stands still, so only the failure can end the round.
func TestABurnInsFirstFailureEndsItsRound(t *testing.T) {
	f := newFixture(t)
	f.burnIn()
	f.work.StopAtTrouble = true
	f.Behave = func(_ context.Context, run runnertest.Run) runnertest.Outcome {
		if run.Client == "d" && run.Job.Args == lineRateArgs {
			return runnertest.Fail(cause.StageTransfer, cause.DataMismatch)
		}
		return runnertest.Pass()
	}
	outcomes := f.begin(pairOn("a", "b", 0), pairOn("c", "d", 0))()
	wantPass(t, outcomes[0])
	wantOutcome(t, outcomes[1], "c latency Passed", "c bandwidth Passed", "d latency Passed", "d bandwidth Failed DataMismatch Client")
}
