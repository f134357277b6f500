package diagnose

import (
	"cmp"
	"math"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

const (
	// falseAlarm is the accepted chance that stray trouble gets any one part of a fabric blamed.
	falseAlarm = 1e-4
	// confirmations is how many retests must go badly to confirm a fault.
	confirmations = 2
)

// locate explains the graph's trouble, by the surest and widest explanations first.
func (g *graph) locate() {
	g.findIslands()
	if g.symptom == failure {
		g.blameDownLinks()
	}
	g.blameGroups()
	g.blameIslands()
	g.blamePaths(steady)
	stray := g.strayRate()
	g.blamePorts(stray)
	g.blamePaths(func(e *edge) bool { return g.persistent(e, stray) })
}

// blameDownLinks takes a port's word that its link is down, which needs no partner to vouch for it.
func (g *graph) blameDownLinks() {
	down := make([]int, len(g.vertices))
	for _, e := range g.edges {
		for _, r := range e.runs {
			client, server := r.down()
			if client {
				down[r.client.index]++
			}
			if server {
				down[r.server.index]++
			}
		}
	}
	for i, times := range down {
		if v := &g.vertices[i]; times > 0 {
			var all tally
			for _, e := range v.edges {
				all.add(e.tally)
			}
			confirmed := all.good() == 0 || all.bad > confirmations
			g.blame(&fault{kind: v1alpha1.FindingPortFault, ports: []*vertex{v}, confirmed: confirmed}, v.edges)
		}
	}
}

// charge is the case against a port: its unexplained meetings with partners that work with others.
type charge struct {
	tally

	port     *vertex
	accusers int
	retested tally
	// worst is the partner with the most bad meetings.
	worst tally
}

func chargeAgainst(v *vertex) charge {
	c := charge{port: v}
	for _, e := range v.edges {
		if e.fault != nil || e.bad > 0 && !e.vouches(e.other(v)) {
			continue
		}
		c.add(e.tally)
		c.retested.add(e.retested)
		if e.bad > 0 {
			c.accusers++
		}
		if e.bad > c.worst.bad {
			c.worst = e.tally
		}
	}
	return c
}

// blamePorts tries the likeliest culprits first, since each conviction clears its partners.
func (g *graph) blamePorts(stray float64) {
	var charges []charge
	for i := range g.vertices {
		if c := chargeAgainst(&g.vertices[i]); c.accusers >= 2 && c.port.fault == nil {
			charges = append(charges, c)
		}
	}
	slices.SortStableFunc(charges, func(a, b charge) int { return cmp.Compare(a.chance(stray), b.chance(stray)) })
	for _, first := range charges {
		c := chargeAgainst(first.port)
		sure := c.chance(stray)*float64(len(g.vertices)) < falseAlarm
		if c.accusers >= 2 && (c.good() == 0 || sure && g.typical(c.tally)) {
			confirmed := sure && c.retested.bad >= confirmations
			g.blame(&fault{kind: v1alpha1.FindingPortFault, ports: []*vertex{c.port}, confirmed: confirmed}, c.port.edges)
		}
	}
}

// chance is how likely stray trouble is to make such a case. The worst partner counts only once,
// so that one bad path cannot convict its end.
func (c charge) chance(stray float64) float64 {
	if c.bad == 0 {
		return 1
	}
	return tally{c.met - c.worst.met + 1, c.bad - c.worst.bad + 1}.chance(stray)
}

// chance bounds the probability of t's bad meetings or more, if each is bad with probability p.
func (t tally) chance(p float64) float64 {
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	n, k := float64(t.met), float64(t.bad)
	if k <= n*p {
		return 1
	}
	first := math.Exp(logFactorial(t.met) - logFactorial(t.bad) - logFactorial(t.good()) + k*math.Log(p) + (n-k)*math.Log1p(-p))
	// The binomial's further terms shrink at least as fast as a geometric series of this ratio.
	return first / (1 - (n-k)/(k+1)*p/(1-p))
}

// strayRate estimates how often a meeting of sound ports is bad, from the ports that are mostly well.
// It starts from 2 in 300, so that a small fabric with a clean record does not make every mishap a fault.
func (g *graph) strayRate() float64 {
	ailing := make([]bool, len(g.vertices))
	for i := range g.vertices {
		c := chargeAgainst(&g.vertices[i])
		ailing[i] = c.accusers >= 2 && c.bad*3 > c.met
	}
	all := tally{met: 300, bad: 2}
	for _, e := range g.edges {
		if e.fault == nil && !ailing[e.a.index] && !ailing[e.b.index] && e.vouches(e.a) && e.vouches(e.b) {
			all.add(e.tally)
		}
	}
	return float64(all.bad) / float64(all.met)
}

// typical reports whether trouble is frequent enough to be a part's own. Any recurring failure is,
// but whatever shares a node or a switch makes a run slow now and then.
func (g *graph) typical(t tally) bool { return g.symptom == failure || t.bad*4 >= t.met*3 }

func (g *graph) blamePaths(guilty func(*edge) bool) {
	for _, e := range g.edges {
		if e.open() && e.vouches(e.a) && e.vouches(e.b) && guilty(e) {
			g.blame(&fault{kind: v1alpha1.FindingPathFault, confirmed: e.retested.bad >= confirmations}, []*edge{e})
		}
	}
}

// steady reports a path that is bad time after time, between ports that with any other partner are
// either always well or on another such path.
func steady(path *edge) bool {
	always := func(e *edge) bool { return e.good() == 0 && e.bad > confirmations }
	if !always(path) {
		return false
	}
	for _, v := range []*vertex{path.a, path.b} {
		var rest tally
		for _, e := range v.edges {
			if e.fault == nil && !always(e) {
				rest.add(e.tally)
			}
		}
		if rest.bad > 0 || rest.met <= confirmations {
			return false
		}
	}
	return true
}

// persistent reports a path whose trouble is more than a mishap, as far as is known.
func (g *graph) persistent(e *edge, stray float64) bool {
	if e.good() > 0 {
		return e.chance(stray)*float64(len(g.edges)) < falseAlarm && g.typical(e.tally)
	}
	runs := g.count([]*edge{e})
	if runs.bad == runs.met && g.symptom == failure {
		return true
	}
	return runs.bad > 1
}

// count counts runs rather than meetings.
func (g *graph) count(edges []*edge) tally {
	var runs tally
	for _, e := range edges {
		for _, r := range e.runs {
			runs.add(g.symptom.shows(r))
		}
	}
	return runs
}

// yieldTo lets a slow port explain its own odd failure, such as a run that it dragged past its timeout.
func (g *graph) yieldTo(slow *graph) {
	for _, e := range g.edges {
		for _, v := range []*vertex{e.a, e.b} {
			if f := slow.vertices[v.index].fault; f != nil && f.kind == v1alpha1.FindingPortFault && e.open() {
				e.fault = f
			}
		}
	}
}
