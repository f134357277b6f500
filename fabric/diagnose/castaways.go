package diagnose

import "slices"

// pairCastaways has the ports and islands that cannot reach the mainland try each other. Those that
// succeed are cut off together, not broken one by one.
func (m *matchmaker) pairCastaways(g *graph) {
	// Two islands get a second meeting, in case the first met with a mishap.
	met := map[[2]*island]int{}
	meet := func(a, b *vertex, times int) {
		met[[2]*island{a.island, b.island}] += times
		met[[2]*island{b.island, a.island}] += times
	}
	for _, e := range g.edges {
		if !e.a.ashore() && !e.b.ashore() {
			meet(e.a, e.b, e.met)
		}
	}
	waiting := map[int32][]*vertex{}
	for _, v := range m.castaways(g) {
		rail := m.free[v.PortRef].Rail
		others := waiting[rail]
		nearest := others[:min(len(others), candidates)]
		match := func(times int) int {
			return slices.IndexFunc(nearest, func(other *vertex) bool {
				return other.island != v.island && met[[2]*island{v.island, other.island}] == times
			})
		}
		i := match(0)
		if i < 0 {
			i = match(1)
		}
		if i < 0 {
			waiting[rail] = append(others, v)
			continue
		}
		m.pair(v, others[i])
		meet(v, others[i], confirmations)
		waiting[rail] = withdraw(others, i)
	}
}

// castaways returns the free ports off the mainland that are due to meet each other, those on islands first.
func (m *matchmaker) castaways(g *graph) []*vertex {
	var together, alone []*vertex
	for i := range g.vertices {
		v := &g.vertices[i]
		port, free := m.free[v.PortRef]
		if !free || v.ashore() || len(v.edges) == 0 || v.fault != nil && v.fault.group != "" || v.state != "" {
			continue
		}
		mainland, others := v.retests()
		hasMainland := len(m.reference[port.Rail]) > 0
		switch {
		case v.friends > 0:
			if v.fault != nil {
				together = append(together, v)
			}
		case hasMainland && mainland > 0 && others < MaxRetests/2, !hasMainland && others < confirmations:
			alone = append(alone, v)
		}
	}
	return append(together, alone...)
}

// retests counts v's retests with ports on the mainland, and with others.
func (v *vertex) retests() (mainland, others int) {
	for _, e := range v.edges {
		if e.other(v).ashore() {
			mainland += e.retested.met
		} else {
			others += e.retested.met
		}
	}
	return mainland, others
}
