package report_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/report"
)

// simulated tests a fabric in which gpu-7 is dead and gpu-12 slow on rail 0, and a path is cut on the last rail.
func simulated(t *testing.T, nodes, rails, peers int) *report.Report {
	t.Helper()
	var ports []plan.Port
	for node := range nodes {
		for rail := range int32(rails) {
			ref := v1alpha1.PortRef{Node: fmt.Sprint("gpu-", node+1), Device: fmt.Sprint("mlx5_", rail), Port: 1}
			ports = append(ports, plan.Port{PortRef: ref, Rail: rail, Transport: v1alpha1.TransportIB})
		}
	}
	rounds, err := plan.Rounds(ports, plan.Options{Peers: peers, Tests: 1})
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 1))
	var results []v1alpha1.Result
	run := func(round plan.Round, retest int32) {
		for _, pair := range round {
			has := func(node string, rail int) bool {
				return int(pair.A.Rail) == rail && (pair.A.Node == node || pair.B.Node == node)
			}
			for _, d := range pair.Directions() {
				rate := 370e9 * (1 + 0.045*random.NormFloat64())
				if has("gpu-12", 0) {
					rate /= 4
				}
				result := d.Result("bandwidth", v1alpha1.TrafficLineRate, v1alpha1.OutcomePassed)
				result.BitsPerSecond = int64(min(rate, 392e9))
				if has("gpu-7", 0) || has("gpu-3", rails-1) && has("gpu-10", rails-1) {
					result = d.Result("bandwidth", v1alpha1.TrafficLineRate, v1alpha1.OutcomeFailed)
					result.Stage, result.Cause = "connect", "Timeout"
				}
				result.Retest, result.ClientPort.Rail, result.ServerPort.Rail = retest, &d.Client.Rail, &d.Server.Rail
				results = append(results, result)
			}
		}
	}
	for _, round := range rounds {
		run(round, 0)
	}
	for {
		diagnosis := diagnose.Diagnose(results)
		round, number := diagnosis.Retest(ports)
		if len(round) == 0 {
			phase, sentence := report.Verdict(diagnosis)
			return &report.Report{
				Phase: phase, Summary: sentence + ".", Name: "simulated", Pool: "ib", Planned: int32(diagnosis.Planned), Counts: diagnosis.Summary.Counts,
				Findings: report.Findings(diagnosis), Tests: diagnosis.Summary.Tests, Results: diagnosis.Results,
			}
		}
		run(round, number)
	}
}

const markup = `</title></text></svg>"'><img src=x><script>document.title="ran"</script>]]>&amp;`

// hostile has text in every place where a report shows some.
func hostile(text string) *report.Report {
	port := v1alpha1.PortRef{Node: text, Device: text, Port: 1}
	return &report.Report{
		Phase: v1alpha1.PhaseFailed, Summary: text, Name: text, Pool: text, Planned: 1, Counts: v1alpha1.Counts{Failed: 1},
		Findings:  []v1alpha1.Finding{{Kind: v1alpha1.FindingPortFault, Node: text, Summary: text, Evidence: text, Advice: text}},
		NotTested: []v1alpha1.NotTested{{Node: text, Reason: v1alpha1.NotTestedReason(text), Message: text}},
		Tests:     []v1alpha1.TestFigures{{Name: text, BitsPerSecond: v1alpha1.Spread{Min: 1, Median: 1, Max: 1}}},
		Results:   []v1alpha1.Result{{Client: port, Server: port, Test: text, Outcome: v1alpha1.OutcomeFailed, Stage: cause.Stage(text), Cause: cause.Cause(text), Message: text}},
	}
}

func TestEveryFormCountsTheUntestedNodesThatItDoesNotList(t *testing.T) {
	r := hostile("text")
	r.NotTestedCount = 71
	for _, write := range []func(io.Writer) error{r.WriteText, r.WriteJUnit, r.WriteHTML} {
		if out := render(t, write); !strings.Contains(out, "70 more") {
			t.Errorf("got %s", out)
		}
	}
}

func render(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTextOpensWithTheVerdictAndFitsAScreen(t *testing.T) {
	text := render(t, simulated(t, 64, 2, plan.AllPeers).WriteText)
	if want := "FAILED: Port gpu-7 mlx5_0:1 fails with every partner: check"; !strings.HasPrefix(text, want) {
		t.Errorf("does not start with %q", want)
	}
	for _, want := range []string{"(PortFault, confirmed)", "Port gpu-12 mlx5_0:1 is slow", "8064 planned", "... and 242 more"} {
		if !strings.Contains(text, want) {
			t.Errorf("lacks %q", want)
		}
	}
	if t.Failed() || strings.Count(text, "\n") > 40 {
		t.Errorf("got:\n%s", text)
	}
}

func TestTextCannotDriveTheTerminal(t *testing.T) {
	text := render(t, hostile("a\x1b[2J\r\nPASSED:\tb\u202e").WriteText)
	if strings.ContainsAny(text, "\x1b\r\t\u202e") || strings.Contains(text, "\nPASSED") {
		t.Errorf("got %q", text)
	}
}

func TestJSONReadsBack(t *testing.T) {
	for _, want := range []*report.Report{simulated(t, 12, 2, 3), hostile(markup)} {
		got, err := report.Read(strings.NewReader(render(t, want.WriteJSON)))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
	if text := render(t, new(report.Report).WriteJSON); strings.Contains(text, "null") {
		t.Errorf("an empty report is %s", text)
	}
}

type junit struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Suites   []struct {
		Cases []struct {
			Name    string `xml:"name,attr"`
			Failure *struct {
				Message string `xml:"message,attr"`
			} `xml:"failure"`
		} `xml:"testcase"`
	} `xml:"testsuite"`
}

func parseJUnit(t *testing.T, r *report.Report) junit {
	t.Helper()
	var got junit
	if err := xml.Unmarshal([]byte(render(t, r.WriteJUnit)), &got); err != nil {
		t.Fatal(err)
	}
	return got
}

func TestJUnit(t *testing.T) {
	r := simulated(t, 12, 1, plan.AllPeers)
	// The verdict, 3 findings and 132 runs, of which 22 meet the dead port, 20 the slow one and 2 the cut path.
	if got := parseJUnit(t, r); got.Tests != 1+3+132 || got.Failures != 1+3+22+20+2 {
		t.Errorf("%d tests and %d failures", got.Tests, got.Failures)
	}
	if got := parseJUnit(t, &report.Report{Phase: v1alpha1.PhaseIncomplete}); got.Failures != 1 {
		t.Error("an incomplete test does not fail")
	}
	if got := parseJUnit(t, simulated(t, 4, 1, 3)); got.Tests != 13 || got.Failures != 0 {
		t.Errorf("a healthy fabric has %d tests and %d failures", got.Tests, got.Failures)
	}
	got := parseJUnit(t, hostile(markup+"\x00"))
	if c := got.Suites[0].Cases[1]; c.Name != markup+"\ufffd" || c.Failure.Message != c.Name {
		t.Errorf("the finding reads back as %q, %q", c.Name, c.Failure.Message)
	}
}
