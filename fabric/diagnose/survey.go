package diagnose

import (
	"cmp"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

const unknownRail = -1

// site is a port, with what the results say about it.
type site struct {
	v1alpha1.PortRef

	index    int
	rail     int32
	group    string
	linkRate int64
	// state is the link's state if a run found it down.
	state  string
	errors map[string]int64
}

// run is a result with its ports looked up.
type run struct {
	*v1alpha1.Result

	client, server *site
	// usual is the rate of comparable runs, or zero if there is nothing to compare.
	usual float64
	// lagging is set if the run is far below usual.
	lagging bool
}

// survey indexes results. Its order is that of the ports' names, whatever the order of the results.
type survey struct {
	sites []*site
	// pairs holds the runs of each pair of ports, by retest, direction and test.
	pairs [][]run
}

func newSurvey(results []v1alpha1.Result) *survey {
	s := &survey{}
	sites := map[v1alpha1.PortRef]*site{}
	lookUp := func(ref v1alpha1.PortRef, facts *v1alpha1.PortFacts) *site {
		at := sites[ref]
		if at == nil {
			at = &site{PortRef: ref, rail: unknownRail}
			sites[ref], s.sites = at, append(s.sites, at)
		}
		at.learn(facts)
		return at
	}
	runs := make([]run, len(results))
	for i := range results {
		r := &results[i]
		runs[i] = run{Result: r, client: lookUp(r.Client, &r.ClientPort), server: lookUp(r.Server, &r.ServerPort)}
	}
	slices.SortFunc(s.sites, func(a, b *site) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Device, b.Device), cmp.Compare(a.Port, b.Port))
	})
	for i, at := range s.sites {
		at.index = i
	}
	slices.SortFunc(runs, compareRuns)
	s.pairs = split(runs, run.pair)
	return s
}

func (at *site) learn(facts *v1alpha1.PortFacts) {
	if facts.Rail != nil {
		at.rail = max(at.rail, *facts.Rail)
	}
	if linkDown(facts) {
		at.state = max(at.state, facts.State)
	}
	at.group, at.linkRate = max(at.group, facts.Group), max(at.linkRate, facts.LinkBitsPerSecond)
	for counter, increase := range facts.Errors {
		if at.errors == nil {
			at.errors = map[string]int64{}
		}
		at.errors[counter] += increase
	}
}

func linkDown(facts *v1alpha1.PortFacts) bool {
	return facts.State == "DOWN" || facts.State == "INIT" || facts.State == "ARMED"
}

// without returns s less the pairs whose trouble g has explained.
func (s *survey) without(g *graph) *survey {
	rest := &survey{sites: s.sites}
	for _, runs := range s.pairs {
		a, b := &g.vertices[runs[0].client.index], &g.vertices[runs[0].server.index]
		if a.fault == nil && b.fault == nil {
			rest.pairs = append(rest.pairs, runs)
		}
	}
	return rest
}

// pair identifies the run's ports in either direction, the lower index in the upper half.
func (r run) pair() int64 {
	return int64(min(r.client.index, r.server.index))<<32 | int64(max(r.client.index, r.server.index))
}

func compareRuns(a, b run) int {
	if order := cmp.Compare(a.pair(), b.pair()); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Retest, b.Retest), cmp.Compare(a.client.index, b.client.index), cmp.Compare(a.Test, b.Test))
}

// down returns the end whose own link was down during a run that failed, if there is one.
func (r run) down() (client, server bool) {
	if r.Outcome != v1alpha1.OutcomeFailed {
		return false, false
	}
	said := r.Cause == cause.LinkDown
	return linkDown(&r.ClientPort) || said && r.RaisedBy == v1alpha1.RoleClient,
		linkDown(&r.ServerPort) || said && r.RaisedBy == v1alpha1.RoleServer
}

// split cuts items wherever their key changes.
func split[T any, K comparable](items []T, key func(T) K) [][]T {
	var parts [][]T
	for start, i := 0, 1; i <= len(items); i++ {
		if i == len(items) || key(items[i]) != key(items[start]) {
			parts, start = append(parts, items[start:i]), i
		}
	}
	return parts
}
