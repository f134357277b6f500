package diagnose_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/fabric/simulate"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// brief gives each finding's kind, cause and place, with a simulated node by its number.
func brief(findings []diagnose.Finding) string {
	var lines []string
	for _, f := range findings {
		words := []string{string(f.Kind), string(f.Cause), f.Group}
		switch {
		case f.Kind == v1alpha1.FindingRailFault:
			words = append(words, fmt.Sprint(f.Rails[0]))
		case f.Kind == v1alpha1.FindingFabricFault || len(f.Nodes) > 4:
		case len(f.Ports) == 1:
			words = append(words, f.Nodes[0], f.Ports[0].Device)
		default:
			words = append(words, f.Nodes...)
		}
		lines = append(lines, strings.ReplaceAll(strings.Join(strings.Fields(strings.Join(words, " ")), " "), "node-000", ""))
	}
	return strings.Join(lines, "; ")
}

func wantFindings(t *testing.T, d *diagnose.Diagnosis, want string) {
	t.Helper()
	if got := brief(d.Findings); got != want {
		t.Fatalf("found %q, want %q", got, want)
	}
	wantCountsToAgree(t, d)
}

// wantCountsToAgree checks that the findings account for each failed and each slow run exactly once.
func wantCountsToAgree(t *testing.T, d *diagnose.Diagnosis) {
	t.Helper()
	var failed, slow int32
	for _, f := range d.Findings {
		failed, slow = failed+f.Planned.Failed, slow+f.Planned.Slow
	}
	if failed != d.Summary.Failed || slow != d.Summary.Slow {
		t.Errorf("%s: the findings count %d failed and %d slow runs, and the table %+v", brief(d.Findings), failed, slow, d.Summary.Counts)
	}
}

// quiet returns a healthy fabric with a little noise.
func quiet(nodes, rails int) *simulate.Fabric {
	return simulate.New(simulate.Config{Nodes: nodes, Rails: rails, Noise: 0.005, Spread: 0.005}, 1)
}

func planned(f *simulate.Fabric) []v1alpha1.Result {
	return f.Run(f.Plan(plan.Options{Peers: plan.DefaultPeers}))
}

func edit(results []v1alpha1.Result, change func(*v1alpha1.Result)) []v1alpha1.Result {
	for i := range results {
		change(&results[i])
	}
	return results
}

// editPort changes each result that a port has, given its facts and its role there.
func editPort(results []v1alpha1.Result, port v1alpha1.PortRef, change func(*v1alpha1.Result, *v1alpha1.PortFacts, v1alpha1.Role)) []v1alpha1.Result {
	return edit(results, func(r *v1alpha1.Result) {
		if r.Client == port {
			change(r, &r.ClientPort, v1alpha1.RoleClient)
		} else if r.Server == port {
			change(r, &r.ServerPort, v1alpha1.RoleServer)
		}
	})
}

// bare gives results with only the required fields, for every ordered pair of the nodes (one letter
// each). Those listed in failing, client first, fail.
func bare(nodes string, failing ...string) []v1alpha1.Result {
	var results []v1alpha1.Result
	for client := range strings.SplitSeq(nodes, "") {
		for server := range strings.SplitSeq(strings.ReplaceAll(nodes, client, ""), "") {
			result := v1alpha1.Result{
				Client: v1alpha1.PortRef{Node: client}, Server: v1alpha1.PortRef{Node: server}, Test: "t", Outcome: v1alpha1.OutcomePassed,
			}
			if slices.ContainsFunc(failing, func(pattern string) bool {
				return slices.Contains([]string{client + server, client + "*", "*" + server, "**"}, pattern)
			}) {
				result.Outcome = v1alpha1.OutcomeFailed
			}
			results = append(results, result)
		}
	}
	return results
}

func because(why cause.Cause, results []v1alpha1.Result) []v1alpha1.Result {
	return edit(results, func(r *v1alpha1.Result) {
		if r.Outcome == v1alpha1.OutcomeFailed {
			r.Cause = why
		}
	})
}

// rated gives each run of a test the lower of its nodes' rates in Gb/s, or 90, on links of 100 Gb/s.
func rated(test, nodes string, rates map[string]int64) []v1alpha1.Result {
	rate := func(node string) int64 {
		if gigabits, ok := rates[node]; ok {
			return gigabits * 1e9
		}
		return 90e9
	}
	return edit(bare(nodes), func(r *v1alpha1.Result) {
		r.Test, r.BitsPerSecond = test, min(rate(r.Client.Node), rate(r.Server.Node))
		r.ClientPort.LinkBitsPerSecond, r.ServerPort.LinkBitsPerSecond = 100e9, 100e9
	})
}

// withFacts lets describe fill in the ports of some nodes.
func withFacts(results []v1alpha1.Result, nodes string, describe func(*v1alpha1.PortFacts)) []v1alpha1.Result {
	for node := range strings.SplitSeq(nodes, "") {
		editPort(results, v1alpha1.PortRef{Node: node}, func(_ *v1alpha1.Result, facts *v1alpha1.PortFacts, _ v1alpha1.Role) { describe(facts) })
	}
	return results
}
