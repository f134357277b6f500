package diagnose

import (
	"cmp"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// island is a set of ports that good meetings join. A port that has had none is an island by itself.
type island struct {
	ports []*vertex
	// mainland is the largest of the islands that meetings of any kind join to this one.
	mainland *island
}

func (g *graph) findIslands() {
	for _, ports := range g.components(func(e *edge) bool { return e.good() > 0 }) {
		own := &island{ports: ports}
		for _, v := range ports {
			v.island = own
		}
	}
	for _, ports := range g.components(func(*edge) bool { return true }) {
		largest := slices.MaxFunc(ports, func(a, b *vertex) int { return cmp.Compare(len(a.island.ports), len(b.island.ports)) })
		for _, v := range ports {
			v.island.mainland = largest.island
		}
	}
}

// components returns the sets of ports that the chosen edges join.
func (g *graph) components(joins func(*edge) bool) [][]*vertex {
	var all [][]*vertex
	seen := make([]bool, len(g.vertices))
	for i := range g.vertices {
		if seen[i] {
			continue
		}
		seen[i] = true
		ports := []*vertex{&g.vertices[i]}
		for next := 0; next < len(ports); next++ {
			for _, e := range ports[next].edges {
				if v := e.other(ports[next]); !seen[v.index] && joins(e) {
					seen[v.index], ports = true, append(ports, v)
				}
			}
		}
		all = append(all, ports)
	}
	return all
}

// ashore reports whether v is among the largest set of ports that are known to work together.
func (v *vertex) ashore() bool { return v.friends > 0 && v.island == v.island.mainland }

// blameGroups finds the topology groups that, on some rail, reach no port of another group. The
// smallest go first: of two groups that cannot reach each other, only that one is named.
func (g *graph) blameGroups() {
	var grouped []*vertex
	for i := range g.vertices {
		if v := &g.vertices[i]; v.group != "" && len(v.edges) > 0 {
			grouped = append(grouped, v)
		}
	}
	slices.SortStableFunc(grouped, func(a, b *vertex) int { return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.rail, b.rail)) })
	type place struct {
		group string
		rail  int32
	}
	groups := split(grouped, func(v *vertex) place { return place{v.group, v.rail} })
	slices.SortStableFunc(groups, func(a, b []*vertex) int { return cmp.Compare(len(a), len(b)) })
	for _, ports := range groups {
		group := ports[0].group
		g.blameCut(ports, group, func(v *vertex) bool { return v.group == group })
	}
}

// blameIslands finds the ports that work among themselves but not with the mainland.
func (g *graph) blameIslands() {
	for i := range g.vertices {
		if v := &g.vertices[i]; v.friends > 0 && !v.ashore() && v.island.ports[0] == v {
			g.blameCut(v.island.ports, "", func(other *vertex) bool { return other.island == v.island })
		}
	}
}

// blameCut blames the border around ports if nothing crosses it, and no one port accounts for that.
func (g *graph) blameCut(ports []*vertex, group string, inside func(*vertex) bool) {
	var edges []*edge
	var retested tally
	stopped := map[string]bool{}
	alive, tried := false, 0
	for _, v := range ports {
		crossed := false
		for _, e := range v.edges {
			other := e.other(v)
			if inside(other) {
				continue
			}
			if e.good() > 0 {
				return
			}
			crossed = true
			if e.fault == nil && other.ashore() {
				stopped[v.Node], alive = true, alive || v.friends > 0
				retested.add(e.retested)
			}
		}
		if crossed {
			tried++
		}
		edges = append(edges, v.edges...)
	}
	// Either the ports work, but not across the border, or every one of them has fallen silent.
	if len(stopped) < 2 || !alive && tried < len(ports) {
		return
	}
	ports = slices.DeleteFunc(slices.Clone(ports), func(v *vertex) bool { return v.fault != nil })
	g.blame(&fault{kind: v1alpha1.FindingPartition, ports: ports, group: group, confirmed: retested.bad >= confirmations}, edges)
}

// partitions gathers the cuts that, on different rails, have a group or a node in common.
func (g *graph) partitions() [][]*fault {
	var gathered [][]*fault
	byGroup, byNode := map[string]int{}, map[string]int{}
	cuts := slices.DeleteFunc(slices.Clone(g.faults), func(f *fault) bool { return f.kind != v1alpha1.FindingPartition })
	slices.SortStableFunc(cuts, func(a, b *fault) int { return cmp.Compare(len(b.ports), len(a.ports)) })
	for _, f := range cuts {
		index, keys := byGroup, []string{f.group}
		if f.group == "" {
			index, keys = byNode, nodeNames(sitesOf(f.ports))
		}
		at := len(gathered)
		for _, key := range keys {
			if earlier, ok := index[key]; ok {
				at = min(at, earlier)
			}
		}
		if at == len(gathered) {
			gathered = append(gathered, nil)
		}
		gathered[at] = append(gathered[at], f)
		for _, key := range keys {
			index[key] = at
		}
	}
	return gathered
}
