package testrun

import (
	"fmt"
	"maps"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
	"github.com/kubedapl/kubedapl/controllers/internal/runnerpod"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
)

// roundState is how far a test's current round has got.
type roundState int

const (
	// roundDue is a round that has yet to begin, or has pairs to run again.
	roundDue roundState = iota
	roundRunning
	// roundAwaitsRunners is a round that has ended, and waits for the runners that it lost.
	roundAwaitsRunners
)

// observation is the state of a test that has rounds to run or to store.
type observation struct {
	journal  *journal.Journal
	runners  map[string]runnerpod.Runner
	round    roundState
	storeErr error
}

// decision is what to do about an observation.
type decision struct {
	status v1alpha1.DaplTestStatus
	// begin says to run the round that is due, once the status is written.
	begin bool
	// recheck is when to look again if nothing happens, or zero.
	recheck time.Duration
}

// decide does no I/O.
func decide(test *v1alpha1.DaplTest, seen observation, now time.Time) decision {
	j := seen.journal
	expired := !now.Before(j.Plan().Deadline(&test.Spec))
	// Runners' troubles show at once, but count only when they have cost a result.
	skipped, starting := maps.Clone(j.Skipped()), false
	for node, runner := range seen.runners {
		if _, known := skipped[node]; !known && runner.Blocked {
			skipped[node] = runner.Skipped
		}
		starting = starting || !runner.Ready() && now.Before(runner.WaitUntil)
	}
	status := progress(test, j, j.Summary(), skipped)
	switch {
	case seen.storeErr != nil && expired:
		return decision{status: recordLost(status, "The deadline passed while waiting to "+seen.storeErr.Error(), now)}
	case seen.storeErr != nil:
		return decision{status: running(status, "Waiting to "+seen.storeErr.Error())}
	case seen.round == roundAwaitsRunners:
		return decision{status: running(status, "Waiting for lost runners to be replaced"), recheck: pollInterval}
	case seen.round == roundRunning:
		return decision{status: running(status, describeRound(j))}
	case starting && !expired:
		return decision{status: running(status, "Waiting for runners to start"), recheck: pollInterval}
	}
	// Past the deadline a round ends at once, with each of its results recorded as NotRun.
	status.Attempts++
	return decision{status: running(status, describeRound(j)), begin: true}
}

// describeRound says what running the next round means, without a full stop.
func describeRound(j *journal.Journal) string {
	round, _ := j.Next()
	switch p := j.Plan(); {
	case round.Retest > 0:
		return fmt.Sprintf("Retesting suspects, in extra round %d of at most %d", round.Retest, diagnose.MaxRetests)
	case p.Duration > 0:
		return fmt.Sprintf("Running round %d of a burn-in that lasts until %s", round.Number, p.Start.Add(p.Duration).UTC().Format(time.RFC3339))
	}
	return fmt.Sprintf("Running round %d of %d", round.Number, round.Of)
}
