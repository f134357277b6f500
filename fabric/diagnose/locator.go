package diagnose

import "slices"

// A locator finds the parts that stand out with one symptom.
type locator struct {
	*fabric

	symptom symptom
	// faulty is how often a faulty part has the symptom, and leastShare the least that it must be seen to.
	faulty     *mixture
	leastShare float64
	// records and grades are by the index of the trial.
	records []record
	grades  []grade
	// isolated marks, by index, the ports that have the symptom with nearly every partner, or that most of their rail cannot reach.
	isolated []bool
	// mostlyIsolated marks the rails on which most ports are.
	mostlyIsolated map[int32]bool
	// congested marks the rails on which the symptom is common while all ports send at once.
	congested map[int32]bool
	// soloRails marks those on which only solo trials can show that the symptom is a part's own.
	soloRails map[int32]bool
	// counted marks the trials that are in the samples of the background.
	counted     []bool
	samples     map[sampleKey]*sample
	likelihoods map[tally]*likelihood
	// evidence holds the latest weighing of each port that has the symptom and is not blamed.
	evidence map[*port]evidence
}

// sampleKey names the background of one kind of observation, on one rail or in the whole pool.
type sampleKey struct {
	rail              int32
	oneWay, largeOnly bool
}

const wholePool = unknownRail - 1

func (f *fabric) newLocator(s symptom) *locator {
	l := &locator{
		fabric: f, symptom: s, evidence: map[*port]evidence{},
		records: make([]record, len(f.trials)), grades: make([]grade, len(f.trials)),
	}
	switch {
	case s.steady():
		// Whatever shares a node or a switch makes a run slow now and then, so only steady slowness is a part's own.
		l.faulty, l.leastShare = faultPrior(0.7), 2.0/3
	case f.burnIn:
		l.faulty = faultPrior(0.004)
	default:
		l.faulty = faultPrior(0.15)
	}
	for i, t := range f.trials {
		l.records[i] = f.observe(s, t)
		l.grades[i] = l.records[i].grade(t)
	}
	l.findIsolated()
	return l
}

// blameParts blames the groups and the ports that stand out with s. It returns nil if nothing has s.
func (f *fabric) blameParts(s symptom) *locator {
	if !slices.ContainsFunc(f.trials, func(t *trial) bool { return t.fault == nil && s.shows(t) }) {
		return nil
	}
	l := f.newLocator(s)
	if s != failing {
		l.findCongestion()
	}
	l.learnBackground()
	l.blameGroups()
	l.blamePorts()
	l.regroup()
	return l
}

// open reports whether t bears on the symptom, and nothing explains it yet.
func (l *locator) open(t *trial) bool { return t.fault == nil && l.grades[t.index] != unobserved }

func (l *locator) findIsolated() {
	l.isolated = make([]bool, len(l.ports))
	alwaysBad := make([]bool, len(l.ports))
	for _, p := range l.ports {
		var trials tally
		var partner *port
		several := false
		for _, t := range p.trials {
			if !l.open(t) {
				continue
			}
			if trials.total++; l.grades[t.index] == mostlyBad {
				trials.bad++
				several, partner = several || partner != nil && partner != t.other(p), t.other(p)
			}
		}
		l.isolated[p.index], alwaysBad[p.index] = several && trials.atLeast(0.75), several && trials.atLeast(1)
	}
	// A port that works with one partner may simply have met several bad ones.
	for _, p := range l.ports {
		if l.isolated[p.index] && !alwaysBad[p.index] {
			l.isolated[p.index] = slices.ContainsFunc(p.trials, func(t *trial) bool {
				return l.open(t) && l.grades[t.index] == mostlyBad && !alwaysBad[t.other(p).index]
			})
		}
	}
	if l.symptom == failing {
		l.isolateUnreachable()
	}
}

// learnBackground samples the trials of the ports that mostly work. Where most of a rail's ports do
// not, their trouble is that rail's background.
func (l *locator) learnBackground() {
	l.mostlyIsolated = map[int32]bool{}
	for rail, ports := range l.rails {
		l.mostlyIsolated[rail] = 2*len(filter(ports, func(p *port) bool { return l.isolated[p.index] })) > len(ports)
	}
	apart := func(p *port) bool { return l.isolated[p.index] && !l.mostlyIsolated[p.rail] }
	l.counted, l.samples, l.likelihoods = make([]bool, len(l.trials)), map[sampleKey]*sample{}, map[tally]*likelihood{}
	// Most trials are alike, so they are weighed in by kind.
	type kind struct {
		record
		rails [2]int32
	}
	var kinds []kind
	trials := map[kind]float64{}
	for _, t := range l.trials {
		if l.open(t) && !apart(t.a) && !apart(t.b) {
			l.counted[t.index] = true
			k := kind{l.records[t.index], [2]int32{t.a.rail, t.b.rail}}
			if trials[k]++; trials[k] == 1 {
				kinds = append(kinds, k)
			}
		}
	}
	for _, k := range kinds {
		l.addWeighted(&k.record, k.rails, trials[k])
	}
}

// addWeighted adds trials between two rails to every sample that they belong to or, with a negative weight, takes them out.
func (l *locator) addWeighted(seen *record, rails [2]int32, weight float64) {
	for _, rail := range l.samplesOf(rails) {
		for _, v := range l.views() {
			if v.role != asServer { // which shares the sample of asClient
				l.addTo(l.sample(rail, v), seen, v, weight)
			}
		}
	}
}

// samplesOf lists the samples that a trial between two rails belongs to.
// A rail whose ports mostly fail is left out of the pool's sample, so that it hides no bad port on another.
func (l *locator) samplesOf(rails [2]int32) []int32 {
	samples := []int32{wholePool, rails[0], rails[1]}
	if len(l.rails) > 1 && (l.mostlyIsolated[rails[0]] || l.mostlyIsolated[rails[1]]) {
		samples = samples[1:]
	}
	return slices.Compact(samples)
}

func (l *locator) addTo(s *sample, seen *record, v view, weight float64) {
	directions := v.of(seen)
	if v.role == inBothRoles {
		directions = [2]tally{directions[0].plus(directions[1])}
	}
	for _, direction := range directions {
		if direction.total > 0 {
			s.add(l.likelihood(direction), weight)
		}
	}
}

func (l *locator) sample(rail int32, v view) *sample {
	key := sampleKey{rail, v.role != inBothRoles, v.largeOnly}
	if l.samples[key] == nil {
		l.samples[key] = &sample{}
	}
	return l.samples[key]
}

func (l *locator) likelihood(seen tally) *likelihood {
	if l.likelihoods[seen] == nil {
		l.likelihoods[seen] = likelihoodOf(seen)
	}
	return l.likelihoods[seen]
}

// healthy reports whether p is known to work with some port that is not inside the part in question.
func (l *locator) healthy(p *port, inside func(*port) bool) bool {
	return p.fault == nil && !l.isolated[p.index] && slices.ContainsFunc(p.trials, func(t *trial) bool {
		return (l.grades[t.index] == clean || l.grades[t.index] == sometimesBad) && !inside(t.other(p))
	})
}

// blame records a fault, and takes its trials out of the background.
func (l *locator) blame(f *fault) {
	f.symptom = l.symptom
	l.fabric.blame(f)
	f.confirmed = f.confirmed && l.lasted(f)
	for _, t := range f.trials {
		if l.counted[t.index] {
			l.counted[t.index] = false
			l.addWeighted(&l.records[t.index], [2]int32{t.a.rail, t.b.rail}, -1)
		}
	}
}
