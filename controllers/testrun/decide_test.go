package testrun

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/journal"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// started returns the journal of a test of two ports on each of four nodes, with no API server.
func started(t *testing.T, spec v1alpha1.DaplTestSpec, edit func(*planner.Plan)) (*v1alpha1.DaplTest, *journal.Journal) {
	t.Helper()
	nodes, rdma := make([]corev1.Node, 4), make([]v1alpha1.RDMANode, 4)
	for i := range nodes {
		nodes[i] = fakenode.ReadyNode(fmt.Sprint("n", i))
		rdma[i].Name, rdma[i].Status = nodes[i].Name, fakenode.Status(fakenode.Ports(v1alpha1.TransportIB, 2))
	}
	test := &v1alpha1.DaplTest{ObjectMeta: metav1.ObjectMeta{Name: "test", UID: "uid"}, Spec: spec}
	test.Spec.Tests = oneTest
	p, err := planner.NewCluster(nodes, rdma, planner.Settings{}, time.Now()).Plan(&test.Spec)
	must(t, err)
	if edit != nil {
		edit(p)
	}
	api := fake.NewClientBuilder().WithScheme(testenv.Scheme()).Build()
	j, err := journal.Store{Writer: api, Live: api}.Start(t.Context(), test, p)
	must(t, err)
	return test, j
}

// runAll passes every round, each taking its whole time and at least a second. It returns when the last ended.
func runAll(t *testing.T, j *journal.Journal) time.Time {
	t.Helper()
	now := j.Plan().Start
	for round, more := j.Next(); more; round, more = j.Next() {
		now = now.Add(max(time.Second, round.Until.Sub(now)))
		var outcomes []journal.Outcome
		for _, pair := range round.Pairs() {
			var outcome journal.Outcome
			for _, direction := range pair.Directions() {
				outcome.Results = append(outcome.Results, direction.Result("read", v1alpha1.TrafficLarge, v1alpha1.OutcomePassed))
			}
			outcomes = append(outcomes, outcome)
		}
		j.Record(round, outcomes)
		must(t, j.Save(t.Context()))
		must(t, extend(t.Context(), j, now))
	}
	return now
}

func TestOnlyAMissedNodePreventsAPass(t *testing.T) {
	skipped := []v1alpha1.NotTested{{Node: "n9"}}
	for want, edit := range map[v1alpha1.Phase]func(*planner.Plan){
		v1alpha1.PhasePassed:     func(p *planner.Plan) { p.Excluded = skipped },
		v1alpha1.PhaseIncomplete: func(p *planner.Plan) { p.Missed = skipped },
	} {
		test, j := started(t, v1alpha1.DaplTestSpec{}, edit)
		if got := verdict(test, j, &ending{began: runAll(t, j)}); got.Phase != want || !strings.Contains(got.Summary, "1 node not tested (n9") {
			t.Errorf("got %s %q, want %s", got.Phase, got.Summary, want)
		}
	}
}

func TestListedPortsAreNotMissing(t *testing.T) {
	pair := func(client, device, server string) v1alpha1.Pair {
		return v1alpha1.Pair{Client: v1alpha1.PairEnd{Node: client, Device: device}, Server: v1alpha1.PairEnd{Node: server}}
	}
	_, j := started(t, v1alpha1.DaplTestSpec{Pairs: []v1alpha1.Pair{pair("n0", "", "n2"), pair("n2", "", "n3"), pair("n1", "mlx5_1", "n0")}}, nil)
	if runAll(t, j); len(j.Diagnosis().Findings) > 0 {
		t.Errorf("findings are %+v", j.Diagnosis().Findings)
	}
}

func TestABurnInRepeatsWholePassesForItsDuration(t *testing.T) {
	for duration, rounds := range map[time.Duration]int{time.Second: 3, 10 * time.Second: 12} {
		_, j := started(t, v1alpha1.DaplTestSpec{Duration: &metav1.Duration{Duration: duration}}, nil)
		took := runAll(t, j).Sub(j.Plan().Start)
		if done, _ := j.Results(); done != rounds*8 || done != j.Planned() || took < duration {
			t.Errorf("%s: %d of %d results in %s, want %d", duration, done, j.Planned(), took, rounds*8)
		}
	}
}

func TestReportsThatCannotBeStoredEndTheTestAtItsDeadline(t *testing.T) {
	test, j := started(t, v1alpha1.DaplTestSpec{}, nil)
	seen := observation{journal: j, storeErr: errors.New("exceeded quota")}
	if got := decide(test, seen, j.Plan().Start); got.status.Phase != v1alpha1.PhaseRunning || got.begin {
		t.Errorf("before the deadline: %+v", got)
	}
	if got := decide(test, seen, j.Plan().Deadline(&test.Spec)).status; got.Phase != v1alpha1.PhaseIncomplete || got.NotRun != 24 {
		t.Errorf("at the deadline: %+v", got)
	}
}
