package admission

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
)

// claim is an unfinished test's place in the queue.
type claim struct {
	test          types.NamespacedName
	uid           types.UID
	created       time.Time
	administrator bool

	// A test that has started holds pool on its sorted nodes. Any other wanted that when it was last planned.
	pool  string
	nodes []string
	// uplinks holds, sorted, the node and the PCIe uplink of each port.
	uplinks     []string
	hostNetwork bool
	portOffset  uint16

	started     bool
	waitsFor    types.NamespacedName
	preemptedBy *types.NamespacedName
}

// newClaim takes a nil plan for a test that claims nothing.
func (q *Queue) newClaim(test *v1alpha1.DaplTest, p *planner.Plan) *claim {
	c := &claim{
		test: client.ObjectKeyFromObject(test), uid: test.UID, created: test.CreationTimestamp.Time,
		// The webhook lets only an administrator set recordVerdicts.
		administrator: test.Namespace == q.Namespace || ptr.Deref(test.Spec.RecordVerdicts, false),
	}
	if p != nil {
		c.pool, c.nodes, c.hostNetwork, c.portOffset = p.Pool, p.Nodes(), p.HostNetwork, p.PortOffset
		for i := range p.Ports {
			if port := &p.Ports[i]; port.Uplink != "" {
				c.uplinks = append(c.uplinks, port.Node+", PCIe link "+port.Uplink)
			}
		}
		slices.Sort(c.uplinks)
	}
	return c
}

func (c *claim) before(other *claim) bool {
	if c.administrator != other.administrator {
		return c.administrator
	}
	return cmp.Or(c.created.Compare(other.created), cmp.Compare(c.test.Namespace, other.test.Namespace), cmp.Compare(c.test.Name, other.test.Name)) < 0
}

// conflict names a node on which the two cannot run at once, or returns "".
func (c *claim) conflict(other *claim) string {
	switch {
	case c.pool != other.pool: // each would take the other's load for a slow port
		return firstShared(c.uplinks, other.uplinks)
	case c.pool == v1alpha1.PoolSoft && !c.administrator && !other.administrator && c.test.Namespace != other.test.Namespace:
		return "" // anyone may create these, so they must not keep another tenant waiting
	}
	return firstShared(c.nodes, other.nodes)
}

// firstShared returns the first element that two sorted lists have in common, or "".
func firstShared(few, many []string) string {
	if len(few) > len(many) {
		few, many = many, few
	}
	for _, element := range few {
		if _, shared := slices.BinarySearch(many, element); shared {
			return element
		}
	}
	return ""
}
