package diagnose

import (
	"math"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/chunk"
)

// The odds that a part is faulty, against chance, are the ratio of two likelihoods divided by the
// number of parts that could have been blamed. If the model holds, chance reaches odds of n in at
// most one test of n, however many retests are made.
var (
	namingOdds     = math.Log(100)
	confirmingOdds = math.Log(10_000)
	// suspicious is the likelihood ratio from which a part is worth a retest.
	suspicious = math.Log(2)
	// badPathChance is assumed for any one pair, so that one bad path cannot get its ends blamed.
	badPathChance = math.Log(0.001)
)

const (
	// confirmations is how many retests must go badly to confirm a fault.
	confirmations = 2
	// slowRounds is how many rounds slowness must last to be confirmed. A node's own load can slow it for several.
	slowRounds = 7
)

// A view is the runs in which one kind of fault shows.
type view struct {
	role      role
	largeOnly bool
}

// of returns the view's runs in each direction of a trial.
func (v view) of(seen *record) [2]tally {
	if v.largeOnly {
		return seen.large
	}
	return seen.all
}

type role int

const (
	inBothRoles role = iota
	asClient
	asServer
)

var allViews = []view{
	{inBothRoles, false}, {asClient, false}, {asServer, false},
	{inBothRoles, true}, {asClient, true}, {asServer, true},
}

func (l *locator) views() []view {
	if l.symptom == failing {
		return allViews
	}
	return allViews[:3]
}

// A part is a port, a group of ports or a path.
type part struct {
	kind v1alpha1.FindingKind
	rail int32
	// trials are those that a fault of the part would affect, and inside tells its end of them.
	trials []*trial
	inside func(*port) bool
	// These are the logarithms of the numbers of such parts that could have been blamed.
	alternativesInPool, alternativesOnRail float64
}

// evidence is how strongly the trials of a part speak against it.
type evidence struct {
	// ratio and odds are logarithms: of the likelihood ratio, and of that for each part of the kind.
	ratio, odds float64
	// seen is the observations in the view that shows the most.
	seen tally
	// background is the rate at which healthy parts have the symptom.
	background float64
	// peers are the healthy partners with which the part had the symptom.
	peers []*port
	// retests counts its trials in extra rounds.
	retests tally
	// solo counts those of them that had the rail to themselves.
	solo tally
}

func (e evidence) names() bool { return e.odds >= namingOdds }

func (e evidence) confirms() bool { return e.odds >= confirmingOdds && e.retests.bad >= confirmations }

// lasted reports whether the symptom of a fault has gone on for long enough to be confirmed.
func (l *locator) lasted(found *fault) bool {
	if l.symptom == failing {
		return true
	}
	var slow []*run
	rounds := map[*port]int{}
	for _, t := range filter(found.trials, l.symptom.shows) {
		slow = append(slow, filter(t.runs, l.symptom.in)...)
		rounds[t.a]++
		rounds[t.b]++
	}
	// Load does not make a port lose packets.
	return slices.ContainsFunc(found.ports, func(p *port) bool { return rounds[p] >= slowRounds }) || l.losesPackets(slow)
}

func (p part) ends(t *trial) (own, peer *port) {
	if p.inside(t.a) {
		return t.a, t.b
	}
	return t.b, t.a
}

// admits reports whether t is evidence about the part. A bad trial counts only if the peer works with others.
func (l *locator) admits(p part, t *trial) bool {
	own, peer := p.ends(t)
	switch {
	case !l.open(t) || p.inside(peer) || l.isolated[peer.index]:
		return false
	case l.symptom.share > 0.5 && own.limitedBy(peer) && p.kind != v1alpha1.FindingPathFault:
		return false
	}
	return l.grades[t.index] == clean || l.healthy(peer, p.inside)
}

