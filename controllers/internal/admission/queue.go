package admission

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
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
	// Namespace is the operator's, in which every test is an administrator's.
	Namespace string
	// PreemptAfter is how long an administrator's test waits for a tenant's to end by itself.
	PreemptAfter time.Duration
	// StoredPlan returns a test's stored plan, or nil if it has not started.
	StoredPlan func(context.Context, *v1alpha1.DaplTest) (*planner.Plan, error)
	// Wake asks for a test to be reconciled again. It must not block.
	Wake func(types.NamespacedName)

	mu     sync.Mutex
	claims map[types.NamespacedName]*claim
}

// Hold notes that test has started with plan p. Without a plan it holds nothing any more.
func (q *Queue) Hold(test *v1alpha1.DaplTest, p *planner.Plan) {
	held := q.newClaim(test, p)
	held.started = true
	q.mu.Lock()
	defer q.mu.Unlock()
	q.put(held)
}

// PreemptedBy names the administrator's test for which a running test must stop, if there is one.
func (q *Queue) PreemptedBy(test *v1alpha1.DaplTest) (types.NamespacedName, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if c := q.claims[client.ObjectKeyFromObject(test)]; c != nil && c.uid == test.UID && c.preemptedBy != nil {
		return *c.preemptedBy, true
	}
	return types.NamespacedName{}, false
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

// underTest returns, by pool, the nodes that tests other than own hold.
func (q *Queue) underTest(own *v1alpha1.DaplTest) map[string]sets.Set[string] {
	q.mu.Lock()
	defer q.mu.Unlock()
	held := map[string]sets.Set[string]{}
	for _, c := range q.claims {
		if c.started && c.uid != own.UID {
			if held[c.pool] == nil {
				held[c.pool] = sets.New[string]()
			}
			held[c.pool].Insert(c.nodes...)
		}
	}
	return held
}

func (q *Queue) put(c *claim) {
	if q.claims == nil {
		q.claims = map[types.NamespacedName]*claim{}
	}
	old := q.claims[c.test]
	q.claims[c.test] = c
	if old != nil && (old.uid != c.uid || old.started != c.started || old.pool != c.pool || !slices.Equal(old.nodes, c.nodes)) {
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
		p, err := q.StoredPlan(ctx, test) // its cached phase may be stale, but this is not
		if err != nil {
			return err
		}
		started := p != nil
		if !started {
			p, _ = cluster.Plan(&test.Spec) // its own turn will report an error
		}
		other := q.newClaim(test, p)
		other.started = started
		q.put(other)
	}
	return nil
}

// ahead returns the last of the tests that own must wait for, if any, and apart from those the running tests that it may preempt.
func (q *Queue) ahead(own *claim) (last *claim, preemptible []*claim) {
	for _, other := range q.claims {
		switch {
		case other.test == own.test || !other.started && !other.before(own):
		case own.administrator && !other.administrator:
			if own.conflict(other) != "" {
				preemptible = append(preemptible, other)
			}
		case (last == nil || last.before(other)) && own.conflict(other) != "":
			last = other
		}
	}
	return last, preemptible
}

// atLimit returns the oldest running test of a tenant's namespace, if that may start no more.
func (q *Queue) atLimit(own *claim) (oldest *claim) {
	running := 0
	for _, other := range q.claims {
		if other.started && !other.administrator && other.test.Namespace == own.test.Namespace && other.test != own.test {
			if running++; oldest == nil || other.before(oldest) {
				oldest = other
			}
		}
	}
	if own.administrator || running < maxTenantTests {
		return nil
	}
	return oldest
}

// freePortOffset keeps own's runners off the host ports of the other tests that run on its nodes.
func (q *Queue) freePortOffset(own *claim) uint16 {
	taken := map[uint16]bool{}
	for _, other := range q.claims {
		if own.hostNetwork && other.hostNetwork && other.started && other.test != own.test && firstShared(own.nodes, other.nodes) != "" {
			taken[other.portOffset] = true
		}
	}
	for offset := range uint16(planner.RunnerPorts) {
		if !taken[offset] {
			return offset
		}
	}
	return 0 // the scheduler makes the runners wait for the port
}
