package journal

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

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

var oneTest = []v1alpha1.Test{{Name: "read", Args: "-T P RR 4096"}}

func newStore(objects ...client.Object) (Store, client.WithWatch) {
	api := fake.NewClientBuilder().WithScheme(testenv.Scheme()).WithObjects(objects...).Build()
	return Store{api, api}, api
}

func newTest() *v1alpha1.DaplTest {
	return &v1alpha1.DaplTest{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "test", UID: "uid"}}
}

// nodeName is as hard to compress as a cloud's.
func nodeName(i int) string {
	return fmt.Sprintf("gpu-pool-%x", sha256.Sum256(fmt.Append(nil, i)))[:26]
}

func planFor(t *testing.T, count int, rails int32, spec v1alpha1.DaplTestSpec) *planner.Plan {
	t.Helper()
	nodes, rdma := make([]corev1.Node, count), make([]v1alpha1.RDMANode, count)
	for i := range nodes {
		nodes[i] = fakenode.ReadyNode(nodeName(i))
		nodes[i].Labels["leaf"] = fmt.Sprint(i / 32)
		rdma[i].Name, rdma[i].Status = nodes[i].Name, fakenode.Status(fakenode.Ports(v1alpha1.TransportIB, rails))
	}
	p, err := planner.NewCluster(nodes, rdma, planner.Settings{}, time.Now().UTC()).Plan(&spec)
	must(t, err)
	return p
}

// record gives the next round these rates, in one result for each direction.
func record(j *Journal, rate func(plan.Direction) int64) {
	round, _ := j.Next()
	var outcomes []Outcome
	for _, pair := range round.Pairs() {
		var outcome Outcome
		for _, direction := range pair.Directions() {
			result := direction.Result("read", v1alpha1.TrafficLineRate, v1alpha1.OutcomePassed)
			result.Retest, result.BitsPerSecond = round.Retest, rate(direction)
			outcome.Results = append(outcome.Results, result)
		}
		outcomes = append(outcomes, outcome)
	}
	j.Record(round, outcomes)
}

func fast(plan.Direction) int64 { return 90e9 }

func recordAll(t *testing.T, j *Journal, rate func(plan.Direction) int64) {
	t.Helper()
	for must(t, j.Save(t.Context())); len(j.pending) > 0; must(t, j.Save(t.Context())) {
		record(j, rate)
	}
}

// The retest is one that no diagnosis would ask for, so a new leader can only have read it.
func TestANewLeaderReadsEveryDecision(t *testing.T) {
	store, _ := newStore()
	p := planFor(t, 4, 2, v1alpha1.DaplTestSpec{Tests: oneTest, Duration: &metav1.Duration{Duration: time.Hour}})
	p.Warnings[p.Ports[3].PortRef] = []v1alpha1.PortWarning{{Reason: v1alpha1.WarningZeroGUID, Message: "set one"}}
	j, err := store.Start(t.Context(), newTest(), p)
	must(t, err)
	if diff := cmp.Diff(p, j.Plan(), cmpopts.IgnoreUnexported(planner.Plan{})); diff != "" {
		t.Errorf("-planned +stored:\n%s", diff)
	}
	recordAll(t, j, fast)
	must(t, j.Repeat())
	recordAll(t, j, fast)
	retest := plan.Pair{A: p.Ports[7], B: p.Ports[0], SpeedOnly: true}
	must(t, j.Retest(1, plan.Round{retest}))
	must(t, j.Save(t.Context()))

	again, err := store.Open(t.Context(), newTest())
	must(t, err)
	round, _ := again.Next()
	if done, _ := again.Results(); done != 48 || again.Planned() != 48 || again.MayRepeat() || round.Number != 7 || round.Retest != 1 {
		t.Fatalf("read %d of %d results, and round %+v", done, again.Planned(), round)
	}
	if diff := cmp.Diff([]*plan.Pair{&retest}, round.Pairs()); diff != "" {
		t.Errorf("-decided +read:\n%s", diff)
	}
}

func TestTheFirstWriterOfAReportWins(t *testing.T) {
	store, _ := newStore()
	first, err := store.Start(t.Context(), newTest(), planFor(t, 2, 1, v1alpha1.DaplTestSpec{Tests: oneTest}))
	must(t, err)
	second, err := store.Start(t.Context(), newTest(), planFor(t, 3, 1, v1alpha1.DaplTestSpec{Tests: oneTest}))
	must(t, err)
	recordAll(t, first, fast)
	recordAll(t, second, func(plan.Direction) int64 { return 1 })
	if diff := cmp.Diff(first.results, second.results); diff != "" || len(second.Plan().Nodes()) != 2 {
		t.Errorf("the second has nodes %q, and -first +second:\n%s", second.Plan().Nodes(), diff)
	}
}

