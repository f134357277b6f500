package diagnose

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// A fault holds the evidence from which a finding is made.
type fault struct {
	kind    v1alpha1.FindingKind
	symptom symptom
	// cause is set here if a port's own facts or a run's error give it. Otherwise it follows from the runs.
	cause cause.Cause
	// ports are those that it is about, in order, and peers the healthy ones that showed it.
	ports, peers []*port
	// trials are those that it explains, and runs those that are counted under it.
	trials []*trial
	runs   []*run
	// stopped is set if its runs never put the fabric to the test.
	stopped bool
	// located is set if it was found by comparing trials.
	located   bool
	confirmed bool
	// limit is the rate of a degraded link, and usualLimit what it should be.
	limit, usualLimit int64
	// rails are the rails that it is about, if they are not simply those of its ports.
	rails []int32
	// paths counts the bad paths that it stands for, and rare marks trouble that is too rare to locate.
	paths int
	rare  bool
	// merged is set once another fault has taken its place.
	merged bool
	// finding is set once all faults have been located.
	finding *Finding
}

func (f *fault) failing() bool { return f.symptom == failing }

// blame records a fault of ports, which explains all of their trials, or of only the trials that it lists.
func (f *fabric) blame(found *fault) {
	trials := found.trials
	if trials == nil {
		trials = trialsOf(found.ports)
		for _, p := range found.ports {
			p.fault = found
		}
	}
	found.trials = filter(trials, func(t *trial) bool { return t.fault == nil })
	for _, t := range found.trials {
		t.fault = found
		found.count(t.runs)
	}
	f.faults = append(f.faults, found)
}

// count counts under f those of runs that took place and are not counted yet.
func (f *fault) count(runs []*run) {
	for _, r := range runs {
		if r.fault == nil && r.Outcome != v1alpha1.OutcomeNotRun {
			r.fault, f.runs = f, append(f.runs, r)
		}
	}
}

// merge replaces faults, which may have repeats, with one of a wider kind. It is confirmed if most of
// them were or, for a partition, if any was.
func (f *fabric) merge(kind v1alpha1.FindingKind, faults []*fault) *fault {
	first := faults[0]
	all := &fault{kind: kind, symptom: first.symptom, cause: first.cause, located: first.located, limit: first.limit, usualLimit: first.usualLimit}
	var confirmed tally
	for _, part := range faults {
		if part.merged {
			continue
		}
		part.merged = true
		all.ports, all.peers = append(all.ports, part.ports...), append(all.peers, part.peers...)
		all.trials, all.runs = append(all.trials, part.trials...), append(all.runs, part.runs...)
		if confirmed.total++; part.confirmed {
			confirmed.bad++
		}
	}
	all.ports, all.peers = sortedPorts(all.ports), sortedPorts(all.peers)
	all.confirmed = confirmed.atLeast(0.5) || kind == v1alpha1.FindingPartition && confirmed.bad > 0
	for _, p := range all.ports {
		if p.fault != nil && p.fault.merged {
			p.fault = all
		}
	}
	for _, t := range all.trials {
		t.fault = all
	}
	for _, r := range all.runs {
		r.fault = all
	}
	f.faults = append(f.faults, all)
	return all
}

// current returns the faults of a kind that no other has replaced.
func (f *fabric) current(kinds ...v1alpha1.FindingKind) []*fault {
	return filter(f.faults, func(found *fault) bool { return !found.merged && slices.Contains(kinds, found.kind) })
}
