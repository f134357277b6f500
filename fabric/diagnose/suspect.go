package diagnose

import (
	"cmp"
	"math"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// neighbours is how many trials with other troubled ports a port needs before its fault is confirmed as
// its own. If it works with one, they are cut off together.
const neighbours = 5

// A suspect is a port, or with a peer a path, that is neither confirmed faulty nor cleared.
type suspect struct {
	port, peer *port
	// odds is the logarithm of the odds that it is faulty.
	odds float64
	// alike holds the troubled ports that it has yet to try.
	alike []*port
	// solo is set if it needs the rail to itself.
	solo bool
	// wantsReference is set if more trials with good ports would help.
	wantsReference bool
}

// noteSuspects lists what retests should settle, the likeliest first, and withholds the confirmation
// of ports that may only be behind the same bad switch.
func (f *fabric) noteSuspects(locators []*locator) {
	odds := map[*port]float64{}
	for _, l := range locators {
		for _, p := range f.ports {
			e, weighed := l.evidence[p]
			if !weighed || p.fault != nil {
				continue
			}
			if l.soloRails[p.rail] {
				// It must have been slow every time, and either stand out or have been slow under a light load too.
				steady := e.solo.bad == e.solo.total && e.solo.total < 2*soloTrials && l.standsApart(p)
				if steady && (e.odds > 0 || e.retests.bad > 1 && e.retests.atLeast(1)) {
					f.suspects = append(f.suspects, suspect{port: p, odds: e.ratio + 10*float64(e.solo.bad), solo: true, wantsReference: true})
				}
				if p.proof.fast() && e.retests.bad < e.retests.total {
					continue
				}
			}
			if e.ratio > max(suspicious, odds[p]) {
				odds[p], p.suspected = e.ratio, true
			}
		}
	}
	likely := func(p *port) bool {
		return odds[p] > logOf(10*len(f.ports)) || f.contended[p.rail] && f.slowUnderLightLoad(p)
	}
	for _, rail := range f.railNumbers() {
		troubled := filter(f.rails[rail], func(p *port) bool { return p.fault != nil && p.fault.located || likely(p) })
		for i, p := range troubled {
			if p.fault == nil {
				continue
			}
			s := suspect{port: p, odds: math.Inf(1), wantsReference: !p.fault.confirmed}
			if p.fault.kind == v1alpha1.FindingPortFault {
				s.alike = untried(troubled, i)
			}
			p.fault.confirmed = p.fault.confirmed && len(s.alike) == 0
			if !p.fault.confirmed {
				f.suspects = append(f.suspects, s)
			}
		}
	}
	for _, p := range f.ports {
		if p.suspected {
			f.suspects = append(f.suspects, suspect{port: p, odds: odds[p] - logOf(len(f.ports)), wantsReference: true})
		} else if p.fault != nil && !p.fault.located && !p.fault.confirmed {
			f.suspects = append(f.suspects, suspect{port: p, odds: math.Inf(1), wantsReference: true})
		}
	}
	slices.SortStableFunc(f.suspects, func(a, b suspect) int { return cmp.Compare(b.odds, a.odds) })
}

// slowUnderLightLoad reports a port that has never been fast, not even in a retest.
func (f *fabric) slowUnderLightLoad(p *port) bool {
	return p.fault == nil && p.proof.timed && !p.proof.fast() && p.retestCount() > 0
}

// untried returns the ports that troubled[i] should still try, the nearest by name first, as racks
// are mostly numbered in order.
func untried(troubled []*port, i int) []*port {
	p, tried := troubled[i], 0
	var others, again []*port
	for distance := 1; distance < min(len(troubled), shortlist); distance++ {
		for _, j := range []int{i + distance, i - distance} {
			if j < 0 || j >= len(troubled) {
				continue
			}
			other := troubled[j]
			if other.group != p.group || other.fails() != p.fails() {
				continue
			}
			// One trial with it may have failed by chance.
			trials := p.trialsWith(other)
			if tried += trials; trials == 0 {
				others = append(others, other)
			} else if trials == 1 {
				again = append(again, other)
			}
		}
	}
	if tried >= neighbours {
		return nil
	}
	return append(others, again...)
}

// fails tells a troubled port whose runs fail from one whose runs are slow.
func (p *port) fails() bool {
	if p.fault != nil {
		return p.fault.failing()
	}
	return !p.proof.timed || p.proof.fast()
}
