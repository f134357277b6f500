package scale

import (
	"context"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/bench/internal/measure"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner/runnertest"
)

const (
	queueNodes, queuedTests = 300, 200
	// idleTime includes one of the times at which the test that is next in line is planned again.
	idleTime = time.Minute
)

// queue measures what tests cost while they wait. Small tests take turns on one node, first by themselves
// and then with many tests of every node behind them. A bystander runs on two further nodes.
type queue struct {
	operator program

	cpu measure.Series
	// Each of these is with the many tests, and without.
	bystander, writes [2]measure.Series
}

func newQueue(operator program) *queue {
	both := [2]measure.Series{1: {Name: "none queued"}}
	return &queue{operator: operator, bystander: both, writes: both}
}

func (q *queue) experiment() experiment {
	return experiment{"queue", q.run, []*measure.Series{&q.cpu, &q.bystander[0], &q.writes[0]}}
}

func (q *queue) rows() []measure.Row {
	name := func(what string) string {
		return fmt.Sprintf("%d tests queued on %d nodes: %s", queuedTests, queueNodes, what)
	}
	return []measure.Row{
		{Name: name("operator's CPU"), Unit: "% of a core", Ours: &q.cpu, Target: measure.AtMost(2)},
		{Name: name("another test's time"), Unit: "s", Ours: &q.bystander[0], Peer: &q.bystander[1], Target: measure.AtMost(2)},
		{Name: name("API writes as one ends"), Unit: "writes", Ours: &q.writes[0], Peer: &q.writes[1], Target: measure.AtMost(1.1)},
	}
}

func (q *queue) run(b *testing.B) {
	c, nodes := startCluster(b, queueNodes)
	fakenode.AddNodes(b, c, "other", 2, fakenode.Ports(v1alpha1.TransportIB, portsPerNode))
	// A small test has one run, which says that it has begun and then waits to be let go.
	begun, letGo := make(chan struct{}, 1), make(chan struct{})
	kubelets := &fakenode.Kubelets{}
	kubelets.Behave = func(ctx context.Context, run runnertest.Run) runnertest.Outcome {
		if run.Client == nodes[0] {
			begun <- struct{}{}
			select {
			case <-letGo:
			case <-ctx.Done():
			}
		}
		return runnertest.Pass()
	}
	kubelets.Start(b, c.Config)
	operator := startOperator(b, c, q.operator)

	end := v1alpha1.PairEnd{Node: nodes[0], Device: "mlx5_0", Port: 1}
	addTests(b, c, "first", 2*plan.Runs+1, v1alpha1.DaplTestSpec{
		Pool: v1alpha1.PoolIB, Pairs: []v1alpha1.Pair{{Client: end, Server: end}}, Tests: []v1alpha1.Test{{Name: "read", Args: "-T P RR 4"}},
	})
	<-begun
	measureBoth := func(i int) {
		for range plan.Runs {
			record(&q.bystander[i], "seconds for a bystander", timeBystander(b, c).Seconds())
		}
		for range plan.Runs {
			before := settledWrites(b, c)
			letGo <- struct{}{}
			<-begun
			record(&q.writes[i], "API writes", float64(settledWrites(b, c)-before))
		}
	}
	measureBoth(1)
	addTests(b, c, "then", queuedTests, v1alpha1.DaplTestSpec{NodeSelector: withPrefix("node")})
	measureBoth(0)
	for range plan.Runs {
		before := cpuTime(b, operator.Process)
		time.Sleep(idleTime)
		record(&q.cpu, "% of a core", 100*(cpuTime(b, operator.Process)-before).Seconds()/idleTime.Seconds())
	}
	var first v1alpha1.DaplTest
	must(b, c.Get(b.Context(), client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "then-0000"}, &first))
	if first.Status.Phase != v1alpha1.PhaseQueued {
		b.Fatalf("the many tests did not wait: %s", first.Status.Summary)
	}
}

func withPrefix(prefix string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{fakenode.LabelPrefix: prefix}}
}

// addTests returns once the operator has given each a status.
func addTests(b *testing.B, c *sim.Cluster, prefix string, count int, spec v1alpha1.DaplTestSpec) {
	for i := range count {
		name := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprintf("%s-%04d", prefix, i)}
		must(b, c.Create(b.Context(), &v1alpha1.DaplTest{ObjectMeta: name, Spec: *spec.DeepCopy()}))
	}
	testenv.Eventually(b, func() error {
		var tests v1alpha1.DaplTestList
		must(b, c.List(b.Context(), &tests))
		for _, test := range tests.Items {
			if test.Status.Phase == "" {
				return fmt.Errorf("test %s has no status", test.Name)
			}
		}
		return nil
	})
}

func timeBystander(b *testing.B, c *sim.Cluster) time.Duration {
	settledWrites(b, c)
	test := &v1alpha1.DaplTest{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "bystander-"}}
	test.Spec.NodeSelector = withPrefix("other")
	start := time.Now()
	must(b, c.Create(b.Context(), test))
	testenv.Eventually(b, func() error {
		must(b, c.Get(b.Context(), client.ObjectKeyFromObject(test), test))
		if test.Status.Phase != v1alpha1.PhasePassed {
			return fmt.Errorf("the bystander's status is %+v", test.Status)
		}
		return nil
	})
	return time.Since(start)
}

// settledWrites counts the operator's writes, once it has made none for two seconds.
func settledWrites(b *testing.B, c *sim.Cluster) int {
	count := -1
	must(b, wait.PollUntilContextTimeout(b.Context(), 2*time.Second, 5*time.Minute, true, func(context.Context) (bool, error) {
		last := count
		count = c.Writes(b, sim.OperatorAccount)
		return count == last, nil
	}))
	return count
}
