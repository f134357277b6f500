package admission

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
)

// Queue knows which nodes each unfinished test holds or wants. A waiting test depends on just one other,
// the last of those ahead of it, and costs nothing until that one changes. It is safe for concurrent use.
type Queue struct {
	Cache    client.Reader
	Settings planner.Settings
	// PluginTimeout is how long a new test waits for device plugins to report.
	PluginTimeout time.Duration
	// StoredNodes returns the nodes of a test's stored plan, or none if it has not started.
	StoredNodes func(context.Context, *v1alpha1.DaplTest) ([]string, error)
	// Wake asks for Admit to be called again for a test. It must not block.
	Wake func(types.NamespacedName)

	mu     sync.Mutex
	claims map[types.NamespacedName]*claim
}

// claim is an unfinished test's place in the queue.
type claim struct {
	test    types.NamespacedName
	uid     types.UID
	created time.Time
	// nodes is sorted. A test that has started holds them; any other wanted them when it was last planned.
	nodes    []string
	started  bool
	waitsFor types.NamespacedName
}

func newClaim(test *v1alpha1.DaplTest, nodes []string) *claim {
	return &claim{test: client.ObjectKeyFromObject(test), uid: test.UID, created: test.CreationTimestamp.Time, nodes: nodes}
}

func (c *claim) before(other *claim) bool {
	return cmp.Or(c.created.Compare(other.created), cmp.Compare(c.test.Namespace, other.test.Namespace), cmp.Compare(c.test.Name, other.test.Name)) < 0
}

// Hold notes that test has started, on these sorted nodes.
func (q *Queue) Hold(test *v1alpha1.DaplTest, nodes []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	held := newClaim(test, nodes)
	held.started = true
	q.put(held)
}

// Release frees the nodes of a test that the cache shows as finished or gone.
func (q *Queue) Release(test types.NamespacedName) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.claims[test] != nil {
		delete(q.claims, test)
		q.wakeBehind(test)
	}
}

func (q *Queue) put(c *claim) {
	if q.claims == nil {
		q.claims = map[types.NamespacedName]*claim{}
	}
	old := q.claims[c.test]
	q.claims[c.test] = c
	if old != nil && (old.uid != c.uid || old.started != c.started || !slices.Equal(old.nodes, c.nodes)) {
		q.wakeBehind(c.test)
	}
}

func (q *Queue) wakeBehind(test types.NamespacedName) {
	for _, c := range q.claims {
		if c.waitsFor == test {
			q.Wake(c.test)
		}
	}
}

// learnOthers adds the tests that have not been reconciled yet. One may be older than own, or have been
// started by the last leader. The list is made under the lock, so that it brings back no test that was released.
func (q *Queue) learnOthers(ctx context.Context, own *claim, cluster *planner.Cluster) error {
	var tests v1alpha1.DaplTestList
	if err := q.Cache.List(ctx, &tests, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list tests: %w", err)
	}
	for i := range tests.Items {
		test := &tests.Items[i]
		key := client.ObjectKeyFromObject(test)
		if known := q.claims[key]; key == own.test || known != nil && known.uid == test.UID || test.Status.Phase.Finished() || test.DeletionTimestamp != nil {
			continue
		}
		held, err := q.StoredNodes(ctx, test) // its cached phase may be stale, but this is not
		if err != nil {
			return err
		}
		other := newClaim(test, held)
		if other.started = len(held) > 0; !other.started {
			if p, err := cluster.Plan(&test.Spec); err == nil { // its own turn will report an error
				other.nodes = p.Nodes()
			}
		}
		q.put(other)
	}
	return nil
}

// ahead returns the newest test that keeps own from starting, if any, and a node that they share.
func (q *Queue) ahead(own *claim) (last *claim, node string) {
	for _, other := range q.claims {
		if other.test == own.test || !other.started && !other.before(own) || last != nil && other.before(last) {
			continue
		}
		if shared := firstShared(own.nodes, other.nodes); shared != "" {
			last, node = other, shared
		}
	}
	return last, node
}

func firstShared(a, b []string) string {
	if len(a) > len(b) {
		a, b = b, a
	}
	for _, node := range a {
		if _, shared := slices.BinarySearch(b, node); shared {
			return node
		}
	}
	return ""
}
