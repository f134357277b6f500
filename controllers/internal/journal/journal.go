// Package journal keeps the record of a DaplTest in DaplTestReports.
//
// Each decision about what to run (the plan, another pass, a retest) is stored before it is carried out, and
// each round's results before the next round begins. A report's name follows from its place in the record, so
// the API server accepts each once, whichever leader writes it. A new leader reads the record and goes on from its end.
package journal

import (
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

// These bound the reports of a plan that is repeated for long.
const (
	maxBurnInRounds  = 1000
	maxBurnInResults = 200_000
)

// Journal is a copy of what a test's reports hold. What is added to it counts once [Journal.Save] has stored it.
// It is not safe for concurrent use.
type Journal struct {
	store   Store
	test    *v1alpha1.DaplTest
	unsaved []write
	// decisions counts those that are stored.
	decisions int

	plan *planner.Plan
	// passRounds is the most rounds that passes may take. Retests come on top.
	passRounds int
	// rounds and planned count the rounds, and the results other than retests, that have been decided on.
	rounds, planned int
	retesting       bool
	// pending holds the parts that have no report, in order.
	pending []part

	// results holds done planned results, and then those of retests. sources says which report each is from.
	results []v1alpha1.Result
	sources []source
	done    int
	counts  v1alpha1.Counts
	// skipped says, by node, why its runner first missed a round.
	skipped map[string]v1alpha1.NotTested
	// lastMissed and lastRan give each node's latest round without a runner, and with a run.
	lastMissed, lastRan map[string]int

	summary    diagnose.Summary
	summarized int
	// slowSoFar counts the results that are stored as passed, and that summary's diagnosis found slow.
	slowSoFar int32
	// diagnosis is nil when results have been added since it was made.
	diagnosis *diagnose.Diagnosis
}

// source is a report, and the number of results that it gave.
type source struct {
	name    string
	results int
}

// Plan returns the plan in force.
func (j *Journal) Plan() *planner.Plan { return j.plan }

// Planned counts the results that have been decided on, other than those of retests.
func (j *Journal) Planned() int { return j.planned }

// Results counts the stored results of planned rounds, and of retests.
func (j *Journal) Results() (planned, retests int) { return j.done, len(j.results) - j.done }

// Skipped says, by node, why its runner first missed a round. The caller must not change it.
func (j *Journal) Skipped() map[string]v1alpha1.NotTested { return j.skipped }

// Present returns the ports of the nodes that had a runner in their last round.
func (j *Journal) Present() []plan.Port {
	return slices.DeleteFunc(slices.Clone(j.plan.Ports), func(p plan.Port) bool { return j.lastMissed[p.Node] >= j.lastRan[p.Node] })
}

// MayRepeat reports whether there is room for another pass through the plan. With trouble there is one more,
// since the last round may have stopped early.
func (j *Journal) MayRepeat() bool {
	return !j.retesting && (j.rounds < j.passRounds || j.rounds == j.passRounds && j.hasTrouble())
}

// hasTrouble reports whether a stored result of a planned round failed or was slow.
func (j *Journal) hasTrouble() bool { return j.counts.Failed+j.counts.Slow > 0 }

// Summary condenses the planned results so far, and counts each of them. The rest, such as which runs are slow, is
// worked out again only when the results have grown by an eighth, which keeps the cost of many rounds linear.
func (j *Journal) Summary() *diagnose.Summary {
	if j.done > j.summarized+j.summarized/8 {
		diagnosis := j.diagnosis
		if diagnosis == nil {
			diagnosis = diagnose.InPlace(j.results, j.planned) // not kept, as the next round needs the memory
		}
		j.summary, j.summarized, j.slowSoFar = diagnosis.Summary, j.done, diagnosis.Summary.Slow-j.counts.Slow
	}
	j.summary.Counts = j.counts
	j.summary.Passed -= j.slowSoFar
	j.summary.Slow += j.slowSoFar
	return &j.summary
}

// Diagnosis returns what the stored results say.
func (j *Journal) Diagnosis() *diagnose.Diagnosis {
	if j.diagnosis == nil {
		j.diagnosis = diagnose.InPlace(j.results, j.planned) // they are most of the operator's memory
	}
	return j.diagnosis
}

func (j *Journal) setPlan(p *planner.Plan) {
	j.plan, j.passRounds = p, len(p.Rounds)
	j.rounds, j.planned, j.pending = 0, 0, nil
	results := 0
	for _, round := range p.Rounds {
		results += round.Runs() * len(p.Tests)
	}
	if p.Duration > 0 && results > 0 {
		j.passRounds *= max(1, min(maxBurnInResults/results, maxBurnInRounds/len(p.Rounds)))
	}
	j.addPass()
}

// addPass gives each round an equal share of the duration, so that the last that may be stored ends with it.
func (j *Journal) addPass() {
	for _, pairs := range j.plan.Rounds {
		share := min(1, float64(j.rounds+1)/float64(j.passRounds))
		j.addRound(pairs, part{until: j.plan.Start.Add(time.Duration(share * float64(j.plan.Duration)))})
		j.planned += pairs.Runs() * len(j.plan.Tests)
	}
	j.results = slices.Grow(j.results, j.planned-len(j.results))
}

func (j *Journal) addRound(pairs plan.Round, next part) {
	j.rounds++
	next.round = j.rounds
	for next.pairs = range slices.Chunk(pairs, max(1, ResultsPerReport/(2*len(j.plan.Tests)))) {
		next.index++
		j.pending = append(j.pending, next)
	}
}
