package diagnose

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// A symptom is a way for a run to go wrong. Each is located by the same rules.
type symptom struct {
	measure measure
	// share is the part of the usual rate that a run must fall below.
	share float64
}

type measure int

const (
	// failures looks at whether runs completed.
	failures measure = iota
	// typicalRate compares a run's rate with that of like runs.
	typicalRate
	// target does that too, and also holds the rate to the link and to the test's expect.
	target
	// dip is typicalRate for runs that should fill a link, when they are too slow for a node's load to be why.
	// Like failures, these count against a part even if most of its runs are good.
	dip
	// lowestRate compares the slowest of a burn-in's repeats.
	lowestRate
)

var (
	failing       = symptom{measure: failures}
	farBelowPeers = symptom{typicalRate, 0.7}
	shortOfTarget = symptom{target, 1}
	deepDip       = symptom{dip, 0.2}
)

// slowSymptoms lists the degrees of slowness, the worst first. A port that is much slower than the
// rest thus stands out even where all are slow.
func (f *fabric) slowSymptoms() []symptom {
	symptoms := []symptom{{typicalRate, 0.2}, {typicalRate, 0.45}, farBelowPeers, {typicalRate, 1}, shortOfTarget, deepDip, {dip, 0.45}}
	if f.burnIn {
		symptoms = append(symptoms, symptom{lowestRate, 0.45})
	}
	return symptoms
}

// steady reports whether a part must have the symptom in most of its runs to be blamed.
func (s symptom) steady() bool { return s.measure == typicalRate || s.measure == target }

// in reports whether r has the symptom.
func (s symptom) in(r *run) bool {
	switch {
	case s.measure == failures:
		return r.failed
	case !r.timed:
		return s.measure == target && r.Outcome == v1alpha1.OutcomeSlow
	case s.measure == dip:
		return r.heldToLink() && r.lags(r.rate(), s.share)
	case s.measure == lowestRate:
		return r.Repeats > 0 && r.BitsPerSecond > 0 && r.lags(float64(r.BitsPerSecond), s.share)
	}
	return r.lags(r.rate(), s.share) || s.measure == target && r.missedTarget()
}

// shows reports whether any run of t has the symptom.
func (s symptom) shows(t *trial) bool { return slices.ContainsFunc(t.runs, s.in) }

// A tally counts observations, and those of them that had a symptom.
type tally struct{ total, bad int }

func (t tally) plus(more tally) tally { return tally{t.total + more.total, t.bad + more.bad} }

// atLeast reports whether there is a bad observation, and they make up this share.
func (t tally) atLeast(share float64) bool {
	return t.bad > 0 && float64(t.bad) >= share*float64(t.total)
}

// A record holds what a trial showed of one symptom: from a to b and back, in all runs and in the large ones.
type record struct{ all, large [2]tally }

func (r *record) both() tally { return r.all[0].plus(r.all[1]) }

// maxRepeats is the most passes that count beside one run of a burn-in. They keep one failure in
// thousands from looking like a dead port, but must not hide a port that has one in every other round.
const maxRepeats = 9

// observe counts failures run by run. Slowness is counted once in each direction, as the tests that
// would not show it must not outvote the one that does.
func (f *fabric) observe(s symptom, t *trial) (seen record) {
	for _, r := range t.runs {
		direction := 0
		if r.client != t.a {
			direction = 1
		}
		all, bad := &seen.all[direction], s.in(r)
		switch {
		case s != failing && bad:
			*all = tally{1, 1}
		case s != failing:
			if r.timed && (r.traffic == v1alpha1.TrafficLineRate || !f.lineRate) {
				all.total = 1
			}
		case bad || r.completed():
			runs := tally{total: 1 + min(int(r.Repeats), maxRepeats)}
			if bad {
				runs.bad = 1
			}
			if *all = all.plus(runs); r.traffic != v1alpha1.TrafficSmall {
				seen.large[direction] = seen.large[direction].plus(runs)
			}
		}
	}
	return seen
}

// A grade is how a trial went.
type grade int

const (
	unobserved grade = iota
	clean
	// sometimesBad has the symptom in a few runs.
	sometimesBad
	// mostlyBad has it in half or more of the runs in one direction.
	mostlyBad
)

func (r *record) grade(t *trial) grade {
	switch both := r.both(); {
	case both.total == 0 || t.loopback():
		return unobserved
	case r.all[0].atLeast(0.5) || r.all[1].atLeast(0.5):
		return mostlyBad
	case both.bad > 0:
		return sometimesBad
	}
	return clean
}

func (f *fabric) grade(s symptom, t *trial) grade {
	seen := f.observe(s, t)
	return seen.grade(t)
}
