package journal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

// ResultsPerReport keeps a report below 640 KiB, given package bounded and the longest names.
const ResultsPerReport = 92

// part is the pairs of one round whose results share a report. Rounds and indexes count from 1.
type part struct {
	round, index int
	pairs        plan.Round
	retest       int32
	until        time.Time
}

func (p part) suffix() string { return fmt.Sprintf("%d-%d", p.round, p.index) }

// Round is the pairs of one round that have no stored results.
type Round struct {
	// Number counts from 1. Of is the number of rounds that have been decided on.
	Number, Of int
	// Retest is the round's number among the retests, or zero.
	Retest int32
	// Until is when a burn-in's round is due to end.
	Until time.Time
	// StopAtTrouble ends it sooner, at a run that fails or is slow. The first such run decides
	// the verdict, and must not wait for hours in the memory of a leader that may be replaced.
	StopAtTrouble bool

	parts []part
}

// Pairs returns the round's pairs, which must not be changed.
func (r Round) Pairs() []*plan.Pair {
	var pairs []*plan.Pair
	for _, part := range r.parts {
		for i := range part.pairs {
			pairs = append(pairs, &part.pairs[i])
		}
	}
	return pairs
}

// Outcome holds one result for each direction and test of a pair, whatever happened.
type Outcome struct {
	Results []v1alpha1.Result
	// Skipped names the nodes whose runners were missing, lost or out of reach.
	Skipped []v1alpha1.NotTested
}

// Next returns the earliest round that lacks results, if there is one.
func (j *Journal) Next() (Round, bool) {
	if len(j.pending) == 0 {
		return Round{}, false
	}
	first, end := j.pending[0], 1
	for end < len(j.pending) && j.pending[end].round == first.round {
		end++
	}
	return Round{
		Number: first.round, Of: j.rounds, Retest: first.retest, Until: first.until,
		StopAtTrouble: !j.hasTrouble(), parts: slices.Clone(j.pending[:end]),
	}, true
}

// Record adds the outcomes of round's pairs, in their order.
func (j *Journal) Record(round Round, outcomes []Outcome) {
	for _, part := range round.parts {
		report := v1alpha1.DaplTestReport{Round: int32(part.round), Results: make([]v1alpha1.Result, 0, part.pairs.Runs()*len(j.plan.Tests))}
		for _, outcome := range outcomes[:len(part.pairs)] {
			report.Results = append(report.Results, outcome.Results...)
			report.NotTested = append(report.NotTested, outcome.Skipped...)
		}
		outcomes = outcomes[len(part.pairs):]
		slices.SortStableFunc(report.NotTested, func(a, b v1alpha1.NotTested) int { return strings.Compare(a.Node, b.Node) })
		report.NotTested = slices.CompactFunc(report.NotTested, func(a, b v1alpha1.NotTested) bool { return a.Node == b.Node })
		j.add(part.suffix(), report, func(stored *v1alpha1.DaplTestReport) error {
			j.takeResults(part, stored)
			return nil
		})
	}
}

// takeResults takes in the stored report of a pending part.
func (j *Journal) takeResults(done part, report *v1alpha1.DaplTestReport) {
	if i := slices.IndexFunc(j.pending, func(p part) bool { return p.round == done.round && p.index == done.index }); i == 0 {
		j.pending = j.pending[1:] // as it nearly always is, so that taking in every part is not quadratic
	} else {
		j.pending = slices.Delete(j.pending, i, i+1)
	}
	j.results, j.diagnosis = append(j.results, report.Results...), nil
	j.sources = append(j.sources, source{report.Name, len(report.Results)})
	for i := range report.Results {
		result := &report.Results[i]
		if done.retest == 0 {
			j.done++
			j.counts.Add(result.Outcome)
		}
		if result.Outcome != v1alpha1.OutcomeNotRun {
			for _, node := range []string{result.Client.Node, result.Server.Node} {
				j.lastRan[node] = max(j.lastRan[node], done.round)
			}
		}
	}
	for _, skipped := range report.NotTested {
		j.lastMissed[skipped.Node] = max(j.lastMissed[skipped.Node], done.round)
		if _, known := j.skipped[skipped.Node]; !known {
			j.skipped[skipped.Node] = skipped
		}
	}
}
