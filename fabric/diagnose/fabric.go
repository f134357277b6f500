package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/chunk"
)

// fabric indexes results. Its order is that of the ports' names, whatever the order of the results.
type fabric struct {
	ports []*port
	// nodes and rails hold the same ports. Those whose rail is not known are on unknownRail.
	nodes  [][]*port
	rails  map[int32][]*port
	runs   []*run
	trials []*trial
	// railTrials holds the trials with an end on each rail.
	railTrials map[int32][]*trial
	// host has the runs from host memory, if this fabric has those from GPU memory.
	host *fabric
	// retests is the number of the last extra round.
	retests int32
	// lineRate is set if some test should fill the link, and burnIn if runs were repeated.
	lineRate, burnIn bool

	// contended marks the rails whose uplinks may be what makes ports slow, and solo, by index, the
	// retests that had their rail to themselves.
	contended map[int32]bool
	solo      []bool
	// typical holds, for each rail, the share of the usual rate that its median port reaches at best.
	typical map[int32]float64
	// healthyLoss gives lossPerBit for the runs that passed.
	healthyLoss func() float64

	faults   []*fault
	suspects []suspect
}

// A trial is all that two ports ran together in one round. It is the unit of evidence, since one
// brief disturbance can affect several runs in a row.
type trial struct {
	index  int
	a, b   *port
	retest int32
	runs   []*run
	// fault explains the trial, which then is no evidence about anything else.
	fault *fault
}

func (t *trial) other(p *port) *port {
	if t.a == p {
		return t.b
	}
	return t.a
}

// loopback reports whether the trial stayed within a node, and so shows nothing of a cable.
func (t *trial) loopback() bool { return t.a.node == t.b.node }

// newFabric indexes the results to keep.
func newFabric(results []v1alpha1.Result, keep func(*v1alpha1.Result) bool) *fabric {
	f := &fabric{rails: map[int32][]*port{}, railTrials: map[int32][]*trial{}, runs: make([]*run, 0, len(results))}
	byRef, runs := map[v1alpha1.PortRef]*port{}, make([]run, len(results))
	lookUp := func(ref v1alpha1.PortRef) *port {
		if byRef[ref] == nil {
			byRef[ref] = &port{PortRef: ref, rail: unknownRail}
		}
		return byRef[ref]
	}
	for i := range results {
		if !keep(&results[i]) {
			continue
		}
		r := &runs[i]
		*r = run{Result: &results[i], client: lookUp(results[i].Client), server: lookUp(results[i].Server), traffic: TrafficOf(&results[i])}
		r.client.learn(r, &r.ClientPort)
		r.server.learn(r, &r.ServerPort)
		f.runs, f.retests = append(f.runs, r), max(f.retests, r.Retest)
		f.lineRate, f.burnIn = f.lineRate || r.traffic == v1alpha1.TrafficLineRate, f.burnIn || r.Repeats > 0
	}
	f.ports = slices.SortedFunc(maps.Values(byRef), func(a, b *port) int { return plan.ComparePorts(a.PortRef, b.PortRef) })
	for i, p := range f.ports {
		p.index, f.rails[p.rail] = i, append(f.rails[p.rail], p)
	}
	f.nodes = chunk.By(f.ports, func(p *port) string { return p.Node })
	for i, ports := range f.nodes {
		for _, p := range ports {
			p.node = i
		}
	}
	f.healthyLoss = sync.OnceValue(f.measureHealthyLoss)
	f.formTrials()
	f.classifyRuns()
	return f
}

func (f *fabric) formTrials() {
	slices.SortFunc(f.runs, compareRuns)
	for _, runs := range chunk.By(f.runs, func(r *run) [2]int64 { return [2]int64{r.pair(), int64(r.Retest)} }) {
		a, b := runs[0].client, runs[0].server
		if a.index > b.index {
			a, b = b, a
		}
		// A burn-in has the same pair in many rounds. The nth run of each test belongs to the nth trial.
		first := len(f.trials)
		for _, same := range chunk.By(runs, (*run).key) {
			for n, r := range same {
				if first+n == len(f.trials) {
					f.trials = append(f.trials, &trial{index: len(f.trials), a: a, b: b, retest: r.Retest})
				}
				f.trials[first+n].runs = append(f.trials[first+n].runs, r)
			}
		}
	}
	for _, t := range f.trials {
		if t.a.trials = append(t.a.trials, t); t.a != t.b {
			t.b.trials = append(t.b.trials, t)
		}
		if f.railTrials[t.a.rail] = append(f.railTrials[t.a.rail], t); t.a.rail != t.b.rail {
			f.railTrials[t.b.rail] = append(f.railTrials[t.b.rail], t)
		}
	}
}

// classifyRuns settles which runs are evidence. A job pauses now and then, so a port counts as busy
// throughout a trial in which it once was, and throughout the test if it mostly was.
func (f *fabric) classifyRuns() {
	busy := make([]tally, len(f.ports))
	for _, r := range f.runs {
		for _, e := range r.ends() {
			if busy[e.index].total++; e.facts.Busy {
				busy[e.index].bad++
			}
		}
	}
	for _, t := range f.trials {
		shared := busy[t.a.index].atLeast(0.5) || busy[t.b.index].atLeast(0.5) ||
			slices.ContainsFunc(t.runs, func(r *run) bool { return r.ClientPort.Busy || r.ServerPort.Busy })
		for _, r := range t.runs {
			r.shared = shared || r.Cause == cause.Busy
			r.failed, r.timed = r.Outcome == v1alpha1.OutcomeFailed && !r.stopped(), r.completed() && !shared && !r.throttled()
		}
	}
}

// compareRuns puts the failed and the slow runs of a test first, so that they fall into the same trials.
func compareRuns(a, b *run) int {
	if order := cmp.Compare(a.pair(), b.pair()); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Retest, b.Retest), cmp.Compare(a.client.index, b.client.index), cmp.Compare(a.Test, b.Test),
		cmp.Compare(a.BitsPerSecond, b.BitsPerSecond), cmp.Compare(a.Outcome, b.Outcome), cmp.Compare(a.Cause, b.Cause))
}

func (f *fabric) railNumbers() []int32 { return slices.Sorted(maps.Keys(f.rails)) }

// trialsOf returns each trial of ports once.
func trialsOf(ports []*port) []*trial {
	if len(ports) == 1 {
		return ports[0].trials
	}
	var trials []*trial
	seen := map[*trial]bool{}
	for _, p := range ports {
		for _, t := range p.trials {
			if !seen[t] {
				seen[t], trials = true, append(trials, t)
			}
		}
	}
	return trials
}

func portsOf(trials []*trial) []*port {
	ports := make([]*port, 0, 2*len(trials))
	for _, t := range trials {
		ports = append(ports, t.a, t.b)
	}
	return sortedPorts(ports)
}
