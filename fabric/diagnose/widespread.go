package diagnose

import (
	"cmp"
	"math"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// A pattern is trouble that is a fault of a rail or of the whole pool, once enough runs have it.
type pattern struct {
	symptom symptom
	// counts reports whether a run with the symptom counts.
	counts func(*run) bool
	// least is the share of observations that must have it, beyond doubt.
	least float64
}

var (
	widelyFailing = pattern{failing, func(*run) bool { return true }, 0.01}
	// Collisions between flows slow some runs in any fabric. One that met its test's expect is fast enough.
	widelySlow = []pattern{
		{farBelowPeers, func(r *run) bool { return r.belowLineRate() || !r.heldToLink() && r.ExpectedBitsPerSecond == 0 }, 0.12},
		{shortOfTarget, (*run).missedTarget, 0.3},
		{deepDip, (*run).belowLineRate, 0.01},
	}
)

// extent is how much of some trials has a pattern.
type extent struct {
	tally
	// trials are those that have it.
	trials []*trial
}

func (e extent) share() float64 { return float64(e.bad) / float64(max(e.total, 1)) }

// lowerBound is the share less two standard errors.
func (e extent) lowerBound() float64 {
	return e.share() * (1 - 2/math.Sqrt(float64(max(len(e.trials), 1))))
}

// wide reports whether the trouble is too much to be chance. Two nodes cannot show whose it is.
func (e extent) wide(p pattern) bool {
	return (e.lowerBound() >= p.least || e.atLeast(0.5) && len(e.trials) > 2) && len(nodeNames(portsOf(e.trials))) > 2
}

// extentOf measures the planned trials that nothing explains. Retests would mislead, as they seek trouble out.
func (f *fabric) extentOf(p pattern, trials []*trial) (e extent) {
	for _, t := range trials {
		counted := func(r *run) bool {
			return r.fault != nil && !r.fault.stopped && r.fault.failing() == (p.symptom == failing)
		}
		if t.fault != nil || t.retest > 0 || t.loopback() || slices.ContainsFunc(t.runs, counted) {
			continue
		}
		record := f.observe(p.symptom, t)
		seen := record.both()
		if e.total += seen.total; slices.ContainsFunc(t.runs, func(r *run) bool { return r.fault == nil && p.symptom.in(r) && p.counts(r) }) {
			e.bad, e.trials = e.bad+seen.bad, append(e.trials, t)
		}
	}
	return e
}

// blameWidespread gives one finding for each rail that is worse than the others, and one for trouble on all.
func (f *fabric) blameWidespread() {
	patterns := append([]pattern{widelyFailing}, widelySlow...)
	for _, p := range patterns {
		for _, rail := range f.worseRails(p) {
			f.spread(v1alpha1.FindingRailFault, []int32{rail}, p, f.railTrials[rail])
		}
	}
	for _, p := range patterns {
		if f.extentOf(p, f.trials).wide(p) {
			f.spread(v1alpha1.FindingFabricFault, nil, p, f.trials)
		}
	}
}

func (f *fabric) worseRails(p pattern) []int32 {
	var rails []int32
	var shares []float64
	extents := map[int32]extent{}
	for _, rail := range f.railNumbers() {
		if e := f.extentOf(p, f.railTrials[rail]); rail != unknownRail && e.total > 0 {
			extents[rail], rails, shares = e, append(rails, rail), append(shares, e.share())
		}
	}
	slices.Sort(shares)
	var all extent
	for _, e := range extents {
		all.tally = all.plus(e.tally)
	}
	return filter(rails, func(rail int32) bool {
		e, usual := extents[rail], shares[(len(shares)-1)/2]
		// In a small fabric the median rail may be clean by chance, so the others' total must agree.
		bad := float64(all.bad - e.bad)
		others := (bad + 2*math.Sqrt(bad) + 2) / float64(max(all.total-e.total, 1))
		return len(rails) > 1 && e.wide(p) && (e.lowerBound() > 2*max(usual, others) || e.atLeast(0.9) && usual < 0.3)
	})
}

// spread counts the unexplained runs of trials under one finding for their rails.
func (f *fabric) spread(kind v1alpha1.FindingKind, rails []int32, p pattern, trials []*trial) {
	var found *fault
	if i := slices.IndexFunc(f.faults, func(other *fault) bool {
		return other.kind == kind && other.trials == nil && other.cause == "" && slices.Equal(other.rails, rails)
	}); i >= 0 {
		found = f.faults[i]
	} else {
		found = &fault{kind: kind, symptom: p.symptom, rails: rails}
		f.faults = append(f.faults, found)
	}
	retests := 0
	for _, t := range filter(trials, func(t *trial) bool { return t.fault == nil }) {
		// The runs that are fine are counted too, for the finding to say how many are not.
		found.count(filter(t.runs, func(r *run) bool {
			return found.failing() == (p.symptom == failing) && !shortOfTarget.in(r) && !r.failed || p.covers(r)
		}))
		if slices.ContainsFunc(t.runs, p.covers) {
			found.ports = append(found.ports, t.a, t.b)
			retests += min(int(t.retest), 1)
		}
	}
	found.ports = sortedPorts(filter(found.ports, func(p *port) bool { return rails == nil || slices.Contains(rails, p.rail) }))
	found.confirmed = found.confirmed || retests >= confirmations
	// Among three ports, one bad port and one disturbed trial look the same. So the best trial is run again.
	bad := filter(trials, func(t *trial) bool { return t.fault == nil && slices.ContainsFunc(t.runs, p.covers) })
	if len(found.ports) == 3 && len(bad) > 0 && !found.confirmed {
		rate := func(t *trial) (sum float64) {
			for _, r := range filter(t.runs, (*run).completed) {
				sum += r.rate()
			}
			return sum
		}
		best := slices.MaxFunc(bad, func(a, b *trial) int { return cmp.Compare(rate(a), rate(b)) })
		f.suspects = slices.Insert(f.suspects, 0, suspect{port: best.a, peer: best.b})
	}
}

// covers reports whether r has trouble of the pattern's kind, to any degree.
func (p pattern) covers(r *run) bool {
	if p.symptom == failing {
		return r.failed
	}
	return shortOfTarget.in(r)
}