// weigh compares the part with the rest of the pool and with the rest of its rail. It must stand out from both.
func (l *locator) weigh(p part) evidence {
	e := evidence{ratio: math.Inf(-1), odds: math.Inf(-1)}
	trials := filter(p.trials, func(t *trial) bool { return l.admits(p, t) })
	for _, t := range trials {
		seen := tally{total: 1}
		if _, peer := p.ends(t); l.grades[t.index] != clean {
			seen.bad, e.peers = 1, append(e.peers, peer)
		}
		if t.retest > 0 {
			e.retests = e.retests.plus(seen)
		}
		if l.solo != nil && l.solo[t.index] {
			e.solo = e.solo.plus(seen)
		}
	}
	e.peers = sortedPorts(e.peers)
	// A port's slowness that retests do not bring back was the load's, or has passed. A group's uplinks may need the load.
	lasting := p.kind == v1alpha1.FindingPartition || e.retests.total < confirmations || e.retests.atLeast(l.leastShare)
	for _, v := range l.views() {
		var seen tally
		for _, t := range trials {
			seen = seen.plus(l.seenBy(p, t, v))
		}
		if !seen.atLeast(l.leastShare / 2) {
			continue
		}
		all, worst := l.observed(p, trials, v)
		ratio, background := l.ratio(p, wholePool, v, &all, &worst)
		odds := ratio - p.alternativesInPool
		if odds > 0 && len(l.rails) > 1 {
			onRail, _ := l.ratio(p, p.rail, v, &all, &worst)
			odds = min(odds, onRail-p.alternativesOnRail)
		}
		e.ratio = max(e.ratio, ratio)
		if odds > e.odds && lasting && seen.atLeast(l.leastShare) {
			e.odds, e.seen, e.background = odds, seen, background
		}
	}
	return e
}

// seenBy counts the runs of t in which the part has the view's role.
func (l *locator) seenBy(p part, t *trial, v view) tally {
	directions := v.of(&l.records[t.index])
	switch own, _ := p.ends(t); {
	case v.role == inBothRoles:
		return directions[0].plus(directions[1])
	case (v.role == asClient) == (own == t.a):
		return directions[0]
	}
	return directions[1]
}

// observed gives the likelihood of trials, and apart from that of those with the peer that had the most trouble.
func (l *locator) observed(p part, trials []*trial, v view) (all, worst likelihood) {
	most := 0
	// The trials of one pair are next to each other.
	for _, withPeer := range chunk.By(trials, func(t *trial) [2]*port { return [2]*port{t.a, t.b} }) {
		var pair likelihood
		bad := 0
		for _, t := range withPeer {
			seen := l.seenBy(p, t, v)
			pair.add(l.likelihood(seen), 1)
			bad += seen.bad
		}
		if all.add(&pair, 1); bad > most {
			worst, most = pair, bad
		}
	}
	return all, worst
}

// ratio says how much likelier the observations are if the part is faulty than if it is like the
// rest of a rail, as a logarithm. It also returns how often the rest has the symptom.
func (l *locator) ratio(p part, rail int32, v view, all, worst *likelihood) (ratio, backgroundRate float64) {
	rest := *l.sample(rail, v)
	for _, t := range p.trials {
		if l.counted[t.index] && slices.Contains(l.samplesOf([2]int32{t.a.rail, t.b.rail}), rail) {
			l.addTo(&rest, &l.records[t.index], v, -1)
		}
	}
	background := rest.background()
	backgroundRate = background.meanRate()
	faulty := l.faulty.above(backgroundRate)
	healthy := background.chance(all)
	if p.kind != v1alpha1.FindingPathFault {
		others := *all
		others.add(worst, -1)
		healthy = max(healthy, badPathChance+faulty.chance(worst)+background.chance(&others))
	}
	// Each view is one more way to find trouble by chance.
	return faulty.chance(all) - healthy - logOf(len(l.views()))/2, backgroundRate
}

func logOf(n int) float64 { return math.Log(float64(n)) }
