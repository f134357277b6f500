package diagnose

import "maps"

// When all ports send at once, oversubscribed or unevenly loaded uplinks make healthy ports slow, and
// may do so to the same ones every time. Where there are signs of that, a port is blamed for
// slowness only once it has been slow with the rail to itself.

// soloTrials is how many such trials it takes.
const soloTrials = 3

// contendedShare is the share of slow runs from which a rail shows such signs.
const contendedShare = 0.06

// load is how the planned trials of a rail went.
type load struct {
	// all counts every observation, and connected those between ports that are not isolated. It leaves
	// out the worst of those, as one port that is slow at times is no sign of contention.
	all, connected tally
	isolated       int
}

func (l *locator) loadOn(rail int32) (seen load) {
	var worst tally
	atPort := map[*port]tally{}
	for _, t := range l.railTrials[rail] {
		if !l.open(t) || t.retest > 0 {
			continue
		}
		both := l.records[t.index].both()
		if seen.all = seen.all.plus(both); !l.isolated[t.a.index] && !l.isolated[t.b.index] {
			seen.connected = seen.connected.plus(both)
			for _, p := range []*port{t.a, t.b} {
				if atPort[p] = atPort[p].plus(both); atPort[p].bad > worst.bad {
					worst = atPort[p]
				}
			}
		}
	}
	seen.connected = tally{seen.connected.total - worst.bad, seen.connected.bad - worst.bad}
	seen.isolated = len(filter(l.rails[rail], func(p *port) bool { return l.isolated[p.index] }))
	return seen
}

// contention marks the rails on which more has the symptom than a few ports account for.
func (f *fabric) contention(s symptom) map[int32]bool {
	contended, l := map[int32]bool{}, f.newLocator(s)
	for rail, ports := range f.rails {
		seen := l.loadOn(rail)
		// Slow ports leave most of the rest fast with each other, again and again. Contention does not.
		rest := len(ports) - seen.isolated
		restIsFast := !seen.connected.atLeast(contendedShare/2) && 2*rest > len(ports) && 2*seen.connected.total >= 3*rest
		contended[rail] = seen.connected.bad > 4 && seen.connected.atLeast(contendedShare) || seen.isolated > max(2, len(ports)/4) && !restIsFast
	}
	return contended
}

func (f *fabric) findContention() {
	f.contended, f.solo = f.contention(shortOfTarget), make([]bool, len(f.trials))
	type round struct{ rail, retest int32 }
	pairs := map[round]int{}
	for rail, trials := range f.railTrials {
		for _, t := range trials {
			pairs[round{rail, t.retest}]++
		}
	}
	for i, t := range f.trials {
		f.solo[i] = t.retest > 0 && pairs[round{t.a.rail, t.retest}] == 1 && pairs[round{t.b.rail, t.retest}] == 1
	}
}

// findCongestion marks the rails on which even ports that can be fast often have this degree of
// slowness with each other. A port there may meet only distant partners by chance, so none counts as isolated.
func (l *locator) findCongestion() {
	// Contention may account for a port's slowness only if it makes others at least nearly as slow.
	switch milder := l.symptom.share * 2; {
	case l.symptom.measure == lowestRate:
	case milder < 1:
		l.soloRails = l.contention(symptom{typicalRate, milder})
		maps.DeleteFunc(l.soloRails, func(rail int32, _ bool) bool { return !l.contended[rail] })
	default:
		l.soloRails = l.contended
	}
	l.congested = map[int32]bool{}
	for rail, ports := range l.rails {
		seen := l.loadOn(rail)
		l.congested[rail] = seen.connected.bad > 6 && seen.connected.atLeast(0.12) || seen.all.bad > 12 && seen.all.atLeast(0.8)
		for _, p := range ports {
			l.isolated[p.index] = l.isolated[p.index] && !l.congested[rail]
		}
	}
}
