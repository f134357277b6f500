package diagnose

import (
	"cmp"
	"math"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/chunk"
)

// maxPasses bounds how often the ports are weighed again because a fault has left the background.
const maxPasses = 4

func (l *locator) weighPort(p *port) evidence {
	return l.weigh(part{
		kind: v1alpha1.FindingPortFault, rail: p.rail, trials: p.trials, inside: p.is,
		alternativesInPool: logOf(len(l.ports)), alternativesOnRail: logOf(len(l.rails[p.rail])),
	})
}

// blamePorts takes the likeliest first, since blaming a port removes its trials from its peers' evidence.
func (l *locator) blamePorts() {
	troubled := filter(l.ports, func(p *port) bool {
		return slices.ContainsFunc(p.trials, func(t *trial) bool { return l.open(t) && l.grades[t.index] != clean })
	})
	for range maxPasses {
		troubled = filter(troubled, func(p *port) bool { return p.fault == nil })
		for _, p := range troubled {
			l.evidence[p] = l.weighPort(p)
		}
		named := filter(troubled, func(p *port) bool { return l.blames(p, l.evidence[p]) })
		if len(named) == 0 {
			return
		}
		slices.SortStableFunc(named, func(a, b *port) int { return cmp.Compare(l.evidence[b].odds, l.evidence[a].odds) })
		for _, p := range named {
			if e := l.weighPort(p); l.blames(p, e) {
				l.blame(&fault{kind: v1alpha1.FindingPortFault, ports: []*port{p}, peers: e.peers, confirmed: e.confirms() || l.soloRails[p.rail], located: true})
				delete(l.evidence, p)
			}
		}
	}
}

// blames reports whether e is enough to blame p.
func (l *locator) blames(p *port, e evidence) bool {
	enough := e.names()
	if l.soloRails[p.rail] {
		enough = e.solo.bad >= soloTrials && e.solo.atLeast(0.5)
	}
	return enough && len(e.peers) > 1 && l.standsApart(p)
}

// standsApart reports whether a slow port is clearly slower than the rest of its rail. Where all are
// near a threshold, the same healthy ones fall just below it every time.
func (l *locator) standsApart(p *port) bool {
	if !l.symptom.steady() {
		return true
	}
	missedExpect := func(t *trial) bool {
		return slices.ContainsFunc(t.runs, func(r *run) bool { return r.Outcome == v1alpha1.OutcomeSlow })
	}
	trials := filter(p.trials, func(t *trial) bool {
		return l.open(t) && (l.symptom.shows(t) || l.healthy(t.other(p), p.is) && !p.limitedBy(t.other(p)))
	})
	slowAs := func(client bool) bool {
		shares := sharesOfUsual(trials, func(r *run) bool {
			return (r.client == p) == client && (r.traffic == v1alpha1.TrafficLineRate || l.symptom.in(r))
		})
		return len(shares) > 0 && median(shares) < lineRateTolerance*l.typical[p.rail]
	}
	return slowAs(true) || slowAs(false) || slices.ContainsFunc(trials, missedExpect)
}

// blamePaths finds the pairs of healthy ports that keep having the symptom with each other.
func (l *locator) blamePaths() {
	// Two ports that are each a little slow look like a path that is.
	if l.symptom.share > farBelowPeers.share {
		return
	}
	pairs := chunk.By(l.trials, func(t *trial) [2]*port { return [2]*port{t.a, t.b} })
	for _, trials := range pairs {
		a, b := trials[0].a, trials[0].b
		if l.soloRails[a.rail] || !slices.ContainsFunc(trials, func(t *trial) bool { return l.open(t) && l.grades[t.index] == mostlyBad }) ||
			!l.healthy(a, b.is) {
			continue
		}
		e := l.weigh(part{
			kind: v1alpha1.FindingPathFault, rail: a.rail, trials: trials, inside: a.is,
			alternativesInPool: logOf(len(pairs)), alternativesOnRail: logOf(1 + len(pairs)/len(l.rails)),
		})
		named := (e.names() || l.plainlyCut(e)) && !l.likelyFaulty(a) && !l.likelyFaulty(b)
		if named {
			l.blame(&fault{kind: v1alpha1.FindingPathFault, ports: []*port{a, b}, trials: trials, confirmed: e.confirms()})
		}
		if (!named || !e.confirms()) && e.seen.atLeast(0.5) && e.ratio > suspicious {
			l.suspects = append(l.suspects, suspect{port: a, peer: b, odds: e.ratio})
		}
	}
}

// plainlyCut reports a path on which every run went very badly, in a fabric that is otherwise well.
// That is enough to name it where there are no retests to wait for.
func (l *locator) plainlyCut(e evidence) bool {
	return l.retests == 0 && e.seen.bad > 1 && e.seen.atLeast(1) && e.background < 0.02
}

// likelyFaulty reports a port whose trouble is more than one bad path accounts for.
func (l *locator) likelyFaulty(p *port) bool {
	e := l.evidence[p]
	return len(e.peers) > 1 && e.ratio > math.Log(10_000)
}
