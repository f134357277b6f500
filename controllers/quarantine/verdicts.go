package quarantine

import (
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/portverdict"
)

// followVerdicts edits the monitor's quarantine entries, and which nodes are tainted. The limit's room goes
// to single ports first, even at a tainted node's expense, then to the nodes that have the taint, and then to others.
func followVerdicts(nodes []v1alpha1.RDMANode, percent int, taint bool, now time.Time) {
	faults := faultsToActOn(nodes, now)
	var tainted, others []*v1alpha1.RDMANode
	for i := range nodes {
		node := &nodes[i]
		removeEntries(node, func(entry v1alpha1.QuarantinedPort) bool {
			return entry.Monitor && !slices.ContainsFunc(node.Status.Ports, func(port v1alpha1.Port) bool {
				return entry.Names(port) && node.Status.Monitored(port).Fault != nil
			})
		})
		// A node whose plugin is silent has not been shown to be well again.
		if node.Spec.Tainted && (len(faults[i]) > 0 || node.Status.Stale(now)) {
			tainted = append(tainted, node)
		} else if len(faults[i]) > 0 {
			others = append(others, node)
		}
		node.Spec.Tainted = false
	}

	limits := newLimits(nodes, percent)
	for i := range nodes {
		node := &nodes[i]
		for _, port := range faults[i] {
			fault := node.Status.Monitored(port).Fault
			if _, already := node.Spec.QuarantineOf(port); fault != nil && !already && limits.take(node, port) {
				addEntry(node, port, v1alpha1.QuarantinedPort{Monitor: true}, fault.Finding)
			}
		}
	}
	for _, node := range append(tainted, others...) {
		fabric := slices.DeleteFunc(slices.Clone(node.Status.Ports), func(port v1alpha1.Port) bool { return !port.OnFabric() })
		node.Spec.Tainted = taint && limits.take(node, fabric...)
	}
}

// faultsToActOn returns each node's ports that have a confirmed fault, unless most ports of that rail have a fault.
// The cause is then one that they share, and taking some of them out of use would not help.
func faultsToActOn(nodes []v1alpha1.RDMANode, now time.Time) [][]v1alpha1.Port {
	type rail struct {
		pool   string
		number int32
	}
	faults, ports, faulty := make([][]v1alpha1.Port, len(nodes)), map[rail]int{}, map[rail]int{}
	for i := range nodes {
		for _, verdict := range portverdict.Of(&nodes[i], now) {
			on := rail{verdict.Port.Pool, verdict.Port.Rail}
			if verdict.Reason != portverdict.Stale {
				ports[on]++
			}
			if verdict.Faulty() {
				faulty[on]++
			}
			if verdict.Confirmed {
				faults[i] = append(faults[i], verdict.Port)
			}
		}
	}
	for i := range faults {
		faults[i] = slices.DeleteFunc(faults[i], func(port v1alpha1.Port) bool {
			on := rail{port.Pool, port.Rail}
			return faulty[on] > 1 && 2*faulty[on] > ports[on]
		})
	}
	return faults
}
