package diagnose

import (
	"cmp"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// A Finding is one thing that is wrong, and the figures that show it.
type Finding struct {
	Kind v1alpha1.FindingKind
	// Cause is empty if the evidence shows none.
	Cause cause.Cause
	// Stopped is set if its runs never put the fabric to the test.
	Stopped bool
	// Slow tells runs that are slow from runs that fail. Intermittent is set if many are neither.
	Slow, Intermittent bool
	// Role is set if the trouble comes only when the port is the client, or only when it is the server.
	Role      v1alpha1.Role
	Confirmed bool

	// Ports are the ports that it is about, and Nodes their nodes, both in order.
	Ports []v1alpha1.PortRef
	Nodes []string
	// Of counts all ports of the node, rail or pool that it names, or those on the rail that a node lacks.
	Of        int
	Rails     []int32
	Group     string
	Transport v1alpha1.Transport
	// Paths counts the bad paths that a FabricFault stands for, if that is what it is.
	Paths int

	// Planned and Retests count the runs that it accounts for. No run is counted under two findings.
	Planned, Retests v1alpha1.Counts
	// Example is one of those that did not pass, if any.
	Example *v1alpha1.Result
	// Peers are the nodes of its partners that do well with others.
	Peers []string
	// Fast counts the nodes of a RailFault or FabricFault that reach their rate with some partners.
	Fast int
	// Counters are the error counters that rose in those runs, the largest first.
	Counters []Counter
	// State is that of a link which is not active.
	State string
	// Percent is the median share of the link's rate that its slow runs reached, or zero.
	Percent int
	// Limit is the rate of the link or, for cause PCIe, the slot. UsualLimit is what a degraded one should have.
	Limit, UsualLimit int64
}

func (f *Finding) count(result *v1alpha1.Result) {
	if result.Retest > 0 {
		f.Retests.Add(result.Outcome)
	} else {
		f.Planned.Add(result.Outcome)
	}
}

// A Counter is the increase of one port's error counter.
type Counter struct {
	Port     v1alpha1.PortRef
	Name     string
	Increase int64
}

func (f *fabric) finding(found *fault) *Finding {
	first := found.ports[0]
	out := &Finding{
		Kind: found.kind, Cause: found.cause, Stopped: found.stopped, Slow: !found.failing(), Intermittent: found.rare, Confirmed: found.confirmed,
		Nodes: nodeNames(found.ports), Of: f.scope(found), Rails: found.rails, Transport: first.transport, Paths: found.paths,
		Peers: nodeNames(found.peers), State: first.state, Limit: found.limit, UsualLimit: found.usualLimit,
	}
	for _, p := range found.ports {
		out.Ports = append(out.Ports, p.PortRef)
		if found.rails == nil && p.rail != unknownRail && !slices.Contains(out.Rails, p.rail) {
			out.Rails = append(out.Rails, p.rail)
		}
	}
	slices.Sort(out.Rails)
	if found.kind == v1alpha1.FindingPartition {
		out.Group = commonGroup(found.ports)
	}
	if out.Limit == 0 && first.capacity > 0 {
		out.Limit = first.link
	}
	out.Fast = len(out.Nodes) - len(nodeNames(filter(found.ports, func(p *port) bool { return !p.proof.fast() })))
	for _, r := range found.runs {
		out.count(r.Result)
	}
	bad := filter(found.runs, func(r *run) bool { return r.Outcome != v1alpha1.OutcomePassed })
	out.Example, out.Percent, out.Counters = example(found, bad), medianPercent(bad), risenCounters(found.ports, bad)
	if found.cause == "" && !out.Stopped && len(bad) > 0 {
		f.explain(found, bad, out)
	}
	return out
}

func (f *fabric) scope(found *fault) int {
	switch found.kind {
	case v1alpha1.FindingNodeFault:
		return len(f.nodes[found.ports[0].node])
	case v1alpha1.FindingRailFault:
		return len(f.rails[found.ports[0].rail])
	case v1alpha1.FindingPortMissing:
		return len(f.rails[found.rails[0]])
	}
	return len(f.ports)
}

// example prefers a planned run with the fault's own symptom, in the test that moves the most.
func example(found *fault, bad []*run) *v1alpha1.Result {
	if len(bad) == 0 {
		return nil
	}
	rank := func(r *run) int {
		rank := 0
		if r.Retest > 0 {
			rank++
		}
		if r.completed() == found.failing() {
			rank += 2
		}
		return rank
	}
	return slices.MinFunc(bad, func(a, b *run) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.usual, a.usual)) }).Result
}

func risenCounters(ports []*port, runs []*run) []Counter {
	wanted := setOf(ports)
	increases := map[Counter]int64{}
	for _, r := range runs {
		for _, e := range r.ends() {
			for name, increase := range e.facts.Errors {
				if wanted[e.port] && increase > 0 {
					increases[Counter{Port: e.PortRef, Name: name}] += increase
				}
			}
		}
	}
	var counters []Counter
	for counter, increase := range increases {
		counter.Increase = increase
		counters = append(counters, counter)
	}
	slices.SortFunc(counters, func(a, b Counter) int {
		return cmp.Or(cmp.Compare(b.Increase, a.Increase), cmp.Compare(a.Name, b.Name), plan.ComparePorts(a.Port, b.Port))
	})
	return counters
}

// IsWide reports whether a finding of this kind is about a whole rail or pool, and so singles out none of its ports.
func IsWide(kind v1alpha1.FindingKind) bool {
	return kind == v1alpha1.FindingRailFault || kind == v1alpha1.FindingFabricFault
}
