package report_test

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/fabric/simulate"
	"github.com/kubedapl/kubedapl/report"
)

func TestVerdictSentences(t *testing.T) {
	port := func(node, _, rail int) bool { return node == 3 && rail == 1 }
	node := func(node, _, _ int) bool { return node == 3 }
	rail := func(_, _, rail int) bool { return rail == 1 }
	leaf := func(_, leaf, rail int) bool { return leaf == 1 && rail == 0 }
	all := func(_, _, _ int) bool { return true }
	const name = "Port node-0003 mlx5_1:1 "
	for _, c := range []struct {
		place  simulate.Place
		defect simulate.Defect
		cost   float64
		where  func(node, leaf, rail int) bool
		want   string
	}{
		{simulate.InPort, simulate.Slow, 0, port, "288 of 288 runs passed on 16 nodes, at 94% of line rate (400 Gb/s)"},
		{simulate.InPort, simulate.Down, 1, port, name + "is down: check its cable and its switch port"},
		{simulate.InPort, simulate.FailsAsServer, 1, port, name + "fails as a server only: check"},
		{simulate.InPort, simulate.Flapping, 0.4, port, name + "fails on and off: reseat"},
		{simulate.InPort, simulate.SmallMTU, 1, port, name + "drops large packets: compare the MTU"},
		{simulate.InPort, simulate.Lossy, 0.5, port, name + "loses packets: check its cable"},
		{simulate.InPort, simulate.SlowSender, 0.5, port, name + "is slow as a client only (47% of line rate): check"},
		{simulate.InPort, simulate.LowLinkRate, 0.75, port, name + "is up at 100 Gb/s instead of 400 Gb/s: check the cable"},
		{simulate.InPort, simulate.NarrowPCIe, 0.5, port, name + "is held by PCIe to about 200 Gb/s instead of 400 Gb/s: compare LnkSta"},
		{simulate.InPort, simulate.Missing, 1, port, "Node node-0003 has no port on rail 1: look for the adapter"},
		{simulate.InNode, simulate.Dead, 1, node, "All 2 ports of node node-0003 fail: check the node itself"},
		{simulate.InRail, simulate.Down, 1, rail, "Rail 1 is down on 16 of 16 nodes: check what they share"},
		{simulate.InRail, simulate.Slow, 0.9, rail, "Rail 1 is slow (9% of line rate) on 16 of 16 nodes: check that rail's switches"},
		{simulate.InLeaf, simulate.Dead, 1, leaf, "Group leaf-1 (node-0004, node-0005, node-0006 and node-0007) is cut off from the other nodes on rail 0: check"},
		{simulate.InRail, simulate.Slow, 0.99, all, "The fabric is slow between 16 nodes (1% of line rate), and no one part stands out: check"},
		{simulate.InRail, simulate.SmallMTU, 1, all, "The fabric drops large packets between 16 nodes: compare the MTU"},
		{simulate.InRail, simulate.Dead, 1, all, "The fabric fails between 16 nodes (96 of 96 runs failed), and no one part stands out: check"},
	} {
		f := simulate.New(simulate.Config{Nodes: 16, Rails: 2, LeafSize: 4, Labelled: c.place == simulate.InLeaf}, 1)
		f.Break(c.place, c.defect, c.cost, f.Select(c.where)...)
		if _, got := report.Verdict(f.Test()); !strings.HasPrefix(got, c.want) {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestTheVerdictCountsWhatWasNotJudged(t *testing.T) {
	for busy, want := range map[float64]string{
		0.2: `^Passed .* at 94% of line rate \(400 Gb/s\); the bandwidth of \d+ of 64 ports was not judged, as they or their partners were busy$`,
		1:   `^Incomplete .* the bandwidth of 64 of 64 ports was not judged, .*: test again when they are idle$`,
	} {
		phase, sentence := report.Verdict(simulate.New(simulate.Config{Nodes: 32, Rails: 2, Busy: busy}, 1).Test())
		if got := string(phase) + " " + sentence; !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("got %s", got)
		}
	}
}

func TestEveryFindingHasItsWords(t *testing.T) {
	malformed := regexp.MustCompile(`  |\.\.|%!| [,.]|\b0 (of|runs)|on $`)
	for seed := range uint64(80) {
		f := simulate.Random(seed, float64(seed%2)/20)
		if len(f.Ports) > 100 {
			continue
		}
		f.BreakAtRandom()
		d := f.Test()
		for _, finding := range report.Findings(d) {
			for _, text := range []string{finding.Summary, finding.Evidence, finding.Advice} {
				if text == "" || malformed.MatchString(text) {
					t.Errorf("seed %d: %q in %+v", seed, text, finding)
				}
			}
			if (finding.Rail != nil) != (finding.Kind == v1alpha1.FindingRailFault) || finding.Node == "" && len(finding.Nodes) == 0 {
				t.Errorf("seed %d: no place in %+v", seed, finding)
			}
		}
	}
}

func TestAReportOfTheFirstReleaseKeepsItsVerdict(t *testing.T) {
	saved, err := os.ReadFile("../api/v1alpha1/testdata/0.1.0/report.json")
	if err != nil {
		t.Fatal(err)
	}
	// Its bandwidth test was too short to come near the link's rate.
	saved = []byte(strings.NewReplacer(`"read"`, `"bandwidth"`, "90000000000", "30000000000").Replace(string(saved)))
	r, err := report.Read(bytes.NewReader(saved))
	if err != nil {
		t.Fatal(err)
	}
	r.Conclude()
	if diff := cmp.Diff(string(saved), render(t, r.WriteJSON)); diff != "" {
		t.Errorf("-saved +concluded:\n%s", diff)
	}

	r.Results = r.Results[1:]
	if r.Conclude(); r.Slow == 0 {
		t.Errorf("results that were edited kept their verdict: %s", r.Summary)
	}
}

func TestAPortThatWasDueInALaterRoundIsNotMissing(t *testing.T) {
	f := simulate.New(simulate.Config{Nodes: 8, Rails: 2}, 1)
	results := slices.DeleteFunc(f.Run(f.Plan(plan.Options{Peers: 1})), func(r v1alpha1.Result) bool {
		return r.Client == f.Port(0, 1) || r.Server == f.Port(0, 1)
	})
	for planned, want := range map[int]v1alpha1.Phase{len(results): v1alpha1.PhaseFailed, 3 * len(results): v1alpha1.PhaseIncomplete} {
		r := &report.Report{Planned: int32(planned), Results: results}
		if r.Conclude(); r.Phase != want {
			t.Errorf("with %d of %d results, got %s: %s", len(results), planned, r.Phase, r.Summary)
		}
	}
}
