package mesh

import (
	"cmp"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/internal/cause"
)

const (
	// lossRounds make one trial, which is then long enough for a loss of 1% to show in many.
	lossRounds = 3
	lossTrials = window / lossRounds

	// burstTrials is how many of them one burst of congestion may reach into.
	burstTrials = 3

	// These are the least shares of probes that a port, and a whole rail, must lose. A probe is two packets.
	portLoss, railLoss = 0.005, 0.0005
)

// A count is the probes of one trial.
type count struct{ probes, lost int }

func share(counts []count) float64 {
	var sum count
	for _, c := range counts {
		sum.probes, sum.lost = sum.probes+c.probes, sum.lost+c.lost
	}
	return float64(sum.lost) / float64(max(sum.probes, 1))
}

// losses sums up some pairs in each trial of the window, the latest first. It leaves out silent flows, which locateSilence deals with.
type losses [lossTrials]count

func (l *losses) add(p *pair, round int) {
	for back := range window {
		for _, s := range p.at(round - back) {
			if trial := &l[back/lossRounds]; !s.silent() {
				trial.probes, trial.lost = trial.probes+s.probes(), trial.lost+int(s.lost)
			}
		}
	}
}

// suspect reports whether loss has come again, and is worth retests.
func (l *losses) suspect() bool {
	return l[0].lost > 0 && share(l[1:]) > 0 && share(l[:]) >= portLoss/4
}

// steady reports whether every trial had loss, and this share is lost even without the worst ones.
func (l losses) steady(least float64) bool {
	slices.SortFunc(l[:], func(a, b count) int { return cmp.Compare(share([]count{a}), share([]count{b})) })
	return l[0].lost > 0 && share(l[:lossTrials-burstTrials]) >= least
}

// locateLoss looks for flows that get through, but lose probes.
func (in *pool) locateLoss() {
	suspects, lossyRails := in.lossyPorts(), in.lossyRails()
	if len(suspects) == 0 && len(lossyRails) == 0 {
		return
	}
	d := locate(in.lossTrials(suspects))
	for _, f := range d.Findings {
		f.Cause, f.Intermittent, f.Role = cause.PacketLoss, false, ""
		lasting := func(ref v1alpha1.PortRef) bool {
			seen := suspects[in.port(ref)]
			return seen != nil && seen.steady(portLoss)
		}
		switch {
		case blamesPorts(f):
			for _, ref := range f.Ports {
				if p := in.port(ref); f.Confirmed && lasting(ref) && !in.inPartition(p) {
					p.openFault(p.newFault(f, window))
				}
			}
		case diagnose.IsWide(f.Kind):
			if slices.ContainsFunc(f.Rails, func(rail int32) bool { return lossyRails[rail] }) {
				in.noteWideFault(f, false)
			}
		case slices.ContainsFunc(f.Ports, lasting) && (f.Kind != v1alpha1.FindingInconclusive || len(f.Nodes) == 2):
			in.noteWideFault(f, false)
		}
	}
	in.retest(d, lossRounds)
}

func (in *pool) lossyPorts() map[*port]*losses {
	var ports []*port
	all := map[*port]*losses{}
	for _, p := range in.ports {
		if p.faulty() || in.mesh.round-p.lastLoss >= lossRounds {
			continue
		}
		var seen losses
		for _, pair := range p.pairs {
			if pair.open() {
				seen.add(pair, in.mesh.round)
			}
		}
		if seen.suspect() {
			ports, all[p] = append(ports, p), new(seen)
		}
	}
	slices.SortStableFunc(ports, func(a, b *port) int { return cmp.Compare(share(all[b][:]), share(all[a][:])) })
	for _, p := range ports[min(len(ports), maxSuspects):] {
		delete(all, p)
	}
	return all
}

func (in *pool) lossyRails() map[int32]bool {
	// Most rails have had no loss of late, and need no sum.
	sums := map[int32]*losses{}
	for _, p := range in.ports {
		if in.mesh.round-p.lastLoss < lossRounds && sums[p.rail] == nil {
			sums[p.rail] = &losses{}
		}
	}
	for _, pair := range in.pairs {
		if sum := sums[pair.client.rail]; sum != nil && pair.open() && pair.retestUntil == 0 && !in.inPartition(pair.client) && !in.inPartition(pair.server) {
			sum.add(pair, in.mesh.round)
		}
	}
	lossy := map[int32]bool{}
	for rail, sum := range sums {
		if sum.steady(railLoss) {
			lossy[rail] = true
		}
	}
	return lossy
}

// lossTrials has the whole window of the suspects' pairs. Each other pair gives another part of it, so
// that loss which was everywhere, and has ended, is in the background too.
func (in *pool) lossTrials(suspects map[*port]*losses) []trial {
	background := in.backgroundDepth(lossTrials)
	trials := make([]trial, 0, len(in.pairs))
	for i, pair := range in.pairs {
		if !pair.open() {
			continue
		}
		depth := background
		if pair.retestUntil > 0 || suspects[pair.client] != nil || suspects[pair.server] != nil {
			depth = lossTrials
		}
		for n := range depth {
			trials = append(trials, pair.lossTrial(in.mesh.round-(i+n)%lossTrials*lossRounds))
		}
	}
	return trials
}

func (p *pair) lossTrial(lastRound int) trial {
	t := trial{pair: p}
	for back := range lossRounds {
		for size, s := range p.at(lastRound - back) {
			if s.answered > 0 && s.lost > 0 {
				t.outcomes[size] = v1alpha1.OutcomeFailed
			} else if s.answered > 0 {
				t.outcomes[size] = cmp.Or(t.outcomes[size], v1alpha1.OutcomePassed)
			}
		}
	}
	return t
}
