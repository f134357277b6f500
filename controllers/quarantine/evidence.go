package quarantine

import (
	"fmt"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
)

// Evidence is what one test has shown. Its ports are matched by slot, since their devices may have been renamed.
type Evidence struct {
	// Test is NAMESPACE/NAME.
	Test, Pool string
	// Faults are the findings whose ports are to be quarantined, the most severe first.
	Faults  []v1alpha1.Finding
	Cleared map[v1alpha1.PortRef]bool
}

// Result is what a test has done to the quarantine of ports.
type Result struct {
	Quarantined, Released []v1alpha1.PortRef
	// withheld counts the faulty ports that the limit leaves in use.
	withheld int
	// limit is how many of the pool's ports may be in quarantine.
	limit int
}

// Clauses puts r into words, for a test's summary.
func (r Result) Clauses() []string {
	var clauses []string
	add := func(ports int, outcome string) {
		if ports > 0 {
			clauses = append(clauses, display.Plural(ports, "port")+" "+outcome)
		}
	}
	add(len(r.Quarantined), "quarantined")
	add(r.withheld, fmt.Sprintf("left in use, as quarantine.maxPercent allows %d in the pool", r.limit))
	add(len(r.Released), "released")
	return clauses
}

// amend edits the nodes' quarantine lists. An entry that a person made is never touched. It leaves Released empty.
func (e Evidence) amend(nodes []v1alpha1.RDMANode, percent int) Result {
	cleared := map[string][]v1alpha1.PortRef{}
	for port := range e.Cleared {
		cleared[port.Node] = append(cleared[port.Node], port)
	}
	byName := map[string]*v1alpha1.RDMANode{}
	for i := range nodes {
		node := &nodes[i]
		byName[node.Name] = node
		for _, ref := range cleared[node.Name] {
			if port, found := e.find(node, ref); found {
				removeEntries(node, func(entry v1alpha1.QuarantinedPort) bool { return entry.Test != "" && entry.Names(port) })
			}
		}
	}

	limits := newLimits(nodes, percent)
	done := Result{limit: limits.most(e.Pool)}
	for _, fault := range e.Faults {
		node := byName[fault.Node]
		port, found := e.find(node, fault.Ref())
		if !found {
			continue
		}
		switch entry, already := node.Spec.QuarantineOf(port); {
		case already && entry.Test == e.Test: // by an earlier attempt at this verdict
			done.Quarantined = append(done.Quarantined, port.Ref(node.Name))
		case already && !entry.Monitor:
			continue
		case !limits.take(node, port):
			done.withheld++
		default:
			// The monitor's entry would end once small probes get through, which shows less than a test.
			removeEntries(node, func(entry v1alpha1.QuarantinedPort) bool { return entry.Names(port) })
			addEntry(node, port, v1alpha1.QuarantinedPort{Test: e.Test}, fault)
			done.Quarantined = append(done.Quarantined, port.Ref(node.Name))
		}
	}
	return done
}

// find returns the port of the pool that ref names on node, which may be nil.
func (e Evidence) find(node *v1alpha1.RDMANode, ref v1alpha1.PortRef) (v1alpha1.Port, bool) {
	if node != nil {
		for _, port := range node.Status.Ports {
			if port.Pool == e.Pool && port.Is(ref) {
				return port, true
			}
		}
	}
	return v1alpha1.Port{}, false
}