func TestResultsAreKeptUntilTheyCanBeStored(t *testing.T) {
	store, api := newStore()
	var refusal error
	store.Writer = interceptor.NewClient(api, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, object client.Object, _ ...client.CreateOption) error {
			if refusal != nil && strings.HasSuffix(object.GetName(), "-1-2") {
				return refusal
			}
			return c.Create(ctx, object)
		},
	})
	j, err := store.Start(t.Context(), newTest(), planFor(t, 30, 8, v1alpha1.DaplTestSpec{Tests: oneTest}))
	must(t, err)
	refusal = errors.New("exceeded quota")
	if record(j, fast); !errors.Is(j.Save(t.Context()), refusal) {
		t.Fatal("the refusal was not returned")
	}
	refusal = nil
	must(t, j.Save(t.Context()))
	if round, _ := j.Next(); round.Number != 2 || j.done != 240 {
		t.Errorf("%d results are stored, and round %d is next", j.done, round.Number)
	}
}

func TestSlowResultsAreMarkedWhereTheyAreStored(t *testing.T) {
	store, api := newStore()
	j, err := store.Start(t.Context(), newTest(), planFor(t, 30, 8, v1alpha1.DaplTestSpec{Tests: oneTest}))
	must(t, err)
	recordAll(t, j, func(d plan.Direction) int64 {
		if d.Client.Rail == 7 && (d.Client.Node == nodeName(5) || d.Server.Node == nodeName(5)) {
			return 20e9
		}
		return 90e9
	})
	j.Conclude(make([]v1alpha1.Finding, 1))
	must(t, j.Save(t.Context()))
	get := func(name string) (report v1alpha1.DaplTestReport) {
		must(t, api.Get(t.Context(), client.ObjectKey{Namespace: "ns", Name: name}, &report))
		return report
	}
	marks := get("test-uid-verdict-0002").Slow
	if len(marks) != 6 || len(get("test-uid-verdict-0001").Findings) != 1 {
		t.Fatalf("the marks are %+v", marks)
	}
	for _, mark := range marks {
		if result := get(mark.Report).Results[mark.Index]; result.BitsPerSecond != 20e9 {
			t.Errorf("%+v marks %+v", mark, result)
		}
	}
}

func TestABurnInEndsWithItsDurationWithinTheLimits(t *testing.T) {
	for _, nodes := range []int{4, 1000} {
		p := planFor(t, nodes, 8, v1alpha1.DaplTestSpec{Duration: &metav1.Duration{Duration: time.Hour}})
		j := Store{}.newJournal(newTest())
		for j.setPlan(p); j.MayRepeat(); {
			j.addPass()
		}
		full := j.planned+nodes*8*9 > maxBurnInResults || j.rounds+3 > maxBurnInRounds
		if last := j.pending[len(j.pending)-1]; !full || j.planned > maxBurnInResults || j.rounds > maxBurnInRounds || !last.until.Equal(p.Start.Add(time.Hour)) {
			t.Errorf("%d nodes: %d results in %d rounds, the last due after %s", nodes, j.planned, j.rounds, last.until.Sub(p.Start))
		}
	}
}

func TestTheLargestPlansFitInOneReport(t *testing.T) {
	for name, p := range map[string]*planner.Plan{
		"most nodes":    planFor(t, plan.MaxResults/(8*3*3)-1, 8, v1alpha1.DaplTestSpec{}),
		"across leaves": planFor(t, plan.MaxResults/(8*4*3), 8, v1alpha1.DaplTestSpec{TopologyKey: "leaf"}),
		"most pairs":    planFor(t, int(math.Sqrt(plan.MaxResults/8)), 8, v1alpha1.DaplTestSpec{Tests: oneTest, Peers: new(intstr.FromString("all"))}),
	} {
		j := Store{}.newJournal(newTest())
		if err := j.Revise(p); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		t.Logf("%s: %d ports take %d bytes", name, len(p.Ports), len(j.unsaved[0].report.Plan))
	}
}

// openSample reads the test that a release stored.
func openSample(t *testing.T, release string) (*v1alpha1.DaplTest, *Journal, error) {
	t.Helper()
	read := func(file string, into client.Object) client.Object {
		text, err := os.ReadFile(file)
		must(t, err)
		must(t, yaml.UnmarshalStrict(text, into))
		return into
	}
	folder, test := testenv.Path("api", "v1alpha1", "testdata", release), &v1alpha1.DaplTest{}
	read(filepath.Join(folder, "dapltest.yaml"), test)
	files, err := filepath.Glob(filepath.Join(folder, "dapltestreport-*.yaml"))
	must(t, err)
	var reports []client.Object
	for _, file := range files {
		reports = append(reports, read(file, &v1alpha1.DaplTestReport{}))
	}
	store, _ := newStore(reports...)
	j, err := store.Open(t.Context(), test)
	return test, j, err
}

// A test that is running during an upgrade from it ends, since it measured in another way.
func TestTheFirstReleasesTestIsNotContinued(t *testing.T) {
	if _, _, err := openSample(t, "0.1.0"); !errors.Is(err, ErrBroken) || !strings.Contains(err.Error(), "another version of the operator") {
		t.Errorf("got %v", err)
	}
}

func TestAReleasedJournalOpensWhole(t *testing.T) {
	test, j, err := openSample(t, "0.2.0")
	must(t, err)
	if planned, retests := j.Results(); planned != int(test.Status.Planned) || retests != int(test.Status.Retests) || j.Summary().Counts != test.Status.Counts {
		t.Errorf("got %d planned results, %d of retests and %+v", planned, retests, j.Summary().Counts)
	}
}
