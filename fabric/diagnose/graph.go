package diagnose

import "github.com/kubedapl/kubedapl/api/v1alpha1"

// symptom is a way for a run to go wrong. Each is located by the same rules, in a graph of its own.
type symptom int

const (
	failure symptom = iota
	slowness
)

// shows counts r as one run, which is bad if it has the symptom, or as none if it has no bearing on it.
func (s symptom) shows(r run) tally {
	failed := r.Outcome == v1alpha1.OutcomeFailed
	switch {
	case r.Outcome == v1alpha1.OutcomeNotRun || r.setupTrouble():
		return tally{}
	case s == slowness && (failed || r.ClientPort.Busy || r.ServerPort.Busy):
		return tally{}
	case failed, s == slowness && (r.missed() || r.lagging):
		return tally{met: 1, bad: 1}
	}
	return tally{met: 1}
}

// tally counts meetings. A meeting is all that two ports ran together in one round, and it is bad if
// any of that was. Runs would be a poor unit, since one brief mishap can spoil several in a row.
type tally struct{ met, bad int }

func (t *tally) add(more tally) { t.met, t.bad = t.met+more.met, t.bad+more.bad }

func (t tally) good() int { return t.met - t.bad }

// graph joins the ports that have met.
type graph struct {
	symptom  symptom
	vertices []vertex
	edges    []*edge
	faults   []*fault
}

type vertex struct {
	*site

	edges []*edge
	// friends counts the other ports with which this one has had a good meeting.
	friends int
	// island holds the ports that good meetings join to this one.
	island *island
	// fault is the fault that lies in this port, or cuts it off.
	fault *fault
}

type edge struct {
	tally

	a, b     *vertex
	runs     []run
	retested tally
	// fault explains the edge, which then is no evidence for or against anything else.
	fault *fault
}

func newGraph(s *survey, symptom symptom) *graph {
	g := &graph{symptom: symptom, vertices: make([]vertex, len(s.sites))}
	for i, at := range s.sites {
		g.vertices[i].site = at
	}
	for _, runs := range s.pairs {
		i, j := runs[0].client.index, runs[0].server.index
		e := &edge{a: &g.vertices[min(i, j)], b: &g.vertices[max(i, j)], runs: runs}
		for _, round := range split(runs, func(r run) int32 { return r.Retest }) {
			meetings := symptom.meetings(round)
			if e.add(meetings); round[0].Retest > 0 {
				e.retested.add(meetings)
			}
		}
		if e.met == 0 {
			continue
		}
		g.edges = append(g.edges, e)
		e.a.edges = append(e.a.edges, e)
		if e.a == e.b {
			continue
		}
		e.b.edges = append(e.b.edges, e)
		if e.good() > 0 {
			e.a.friends++
			e.b.friends++
		}
	}
	return g
}

// meetings counts the meetings in one pair's sorted runs. A plan that is repeated for burn-in has as
// many as any one test was run in one direction.
func (s symptom) meetings(runs []run) tally {
	var most, same tally
	for i, r := range runs {
		if i > 0 && (r.client != runs[i-1].client || r.Test != runs[i-1].Test) {
			same = tally{}
		}
		same.add(s.shows(r))
		most = tally{max(most.met, same.met), max(most.bad, same.bad)}
	}
	return most
}

func (e *edge) other(v *vertex) *vertex {
	if e.a == v {
		return e.b
	}
	return e.a
}

// open reports whether the edge has trouble that nothing explains yet.
func (e *edge) open() bool { return e.bad > 0 && e.fault == nil }

// vouches reports whether v, one end of e, is known to work with some third port.
func (e *edge) vouches(v *vertex) bool {
	others := v.friends
	if e.good() > 0 {
		others--
	}
	return others > 0 && v.fault == nil && e.a != e.b
}

// fault is a part that is to blame, with the edges that it explains.
type fault struct {
	kind      v1alpha1.FindingKind
	ports     []*vertex
	edges     []*edge
	group     string
	confirmed bool
}

// blame records f, and gives it those of edges that nothing else explains.
func (g *graph) blame(f *fault, edges []*edge) {
	g.faults = append(g.faults, f)
	for _, v := range f.ports {
		v.fault = f
	}
	for _, e := range edges {
		if e.fault == nil {
			e.fault, f.edges = f, append(f.edges, e)
		}
	}
}
