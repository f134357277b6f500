package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/bundle"
	"github.com/kubedapl/kubedapl/internal/portverdict"
	"github.com/kubedapl/kubedapl/internal/survey"
)

// These bound the default choice of nodes, whatever the size of the cluster.
const maxTroubledNodes, maxNodeKinds = 20, 10

// A nodeGrade is how a node fares. The worst is the least.
type nodeGrade int

const (
	nodeFaulty nodeGrade = iota
	nodeSilent
	nodeWarned
	nodeHealthy
)

// A candidate is a node that a bundle could take.
type candidate struct {
	bundle.Node

	grade nodeGrade
	// kind is the same for nodes with like adapters.
	kind string
}

// candidates returns the nodes that have an RDMANode or a device plugin, the worst first.
func candidates(nodes []v1alpha1.RDMANode, pods []podFacts, now time.Time) []candidate {
	byName, outliers := map[string]candidate{}, survey.Of(nodes).Outliers()
	for i := range nodes {
		grade, why := gradeNode(&nodes[i], outliers, now)
		byName[nodes[i].Name] = candidate{bundle.Node{Name: nodes[i].Name, Why: why}, grade, kindOf(&nodes[i])}
	}
	for _, pod := range pods {
		if _, reported := byName[pod.Node]; !reported && pod.Component == componentPlugin && pod.Node != "" {
			byName[pod.Node] = candidate{Node: bundle.Node{Name: pod.Node, Why: "its device plugin has reported nothing"}, grade: nodeSilent}
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.grade, b.grade), cmp.Compare(a.Name, b.Name))
	})
}

func gradeNode(node *v1alpha1.RDMANode, outliers survey.Outliers, now time.Time) (grade nodeGrade, why string) {
	if node.Status.Stale(now) {
		return nodeSilent, node.Status.WhyStale(now)
	}
	for _, verdict := range portverdict.Of(node, now) {
		if verdict.Faulty() || verdict.Reason == portverdict.NodeFailed {
			return nodeFaulty, verdict.String()
		}
	}
	for _, port := range node.Status.Ports {
		if warnings := outliers.Warnings(port); len(warnings) > 0 && !port.Unused {
			return nodeWarned, port.Name() + ": " + warningReasons(warnings)
		}
	}
	return nodeHealthy, "no trouble is known"
}

func kindOf(node *v1alpha1.RDMANode) string {
	var adapters []string
	for _, port := range node.Status.Ports {
		adapters = append(adapters, strings.Join([]string{port.Pool, port.Model, port.Firmware}, " "))
	}
	if len(node.Status.Skipped) > 0 {
		adapters = append(adapters, "skipped") // their number follows the virtual functions in use
	}
	slices.Sort(adapters)
	return strings.Join(adapters, ",")
}

// choose returns the nodes whose details the bundle takes, the worst first.
func (r bundleRequest) choose(all []candidate) ([]bundle.Node, error) {
	for _, name := range r.nodes {
		if !slices.ContainsFunc(all, func(c candidate) bool { return c.Name == name }) {
			return nil, fmt.Errorf("found neither the ports nor the device plugin of node %s; kubectl dapl ports lists the nodes", name)
		}
	}
	chosen, troubled, kinds := []bundle.Node{}, 0, map[string]bool{}
	for _, c := range all {
		switch {
		case r.all || len(r.nodes) > 0:
			if r.all || slices.Contains(r.nodes, c.Name) {
				chosen = append(chosen, c.Node)
			}
		case c.grade != nodeHealthy && troubled < maxTroubledNodes:
			troubled++
			chosen = append(chosen, c.Node)
		// One mistake can put a warning on every node, and then no kind has a healthy one.
		case c.grade >= nodeWarned && !kinds[c.kind] && len(kinds) < maxNodeKinds:
			kinds[c.kind] = true
			chosen = append(chosen, bundle.Node{Name: c.Name, Why: "one of its kind: " + c.Why})
		}
	}
	return chosen, nil
}
