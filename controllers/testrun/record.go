package testrun

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

// maxBurnInRounds bounds the reports of a small plan that is repeated for long.
const maxBurnInRounds = 1000

// part is the pairs of one round whose results share a report. Rounds and indexes count from 1.
type part struct {
	round, index int
	pairs        plan.Round
	// retest is the round's number among the retests, or zero.
	retest int32
	// until is when a burn-in's round is due to end.
	until time.Time
}

// record is a copy of what a test's reports hold, and the parts that follow from it.
type record struct {
	plan *testPlan
	// pass is one pass through the plan, by ports on nodes.
	pass  []plan.Round
	ports []plan.Port
	nodes []string
	// passRounds is the most rounds that passes may take. Retests come on top.
	passRounds int

	// rounds and planned count the rounds, and the results other than retests, that have been given parts.
	rounds, planned int
	retesting       bool
	// pending holds the parts that have no report, in order.
	pending []part

	// results holds done planned results, and then those of retests.
	results []v1alpha1.Result
	done    int
	counts  v1alpha1.Counts
	// skippedNodes says, by node, why its runner first missed a round.
	skippedNodes map[string]v1alpha1.NotTested
	// lastMissed and lastRan give each node's latest round without a runner, and with a run.
	lastMissed, lastRan map[string]int

	summary    diagnose.Summary
	summarized int
	// diagnosis is nil when results have been added since it was made.
	diagnosis *diagnose.Diagnosis
}

func newRecord(p *testPlan) (*record, error) {
	pass, err := p.rounds()
	if err != nil {
		return nil, err
	}
	rec := &record{
		plan: p, pass: pass, ports: portsOf(pass), passRounds: len(pass),
		skippedNodes: map[string]v1alpha1.NotTested{}, lastMissed: map[string]int{}, lastRan: map[string]int{},
	}
	rec.nodes = nodesOf(rec.ports)
	if results := slices.Concat(pass...).Runs() * len(p.Tests); p.Duration > 0 && results > 0 {
		rec.passRounds *= max(1, min(plan.MaxResults/results, maxBurnInRounds/len(pass)))
	}
	rec.addPass()
	return rec, nil
}

// addPass gives each round an equal share of the duration, so that the last that may be stored ends with it.
func (rec *record) addPass() {
	for _, round := range rec.pass {
		share := float64(rec.rounds+1) / float64(rec.passRounds)
		rec.addRound(round, part{until: rec.plan.Start.Add(time.Duration(share * float64(rec.plan.Duration)))})
		rec.planned += round.Runs() * len(rec.plan.Tests)
	}
	rec.results = slices.Grow(rec.results, rec.planned-len(rec.results))
}

// addRetest adds the round that the results call for, if any, among the nodes that still have runners.
func (rec *record) addRetest() {
	present := slices.DeleteFunc(slices.Clone(rec.ports), func(p plan.Port) bool { return rec.lastMissed[p.Node] >= rec.lastRan[p.Node] })
	if round, number := rec.diagnose().Retest(present); len(round) > 0 {
		rec.retesting = true
		rec.addRound(round, part{retest: number})
	}
}

func (rec *record) addRound(round plan.Round, next part) {
	rec.rounds++
	next.round = rec.rounds
	for next.pairs = range slices.Chunk(round, max(1, resultsPerPart/(2*len(rec.plan.Tests)))) {
		next.index++
		rec.pending = append(rec.pending, next)
	}
}

func (rec *record) mayRepeat() bool { return !rec.retesting && rec.rounds < rec.passRounds }

// extend adds what is due once no part is pending: another pass, a retest, or nothing.
func (rec *record) extend(now time.Time) {
	if rec.mayRepeat() && now.Before(rec.plan.Start.Add(rec.plan.Duration)) {
		rec.addPass()
	} else {
		rec.addRetest()
	}
}

// replay takes in the stored reports. Where extend went by the clock, it goes by what was stored next.
func (rec *record) replay(stored func(part) *v1alpha1.DaplTestReport) {
	for len(rec.pending) > 0 {
		for _, part := range slices.Clone(rec.pending) {
			if report := stored(part); report != nil {
				rec.add(part, report)
			}
		}
		switch next := stored(part{round: rec.rounds + 1, index: 1}); {
		case len(rec.pending) > 0 || next == nil || len(next.Results) == 0:
			return
		case next.Results[0].Retest > 0:
			rec.addRetest()
		case rec.mayRepeat():
			rec.addPass()
		}
	}
}

// add takes in the stored report of a pending part.
func (rec *record) add(done part, report *v1alpha1.DaplTestReport) {
	switch i := slices.IndexFunc(rec.pending, func(p part) bool { return p.round == done.round && p.index == done.index }); i {
	case 0: // as it nearly always is, so that taking in every part is not quadratic
		rec.pending = rec.pending[1:]
	default:
		rec.pending = slices.Delete(rec.pending, i, i+1)
	}
	rec.results, rec.diagnosis = append(rec.results, report.Results...), nil
	for _, result := range report.Results {
		if done.retest == 0 {
			rec.done++
			rec.counts.Add(result.Outcome)
		}
		if result.Outcome != v1alpha1.OutcomeNotRun {
			for _, node := range []string{result.Client.Node, result.Server.Node} {
				rec.lastRan[node] = max(rec.lastRan[node], done.round)
			}
		}
	}
	for _, skipped := range report.NotTested {
		rec.lastMissed[skipped.Node] = max(rec.lastMissed[skipped.Node], done.round)
		if _, known := rec.skippedNodes[skipped.Node]; !known {
			rec.skippedNodes[skipped.Node] = skipped
		}
	}
}

// nextRound returns the pending parts of the earliest round that has any.
func (rec *record) nextRound() []part {
	var parts []part
	for _, part := range rec.pending {
		if part.round != rec.pending[0].round {
			break
		}
		parts = append(parts, part)
	}
	return parts
}

// describe says what running a part means, without a full stop.
func (rec *record) describe(running part) string {
	switch {
	case running.retest > 0:
		return fmt.Sprintf("Retesting suspects, in extra round %d of at most %d", running.retest, diagnose.MaxRetests)
	case rec.plan.Duration > 0:
		return fmt.Sprintf("Running round %d of a burn-in that lasts until %s", running.round,
			rec.plan.Start.Add(rec.plan.Duration).UTC().Format(time.RFC3339))
	}
	return fmt.Sprintf("Running round %d of %d", running.round, rec.rounds)
}

// summarize condenses the planned results so far. Its counts are exact. The rest is worked out again
// only when the results have grown by an eighth, which keeps the cost of many rounds linear.
func (rec *record) summarize() *diagnose.Summary {
	if rec.done > rec.summarized+rec.summarized/8 {
		rec.summary, rec.summarized = diagnose.Summarize(rec.results[:rec.done]), rec.done
	}
	rec.summary.Counts = rec.counts
	return &rec.summary
}

func (rec *record) diagnose() *diagnose.Diagnosis {
	if rec.diagnosis == nil {
		rec.diagnosis = diagnose.Diagnose(rec.results)
	}
	return rec.diagnosis
}
