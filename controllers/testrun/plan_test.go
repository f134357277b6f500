package testrun

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/report"
)

// sketch stores and loads spec's plan, and gives its pairs as "n0.1-n1.1" (node and rail) and the nodes left out.
func sketch(t *testing.T, c cluster, spec v1alpha1.DaplTestSpec) string {
	t.Helper()
	p, err := c.buildPlan(&defaulted(spec).Spec, time.Now())
	must(t, err)
	encoded, err := p.encode()
	must(t, err)
	rec, err := loadRecord(&v1alpha1.DaplTestReport{Plan: encoded})
	must(t, err)
	var words []string
	for _, pair := range slices.Concat(rec.pass...) {
		a, b := fmt.Sprint(pair.A.Node, ".", pair.A.Rail), fmt.Sprint(pair.B.Node, ".", pair.B.Rail)
		words = append(words, min(a, b)+"-"+max(a, b))
	}
	slices.Sort(words)
	for _, skipped := range p.Missed {
		words = append(words, "missed:"+skipped.Node+":"+string(skipped.Reason))
	}
	for _, skipped := range p.Excused {
		words = append(words, "excused:"+skipped.Node+":"+string(skipped.Reason))
	}
	return strings.Join(words, " ")
}

// listed takes pairs such as "n0 n1/mlx5_1".
func listed(pairs ...string) (spec v1alpha1.DaplTestSpec) {
	end := func(text string) v1alpha1.PairEnd {
		node, device, _ := strings.Cut(text, "/")
		return v1alpha1.PairEnd{Node: node, Device: device}
	}
	for _, pair := range pairs {
		client, server, _ := strings.Cut(pair, " ")
		spec.Pairs = append(spec.Pairs, v1alpha1.Pair{Client: end(client), Server: end(server)})
	}
	return spec
}

