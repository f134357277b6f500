package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// fixture is a queue for nodes n0 to n3, of which the last has no RDMANode.
type fixture struct {
	*Queue

	t     *testing.T
	api   client.Client
	tests int
	// stored holds the plans of the tests that an earlier leader started.
	stored map[string]*planner.Plan
	woken  []string
}

func newFixture(t *testing.T) *fixture {
	api := fake.NewClientBuilder().WithScheme(testenv.Scheme())
	for i := range 4 {
		node := fakenode.ReadyNode(fmt.Sprint("n", i))
		if api.WithObjects(&node); i < 3 {
			api.WithObjects(&v1alpha1.RDMANode{
				ObjectMeta: metav1.ObjectMeta{Name: node.Name, CreationTimestamp: metav1.NewTime(start)},
				Status:     fakenode.Status(fakenode.Ports(v1alpha1.TransportIB, 1)),
			})
		}
	}
	f := &fixture{t: t, api: api.Build(), stored: map[string]*planner.Plan{}}
	f.Queue = &Queue{
		Cache: f.api, PluginTimeout: time.Minute, Namespace: "kubedapl", PreemptAfter: time.Minute,
		StoredPlan: func(_ context.Context, test *v1alpha1.DaplTest) (*planner.Plan, error) {
			return f.stored[test.Name], nil
		},
		Wake: func(test types.NamespacedName) { f.woken = append(f.woken, test.Name) },
	}
	return f
}

func softPlan(nodes ...string) *planner.Plan {
	p := &planner.Plan{Pool: v1alpha1.PoolSoft}
	for _, node := range nodes {
		p.Ports = append(p.Ports, plan.Port{PortRef: v1alpha1.PortRef{Node: node}})
	}
	return p
}

// add creates a test of just these nodes, a second after the last. It is an administrator's if its name says so.
func (f *fixture) add(name string, nodes ...string) *v1alpha1.DaplTest {
	f.tests++
	test := &v1alpha1.DaplTest{ObjectMeta: metav1.ObjectMeta{
		Namespace: "ns", Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(start.Add(time.Duration(f.tests) * time.Second)),
	}}
	test.Spec.Pool, test.Spec.RecordVerdicts = v1alpha1.PoolSoft, new(strings.HasPrefix(name, "admin"))
	for _, node := range nodes {
		test.Spec.Pairs = append(test.Spec.Pairs, v1alpha1.Pair{Client: v1alpha1.PairEnd{Node: nodes[0]}, Server: v1alpha1.PairEnd{Node: node}})
	}
	must(f.t, f.api.Create(f.t.Context(), test))
	return test
}

// wantAhead admits test, which must wait for the named one or, with no name, start.
func (f *fixture) wantAhead(test *v1alpha1.DaplTest, name string) {
	f.t.Helper()
	got, err := f.Admit(f.t.Context(), test, start.Add(time.Hour))
	must(f.t, err)
	if name == "" && got.Action != Start || name != "" && (got.Action != Wait || !strings.Contains(got.Why, "ns/"+name+",")) {
		f.t.Fatalf("%s should be behind %q: action %d, %s", test.Name, name, got.Action, got.Why)
	}
}

func (f *fixture) finish(test *v1alpha1.DaplTest, wantWoken ...string) {
	f.t.Helper()
	f.woken = nil
	must(f.t, f.api.Delete(f.t.Context(), test))
	if f.Release(client.ObjectKeyFromObject(test)); !slices.Equal(f.woken, wantWoken) {
		f.t.Fatalf("the end of %s woke %q, want %q", test.Name, f.woken, wantWoken)
	}
}

func TestTheEndOfATestWakesOnlyTheNext(t *testing.T) {
	f := newFixture(t)
	var tests []*v1alpha1.DaplTest
	for i, ahead := 0, ""; i < 20; i++ {
		test := f.add(fmt.Sprint("t", i), "n0", "n1")
		f.wantAhead(test, ahead)
		tests, ahead = append(tests, test), test.Name
	}
	f.wantAhead(f.add("bystander", "n2"), "")
	for i, next := range tests[1:] {
		f.finish(tests[i], next.Name)
		f.wantAhead(next, "")
	}
}

func TestAnOlderTestComesFirstWhicheverIsReconciledFirst(t *testing.T) {
	f := newFixture(t)
	older, newer := f.add("older", "n0", "n1"), f.add("newer", "n1", "n2")
	f.wantAhead(newer, "older")
	f.wantAhead(older, "")
}

func TestATestThatTheLastLeaderStartedHoldsItsNodes(t *testing.T) {
	f := newFixture(t)
	older, newer := f.add("older", "n0"), f.add("newer", "n2")
	f.stored["newer"] = softPlan("n0", "n2")
	f.wantAhead(older, "newer")
	if f.Hold(newer, softPlan("n2")); !slices.Equal(f.woken, []string{"older"}) {
		t.Fatalf("giving up a node woke %q", f.woken)
	}
	f.wantAhead(older, "")
}

