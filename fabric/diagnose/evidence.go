package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// These keep a finding small however much of a fabric it covers.
const (
	maxNodes       = 20
	maxListed      = 4
	maxQuotedRunes = 300
)

// evidence describes the runs on edges and the counters of ports, around any remarks.
func (g *graph) evidence(edges []*edge, ports []*vertex, remarks ...string) string {
	var retested tally
	for _, e := range edges {
		retested.add(e.retested)
	}
	runs, verb := g.count(edges), g.either("failed", "fell short")
	counts := fmt.Sprintf("%d of %s %s", runs.bad, plural(runs.met, "run"), verb)
	if retested.met > 0 {
		counts += fmt.Sprintf(", and %d of %s", retested.bad, plural(retested.met, "retest"))
	}
	return sentences(slices.Concat([]string{counts}, remarks, []string{risenCounters(ports), quote(g.example(edges))})...)
}

// example returns a run that has the symptom, or else any run.
func (g *graph) example(edges []*edge) run {
	var worst run
	for _, e := range edges {
		for _, r := range e.runs {
			if g.symptom.shows(r).bad > 0 && (worst.Result == nil || r.usual > worst.usual) {
				worst = r
			}
		}
	}
	if worst.Result == nil {
		return edges[0].runs[0]
	}
	return worst
}

func quote(r run) string {
	what := prefixed(": ", fmt.Sprintf("%.*s", maxQuotedRunes, r.Message))
	if r.Outcome != v1alpha1.OutcomeSlow {
		what = prefixed(" at stage ", string(r.Stage)) + prefixed(" with ", string(r.Cause)) + what
	}
	if what == "" {
		return ""
	}
	if r.Outcome == v1alpha1.OutcomeFailed {
		what = " failed" + what
	}
	return fmt.Sprintf("For example, %s from %s to %s%s", r.Test, r.client.name(), r.server.name(), what)
}

func risenCounters(ports []*vertex) string {
	var risen []string
	for _, v := range ports {
		where := ""
		if len(ports) > 1 {
			where = " on " + v.name()
		}
		largestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(v.errors[b], v.errors[a]), cmp.Compare(a, b)) }
		for _, counter := range slices.SortedFunc(maps.Keys(v.errors), largestFirst) {
			if v.errors[counter] > 0 {
				risen = append(risen, fmt.Sprintf("%s +%d%s", counter, v.errors[counter], where))
			}
		}
	}
	return prefixed("Error counters rose: ", list(risen))
}

// place sets the finding's node or nodes to those of sites, and returns their names in prose.
func place(finding *v1alpha1.Finding, sites []*site) string {
	nodes := nodeNames(sites)
	if len(nodes) == 1 {
		finding.Node = nodes[0]
	} else {
		finding.Nodes = nodes[:min(len(nodes), maxNodes)]
	}
	return list(nodes)
}

func (at *site) name() string {
	if at.Device == "" {
		return at.Node
	}
	return formatPort(at.PortRef)
}

func bySiteName(a, b *site) int { return cmp.Compare(a.index, b.index) }

func nodeNames(sites []*site) []string {
	names := make([]string, len(sites))
	for i, at := range sites {
		names[i] = at.Node
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func sitesOf(ports []*vertex) []*site {
	sites := make([]*site, len(ports))
	for i, v := range ports {
		sites[i] = v.site
	}
	return sites
}

func ends(edges []*edge) []*vertex {
	var ports []*vertex
	for _, e := range edges {
		ports = append(ports, e.a, e.b)
	}
	slices.SortFunc(ports, func(a, b *vertex) int { return bySiteName(a.site, b.site) })
	return slices.Compact(ports)
}

func railNames(rails []int32) string {
	if len(rails) == 1 {
		return fmt.Sprint("rail ", rails[0])
	}
	names := make([]string, len(rails))
	for i, rail := range rails {
		names[i] = fmt.Sprint(rail)
	}
	return "rails " + list(names)
}

// list joins the first few items as in "a, b, c and 7 more".
func list(items []string) string {
	if len(items) > maxListed {
		items = append(slices.Clone(items[:maxListed-1]), fmt.Sprintf("%d more", len(items)-maxListed+1))
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// prefixed returns prefix and text, or nothing if there is no text.
func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// sentences joins those that are not empty, each with its full stop.
func sentences(all ...string) string {
	var kept []string
	for _, sentence := range all {
		if sentence != "" {
			kept = append(kept, strings.TrimSuffix(sentence, ".")+".")
		}
	}
	return strings.Join(kept, " ")
}
