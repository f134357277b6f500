package diagnose

import (
	"fmt"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// doubts reports the trouble that no part can be blamed for: that of ports which have never done
// well, and mishaps between ports which have. A run that merely lags is no trouble by itself.
func (g *graph) doubts() []v1alpha1.Finding {
	var undecided, mishaps []*edge
	for _, e := range g.edges {
		switch {
		case !e.open() || !slices.ContainsFunc(e.runs, run.missed) && g.symptom == slowness:
		case e.good() > 0 || e.a.friends > 0 && e.b.friends > 0:
			mishaps = append(mishaps, e)
		default:
			undecided = append(undecided, e)
		}
	}
	var findings []v1alpha1.Finding
	if len(undecided) > 0 {
		advice := "Check what they share: the switch, the subnet manager, addresses, MTU and firewalls."
		if len(nodeNames(sitesOf(ends(undecided)))) <= 2 {
			advice = "Test again with a third node that is known to work."
		} else if g.symptom == slowness {
			advice = "Check that the expectation suits this hardware and this size of message."
		}
		findings = append(findings, g.doubt(undecided, "and the results cannot tell which part is to blame", advice))
	}
	if len(mishaps) > 0 {
		findings = append(findings, g.doubt(mishaps, "too seldom to blame any part", "Test again for longer, and see whether it recurs in the same place."))
	}
	return findings
}

func (r run) missed() bool { return r.Outcome == v1alpha1.OutcomeSlow }

func (g *graph) doubt(edges []*edge, why, advice string) v1alpha1.Finding {
	finding := v1alpha1.Finding{Kind: v1alpha1.FindingInconclusive, Advice: advice}
	ports := ends(edges)
	finding.Summary = fmt.Sprintf("%s %s on %s, %s",
		plural(g.count(edges).bad, "run"), g.either("failed", "fell short"), place(&finding, sitesOf(ports)), why)
	finding.Evidence = g.evidence(edges, ports)
	return finding
}