func TestWhoMeetsWhom(t *testing.T) {
	c := clusterOf(6, v1alpha1.TransportIB, 2)
	c.rdma["n3"].Ports = c.rdma["n3"].Ports[1:]
	c.rdma["n4"].Ports[0].Healthy = false
	c.rdma["n5"].Grants = []v1alpha1.Grant{{Resource: "kubedapl.io/ib", Ports: []v1alpha1.PortRef{{Node: "n5", Device: "mlx5_1", Port: 1}}}}
	c.rdma["n0"].Grants = []v1alpha1.Grant{{Resource: v1alpha1.ResourceProbe, Ports: []v1alpha1.PortRef{{Node: "n0", Device: "mlx5_1", Port: 1}}}}
	for i := range c.nodes {
		c.nodes[i].Labels["leaf"] = fmt.Sprint(min(i, 2) / 2)
	}
	one := new(intstr.FromInt32(1))
	for name, tc := range map[string]struct {
		spec v1alpha1.DaplTestSpec
		want string
	}{
		"a missing rail shifts nothing": {v1alpha1.DaplTestSpec{NodeSelector: onNodes("n0", "n3")}, "n0.0-n0.0 n0.1-n3.1"},
		"healthy partners only": {
			v1alpha1.DaplTestSpec{NodeSelector: onNodes("n0"), PeerSelector: onNodes("n1", "n4")}, "n0.0-n1.0 n0.1-n1.1",
		},
		"no partner":          {v1alpha1.DaplTestSpec{NodeSelector: onNodes("n0"), PeerSelector: onNodes("n9")}, "missed:n0:NoPartner"},
		"no subject":          {v1alpha1.DaplTestSpec{NodeSelector: onNodes("n9"), PeerSelector: onNodes("n0")}, ""},
		"cross":               {v1alpha1.DaplTestSpec{NodeSelector: onNodes("n0", "n1"), Rails: "Cross"}, "n0.0-n1.1 n0.1-n1.0"},
		"cross with one rail": {v1alpha1.DaplTestSpec{NodeSelector: onNodes("n3"), PeerSelector: onNodes("n3"), Rails: "Cross"}, "missed:n3:NoPartner"},
		"across leaves": {
			v1alpha1.DaplTestSpec{Pool: "soft", NodeSelector: onNodes("n0", "n1", "n2", "n3"), Peers: one, TopologyKey: "leaf"}, "n0.0-n2.0 n1.0-n3.0",
		},
		"busy": {
			v1alpha1.DaplTestSpec{NodeSelector: onNodes("n0", "n1", "n5"), BusyNodes: "Skip"}, "n0.0-n1.0 n0.1-n1.1 excused:n5:Busy",
		},
		"listed nodes":          {listed("n0 n1", "n1 n0"), "n0.0-n1.0 n0.1-n1.1"},
		"listed devices":        {listed("n0/mlx5_0 n1/mlx5_1", "n0/mlx5_1 n2"), "n0.0-n1.1 n0.1-n2.1"},
		"listed, lacking":       {listed("n0 n3"), "n0.0-n0.0 n0.1-n3.1"},
		"listed, out of line":   {listed("n0/mlx5_0 n3"), "missed:n0:NoPartner"},
		"listed, but not there": {listed("n0 n9", "n1 n9", "n1/mlx5_7 n0"), "missed:n9:NotFound missed:n1:NotFound excused:n0:NoPartner"},
	} {
		if got := sketch(t, c, tc.spec); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

// rehearsal runs a record's rounds without a cluster, each taking its whole time and at least a second.
type rehearsal struct {
	*record

	now    time.Time
	stored map[string]*v1alpha1.DaplTestReport
}

func rehearse(t testing.TB, c cluster, spec v1alpha1.DaplTestSpec, fails func(plan.Direction) bool) rehearsal {
	t.Helper()
	p, err := c.buildPlan(&defaulted(spec).Spec, time.Now())
	must(t, err)
	rec, err := newRecord(p)
	must(t, err)
	r := rehearsal{rec, p.Start, map[string]*v1alpha1.DaplTestReport{}}
	for len(r.pending) > 0 {
		parts := r.nextRound()
		r.now = r.now.Add(max(time.Second, parts[0].until.Sub(r.now)))
		for _, part := range parts {
			r.stored[part.suffix()] = rehearsedReport(p, part, fails)
			r.add(part, r.stored[part.suffix()])
		}
		if r.summarize(); len(r.pending) == 0 {
			r.extend(r.now)
		}
	}
	return r
}

func rehearsedReport(p *testPlan, part part, fails func(plan.Direction) bool) *v1alpha1.DaplTestReport {
	report := &v1alpha1.DaplTestReport{}
	for _, pair := range part.pairs {
		for _, direction := range pair.Directions() {
			for _, test := range p.Tests {
				result := resultOf(replies{client: measured}, direction, parseTest(test))
				if result.Retest = part.retest; fails(direction) {
					result.Outcome = v1alpha1.OutcomeFailed
				}
				report.Results = append(report.Results, result)
			}
		}
	}
	return report
}

func failsOnN1(d plan.Direction) bool {
	return d.Client.Rail == 0 && (d.Client.Node == "n1" || d.Server.Node == "n1")
}

func TestListedPortsAreNotMissing(t *testing.T) {
	r := rehearse(t, clusterOf(4, v1alpha1.TransportIB, 2), listed("n0 n2", "n2 n3", "n1/mlx5_1 n0"), failsOnN1)
	if findings := r.diagnose().Findings; len(findings) > 0 {
		t.Errorf("findings are %+v", findings)
	}
}

func TestABurnInLastsItsDurationWithinTheLimitsAndIsReadBack(t *testing.T) {
	for duration, rounds := range map[time.Duration]int{time.Second: 3, 10 * time.Second: 12, 720 * time.Hour: 999} {
		spec := v1alpha1.DaplTestSpec{Tests: oneTest, Duration: &metav1.Duration{Duration: duration}}
		r := rehearse(t, clusterOf(4, v1alpha1.TransportIB, 1), spec, failsOnN1)
		if r.planned != rounds*4 || r.done != r.planned || r.now.Sub(r.plan.Start) < duration || len(report.Findings(r.diagnose())) != 1 {
			t.Errorf("%s: %d of %d results in %s, want %d; findings %+v", duration, r.done, r.planned, r.now.Sub(r.plan.Start), rounds*4, r.diagnose().Findings)
		}
		again, err := newRecord(r.plan)
		must(t, err)
		again.replay(func(p part) *v1alpha1.DaplTestReport { return r.stored[p.suffix()] })
		if again.extend(r.now); len(again.pending) > 0 || again.planned != r.planned || len(again.results) != len(r.results) {
			t.Errorf("%s: read back %d of %d results, with %d parts to run", duration, len(again.results), len(r.results), len(again.pending))
		}
	}
}

func TestALargeBurnInKeepsToTheLimitOnResults(t *testing.T) {
	p, err := clusterOf(1000, v1alpha1.TransportIB, 8).buildPlan(&defaulted(v1alpha1.DaplTestSpec{Duration: &metav1.Duration{Duration: time.Hour}}).Spec, time.Now())
	must(t, err)
	rec, err := newRecord(p)
	must(t, err)
	for rec.mayRepeat() {
		rec.addPass()
	}
	if last := rec.pending[len(rec.pending)-1]; rec.planned != 144_000 || !last.until.Equal(p.Start.Add(time.Hour)) {
		t.Errorf("%d results, the last due after %s", rec.planned, last.until.Sub(p.Start))
	}
}

// BenchmarkRecord times all that the operator works out for a test with one dead port: the plan, the
// progress, the retests and the verdicts.
func BenchmarkRecord(b *testing.B) {
	for _, nodes := range []int{125, 250, 500, 1000} {
		b.Run(fmt.Sprint(nodes, "x8"), func(b *testing.B) {
			c := clusterOf(nodes, v1alpha1.TransportIB, 8)
			for b.Loop() {
				rehearse(b, c, v1alpha1.DaplTestSpec{}, failsOnN1).diagnose().NodeVerdicts()
			}
		})
	}
}
