package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

// listing turns spec.pairs into a plan's ports and pairs.
type listing struct {
	*Cluster

	plan  *Plan
	spec  *v1alpha1.DaplTestSpec
	index map[v1alpha1.PortRef]int
	// whole counts all of each node's ports in the pool.
	whole   map[string]int
	leftOut map[string]bool
	pairs   [][2]int
}

// listPairs adds the pairs that spec lists to p.
func (c *Cluster) listPairs(p *Plan, spec *v1alpha1.DaplTestSpec) (err error) {
	l := &listing{Cluster: c, plan: p, spec: spec, index: map[v1alpha1.PortRef]int{}, whole: map[string]int{}, leftOut: map[string]bool{}}
	for _, pair := range spec.Pairs {
		l.add(pair)
	}
	for _, port := range p.Ports {
		l.whole[port.Node]--
	}
	for i := range p.Ports {
		p.Ports[i].Partial = l.whole[p.Ports[i].Node] > 0
	}
	pairs := make([]plan.Pair, len(l.pairs))
	for i, ends := range l.pairs {
		pairs[i] = plan.Pair{A: p.Ports[ends[0]], B: p.Ports[ends[1]]}
	}
	p.Rounds, err = plan.Schedule(slices.Values(pairs), len(p.Tests))
	return err
}

func (l *listing) add(pair v1alpha1.Pair) {
	a, skippedA := l.resolve(pair.Client)
	b, skippedB := l.resolve(pair.Server)
	if len(a) == 0 || len(b) == 0 {
		// Either node's reason settles whether the test can pass, so the node that it leaves without a partner is only listed.
		for _, end := range []struct{ own, other v1alpha1.NotTested }{{skippedA, skippedB}, {skippedB, skippedA}} {
			if end.own.Reason != "" {
				l.leaveOut(end.own, true)
			} else {
				l.leaveOut(bounded.NotTested(end.own.Node, v1alpha1.NotTestedNoPartner, "its listed partner "+end.other.Node+" is left out"), false)
			}
		}
		return
	}
	pairs := plan.Match(a, b, l.plan.Cross)
	switch {
	case narrowed(pair.Client) && narrowed(pair.Server) && len(a) == 1 && len(b) == 1:
		pairs = []plan.Pair{{A: a[0], B: b[0]}}
	case len(pairs) == 0:
		message := fmt.Sprintf("no port of %s lines up with it under rails %s; name a device at both ends", pair.Server.Node, l.spec.Rails)
		l.leaveOut(bounded.NotTested(pair.Client.Node, v1alpha1.NotTestedNoPartner, message), true)
	case !narrowed(pair.Client) && !narrowed(pair.Server):
		// A port whose counterpart is missing is paired with itself, so that the results show the gap.
		for _, port := range slices.Concat(a, b) {
			if !slices.ContainsFunc(pairs, func(p plan.Pair) bool { return p.A == port || p.B == port }) {
				pairs = append(pairs, plan.Pair{A: port, B: port})
			}
		}
	}
	for _, pair := range pairs {
		l.pairs = append(l.pairs, [2]int{l.indexOf(pair.A), l.indexOf(pair.B)})
	}
}

func narrowed(end v1alpha1.PairEnd) bool { return end.Device != "" || end.Slot != "" }

// resolve returns end's ports. The NotTested always has its node, and has a reason if there are no ports.
func (l *listing) resolve(end v1alpha1.PairEnd) ([]plan.Port, v1alpha1.NotTested) {
	node, skipped := l.find(end.Node)
	if node == nil {
		return nil, skipped
	}
	ports, skipped := l.availablePorts(node, l.plan.Pool, l.spec)
	if skipped.Reason != "" {
		return nil, skipped
	}
	l.whole[end.Node] = len(ports)
	ports = slices.DeleteFunc(ports, func(port plan.Port) bool {
		if end.Slot != "" {
			return end.Slot != port.Slot
		}
		return cmp.Or(end.Device, port.Device) != port.Device || cmp.Or(end.Port, port.Port) != port.Port
	})
	if len(ports) == 0 {
		return nil, bounded.NotTested(end.Node, v1alpha1.NotTestedNotFound,
			fmt.Sprintf("pool %s has no such port of %s there; kubectl dapl ports %s lists them", l.plan.Pool, cmp.Or(end.Slot, end.Device), end.Node))
	}
	return ports, v1alpha1.NotTested{Node: end.Node}
}

// leaveOut lists each node once, for the most severe of its reasons.
func (l *listing) leaveOut(skipped v1alpha1.NotTested, askedFor bool) {
	if severe, listed := l.leftOut[skipped.Node]; severe || listed && !askedFor {
		return
	}
	l.leftOut[skipped.Node] = askedFor
	l.plan.Excluded = slices.DeleteFunc(l.plan.Excluded, func(a v1alpha1.NotTested) bool { return a.Node == skipped.Node })
	l.plan.leaveOut(skipped, askedFor)
}

func (l *listing) indexOf(port plan.Port) int {
	if _, known := l.index[port.PortRef]; !known {
		l.index[port.PortRef] = len(l.plan.Ports)
		l.plan.Ports = append(l.plan.Ports, port)
	}
	return l.index[port.PortRef]
}
