package diagnose

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// noteInconclusive reports the trouble that is left: runs that failed or missed their expect, ports that
// never reached their rate, and runs that dipped far again and again. A run that merely lags is no trouble by itself.
func (f *fabric) noteInconclusive() {
	recurs := f.recurringDips()
	for _, s := range []symptom{failing, shortOfTarget} {
		found := &fault{kind: v1alpha1.FindingInconclusive, symptom: s, rare: true}
		for _, t := range f.trials {
			runs := filter(t.runs, func(r *run) bool {
				return r.fault == nil && s.in(r) && (r.Outcome != v1alpha1.OutcomePassed || r.belowLineRate() && (r.neverFaster() || recurs[t] && deepDip.in(r)))
			})
			if len(runs) > 0 {
				found.count(runs)
				found.ports = append(found.ports, t.a, t.b)
				found.rare = found.rare && f.workedOnce(s, t.a) && f.workedOnce(s, t.b)
			}
		}
		if found.ports = sortedPorts(found.ports); len(found.ports) > 0 {
			f.faults = append(f.faults, found)
		}
	}
}

// recurringDips marks the unexplained trials in which a run dipped far, unless they may be separate
// accidents: no two at one port, and at most one trial in 500.
func (f *fabric) recurringDips() map[*trial]bool {
	trials := filter(f.trials, func(t *trial) bool { return t.fault == nil && deepDip.shows(t) })
	atPort := map[*port]int{}
	for _, t := range trials {
		atPort[t.a]++
		atPort[t.b]++
	}
	recurs := map[*trial]bool{}
	for _, t := range trials {
		recurs[t] = atPort[t.a] > 1 || atPort[t.b] > 1 || len(trials) > max(1, len(f.trials)/500)
	}
	return recurs
}

// neverFaster reports whether an end of a slow run has no other run to show that it can do better.
func (r *run) neverFaster() bool {
	ends := r.ends()
	for i, e := range ends {
		if e.fault == nil && (!e.proof.atRate(e.role) || !e.proof.inFull && !e.limitedBy(ends[1-i].port)) {
			return true
		}
	}
	return false
}

func (f *fabric) workedOnce(s symptom, p *port) bool {
	return slices.ContainsFunc(p.trials, func(t *trial) bool { return f.grade(s, t) == clean })
}