func TestATestThatLeavesTheQueuePassesOnItsPlace(t *testing.T) {
	f := newFixture(t)
	first, second, third := f.add("first", "n0"), f.add("second", "n0"), f.add("third", "n0")
	f.wantAhead(first, "")
	f.wantAhead(third, "second")
	f.finish(second, "third")
	f.wantAhead(third, "first")
}

func TestATestWaitsForPluginsThatAreStarting(t *testing.T) {
	f := newFixture(t)
	for _, ages := range []struct {
		test, plugins time.Duration
		want          Action
	}{{0, 0, Wait}, {time.Hour, 0, Start}, {0, time.Hour, Start}} {
		now := start.Add(ages.plugins)
		test := &v1alpha1.DaplTest{ObjectMeta: metav1.ObjectMeta{Name: "test", CreationTimestamp: metav1.NewTime(now.Add(-ages.test))}}
		if got, err := f.Admit(t.Context(), test, now); err != nil || got.Action != ages.want || (got.Recheck > 0) != (ages.want == Wait) {
			t.Errorf("%+v: got action %d, %q, %v", ages, got.Action, got.Why, err)
		}
	}
}

func TestAnAdministratorsTestGoesFirst(t *testing.T) {
	f := newFixture(t)
	running, apart := f.add("running", "n0", "n1"), f.add("apart", "n2")
	f.wantAhead(running, "")
	f.wantAhead(apart, "")
	waiting, first, second := f.add("waiting", "n0"), f.add("admin-1", "n0"), f.add("admin-2", "n0")
	f.wantAhead(second, "admin-1")

	early, err := f.Admit(t.Context(), first, first.CreationTimestamp.Add(time.Second))
	if _, preempted := f.PreemptedBy(running); err != nil || preempted || early.Action != Wait || early.Recheck != f.PreemptAfter-time.Second {
		t.Fatalf("the running test should get time to end: %+v, %v", early, err)
	}
	f.wantAhead(first, "running")
	if by, _ := f.PreemptedBy(running); by.Name != first.Name {
		t.Errorf("it is preempted by %q", by)
	}
	if _, preempted := f.PreemptedBy(apart); preempted {
		t.Error("a test on other nodes is preempted")
	}
	f.finish(running, "admin-1")
	f.wantAhead(waiting, "admin-2")
	f.wantAhead(first, "")
	f.wantAhead(second, "admin-1")
	if _, preempted := f.PreemptedBy(first); preempted {
		t.Error("one administrator's test preempts another")
	}
}

func TestPoolsDoNotWaitForEachOtherOrShareAHostPort(t *testing.T) {
	f := newFixture(t)
	for offset, pool := range []string{"compute", "storage"} {
		p := softPlan("n0")
		p.Pool, p.HostNetwork, p.PortOffset = pool, true, uint16(2*offset)
		f.stored[f.add(pool, "n0").Name] = p
	}
	test := f.add("soft", "n0")
	test.Spec.Network = v1alpha1.NetworkHost
	if got, err := f.Admit(t.Context(), test, start.Add(time.Hour)); err != nil || got.Action != Start || got.Plan.PortOffset != 1 {
		t.Errorf("want a start at offset 1, got %+v, %v", got, err)
	}
}

func TestPoolsThatShareAPCIeLinkTakeTurns(t *testing.T) {
	q, test := &Queue{}, &v1alpha1.DaplTest{}
	on := func(pool, node, uplink string) *claim {
		return q.newClaim(test, &planner.Plan{Pool: pool, Ports: []plan.Port{{PortRef: v1alpha1.PortRef{Node: node}, Uplink: uplink}}})
	}
	for other, want := range map[*claim]string{
		on("roce", "n0", "0000:18:00"): "n0, PCIe link 0000:18:00",
		on("roce", "n0", "0000:5e:00"): "",
		on("roce", "n1", "0000:18:00"): "",
		on("soft", "n0", ""):           "",
		on("ib", "n0", "0000:5e:00"):   "n0",
	} {
		if got := on("ib", "n0", "0000:18:00").conflict(other); got != want {
			t.Errorf("with %+v: got %q, want %q", other, got, want)
		}
	}
}

func TestATenantNeitherBlocksAnotherNorRunsManyTests(t *testing.T) {
	f := newFixture(t)
	var running []*v1alpha1.DaplTest
	for i := range maxTenantTests {
		running = append(running, f.add(fmt.Sprint("t", i), "n0"))
		f.Hold(running[i], softPlan(fmt.Sprint("n", 10*i)))
	}
	next := f.add("next", "n1")
	f.wantAhead(next, "t0")
	f.wantAhead(f.add("admin", "n2"), "")
	foreign := running[0].DeepCopy()
	foreign.Namespace = "other"
	f.wantAhead(foreign, "")
	f.finish(running[0], "next")
	f.wantAhead(next, "")
}

func TestATestOfOneNodeBorrowsPartnersThatNoTestHolds(t *testing.T) {
	f := newFixture(t)
	f.wantAhead(f.add("burn-in", "n1"), "")
	repair := f.add("repair")
	repair.Spec.NodeNames, repair.Spec.Peers = []string{"n0"}, new(intstr.FromInt32(1))
	f.wantAhead(repair, "")
}
