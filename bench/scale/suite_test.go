package scale

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/bench/internal/measure"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
)

// suite runs the default DaplTest with runners that answer at once, so that all its time is overhead.
type suite struct {
	operator program
	nodes    int

	time, cpu, memory, writes measure.Series
}

func newSuite(operator program, nodes int) *suite {
	named := measure.Series{Name: fmt.Sprint(nodes, " nodes")}
	return &suite{operator, nodes, named, named, named, named}
}

func (s *suite) experiment() experiment {
	return experiment{fmt.Sprint("suite-", s.nodes), s.run, []*measure.Series{&s.time, &s.cpu, &s.memory, &s.writes}}
}

func (s *suite) rowName(what string) string {
	return fmt.Sprintf("Quick suite, %d nodes: %s", s.nodes, what)
}

func (s *suite) rows(smaller *suite) []measure.Row {
	return append([]measure.Row{
		{Name: s.rowName("time"), Unit: "s", Ours: &s.time, Target: measure.AtMost(40)},
		{Name: s.rowName("operator's peak memory"), Unit: "MiB", Ours: &s.memory, Target: measure.AtMost(200)},
	}, s.growthRows(smaller, float64(s.nodes/smaller.nodes))...)
}

func (s *suite) growthRows(smaller *suite, most float64) []measure.Row {
	linear := measure.AtMost(most)
	return []measure.Row{
		{Name: s.rowName("growth of time"), Unit: "s", Ours: &s.time, Peer: &smaller.time, Target: linear},
		{Name: s.rowName("growth of operator's CPU time"), Unit: "s", Ours: &s.cpu, Peer: &smaller.cpu, Target: linear},
		{Name: s.rowName("growth of operator's peak memory"), Unit: "MiB", Ours: &s.memory, Peer: &smaller.memory, Target: linear},
		{Name: s.rowName("growth of API writes"), Unit: "writes", Ours: &s.writes, Peer: &smaller.writes, Target: linear},
	}
}

func startCluster(b *testing.B, nodes int) (*sim.Cluster, []string) {
	b.Helper()
	c := sim.Start(b)
	return c, fakenode.AddNodes(b, c, "node", nodes, fakenode.Ports(v1alpha1.TransportIB, portsPerNode))
}

func (s *suite) run(b *testing.B) {
	for range plan.Runs {
		if !b.Run("cluster", s.testCluster) {
			b.FailNow()
		}
	}
}

func (s *suite) testCluster(b *testing.B) {
	c, _ := startCluster(b, s.nodes)
	new(fakenode.Kubelets).Start(b, c.Config)
	operator := startOperator(b, c, s.operator)
	test := &v1alpha1.DaplTest{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "fabric"}}
	writes, cpu, start := c.Writes(b, sim.OperatorAccount), cpuTime(b, operator.Process), time.Now()
	must(b, c.Create(b.Context(), test))
	must(b, wait.PollUntilContextTimeout(b.Context(), 100*time.Millisecond, 15*time.Minute, false, func(ctx context.Context) (bool, error) {
		return hasEnded(ctx, c, test)
	}))
	record(&s.time, "seconds", time.Since(start).Seconds())
	record(&s.cpu, "CPU seconds", (cpuTime(b, operator.Process) - cpu).Seconds())
	record(&s.memory, "peak MiB", peakMiB(b, operator.Process))
	record(&s.writes, "API writes", float64(c.Writes(b, sim.OperatorAccount)-writes))

	const peers, tests = 3, 3
	if want := s.nodes * portsPerNode * peers * tests; test.Status.Phase != v1alpha1.PhasePassed || int(test.Status.Passed) != want {
		b.Fatalf("want %d results that passed, got %+v", want, test.Status)
	}
}

// hasEnded reports whether test has its verdict and its runners have gone.
func hasEnded(ctx context.Context, c client.Client, test *v1alpha1.DaplTest) (bool, error) {
	if err := c.Get(ctx, client.ObjectKeyFromObject(test), test); err != nil || !test.Status.Phase.Finished() {
		return false, err
	}
	var runners corev1.PodList
	err := c.List(ctx, &runners, client.InNamespace(test.Namespace), client.Limit(1))
	return len(runners.Items) == 0, err
}
