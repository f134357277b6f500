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
	pool        string
	nodes       []string
	hostNetwork bool
	portOffset  uint16

	started     bool
	waitsFor    types.NamespacedName
	preemptedBy *types.NamespacedName
}

// newClaim takes a nil plan for a test that cannot be planned.
func (q *Queue) newClaim(test *v1alpha1.DaplTest, p *planner.Plan) *claim {
	c := &claim{
		test: client.ObjectKeyFromObject(test), uid: test.UID, created: test.CreationTimestamp.Time,
		// The webhook lets only an administrator set recordVerdicts.
		administrator: test.Namespace == q.Namespace || ptr.Deref(test.Spec.RecordVerdicts, false),
	}
	if p != nil {
		c.pool, c.nodes, c.hostNetwork, c.portOffset = p.Pool, p.Nodes(), p.HostNetwork, p.PortOffset
	}
	return c
}

func (c *claim) before(other *claim) bool {
	if c.administrator != other.administrator {
		return c.administrator
	}
	return cmp.Or(c.created.Compare(other.created), cmp.Compare(c.test.Namespace, other.test.Namespace), cmp.Compare(c.test.Name, other.test.Name)) < 0
}

// sharedNode returns the first node that both claim, or "".
func (c *claim) sharedNode(other *claim) string {
	few, many := c.nodes, other.nodes
	if len(few) > len(many) {
		few, many = many, few
	}
	for _, node := range few {
		if _, shared := slices.BinarySearch(many, node); shared {
			return node
		}
	}
	return ""
}
