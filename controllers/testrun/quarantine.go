package testrun

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
	"github.com/kubedapl/kubedapl/report"
)

// quarantineResult is what a test does to the quarantine of ports.
type quarantineResult struct {
	quarantined, released []v1alpha1.PortRef
	// withheld holds the faulty ports that the limit leaves in use.
	withheld []v1alpha1.PortRef
	// limit is how many of the pool's ports may be in quarantine.
	limit int
}

func (c quarantineResult) clauses() []string {
	var clauses []string
	add := func(ports []v1alpha1.PortRef, fate string) {
		if len(ports) > 0 {
			clauses = append(clauses, display.Plural(len(ports), "port")+" "+fate)
		}
	}
	add(c.quarantined, "quarantined")
	add(c.withheld, fmt.Sprintf("left in use, as quarantine.maxPercent allows %d in the pool", c.limit))
	add(c.released, "released")
	return clauses
}

// quarantinePolicy is the evidence and the limit by which a test changes quarantines.
type quarantinePolicy struct {
	test, pool string
	faults     []v1alpha1.Finding
	cleared    map[v1alpha1.PortRef]bool
	percent    int
}

// amend edits the nodes' quarantine lists. Every port in quarantine counts towards the limit,
// whoever put it there, and an entry that a person made is never touched.
func (q quarantinePolicy) amend(nodes []v1alpha1.RDMANode) quarantineResult {
	var done quarantineResult
	// lists has each port of the pool, and its node's list.
	lists, held := map[v1alpha1.PortRef]*[]v1alpha1.QuarantinedPort{}, map[v1alpha1.PortRef]string{}
	for i := range nodes {
		node := &nodes[i]
		for _, port := range node.Status.Ports {
			if port.Pool == q.pool {
				lists[port.Ref(node.Name)] = &node.Spec.Quarantine
			}
		}
		node.Spec.Quarantine = slices.DeleteFunc(node.Spec.Quarantine, func(entry v1alpha1.QuarantinedPort) bool {
			port := entry.Ref(node.Name)
			if i := slices.IndexFunc(node.Status.Ports, entry.Names); i >= 0 {
				port = node.Status.Ports[i].Ref(node.Name)
			}
			release := entry.Test != "" && q.cleared[port]
			if release {
				done.released = append(done.released, port)
			} else if lists[port] != nil {
				held[port] = entry.Test
			}
			return release
		})
	}
	done.limit = len(lists) * q.percent / 100
	for _, fault := range q.faults {
		port := fault.Ref()
		switch by, already := held[port]; {
		case lists[port] == nil || already && by != q.test:
		case already: // by an earlier attempt at this verdict
			done.quarantined = append(done.quarantined, port)
		case len(held) >= done.limit:
			done.withheld = append(done.withheld, port)
		default:
			held[port], done.quarantined = q.test, append(done.quarantined, port)
			*lists[port] = append(*lists[port], v1alpha1.QuarantinedPort{
				Device: port.Device, Port: port.Port, Slot: port.Slot, Test: q.test, Reason: clip(fault.Summary+". "+fault.Advice, maxMessageBytes),
			})
		}
	}
	return done
}

// updateQuarantine releases the ports that test has cleared and quarantines its faults, and notes in done
// what it has written. After an error it can be called again.
func (r *reconciler) updateQuarantine(ctx context.Context, test *v1alpha1.DaplTest, rec *record, done *quarantineResult) error {
	if test.Namespace != r.opts.Namespace {
		return nil
	}
	q := quarantinePolicy{
		test: client.ObjectKeyFromObject(test).String(), pool: rec.plan.Pool,
		cleared: rec.diagnose().ClearedPorts(), percent: r.opts.QuarantinePercent,
	}
	if test.Spec.OnFault == v1alpha1.OnFaultQuarantine {
		q.faults = slices.DeleteFunc(report.Findings(rec.diagnose()), func(f v1alpha1.Finding) bool {
			return f.Kind != v1alpha1.FindingPortFault || !f.Confirmed
		})
	}
	// The cache may lack what the test before this one did, and the limit would be overshot.
	var seen v1alpha1.RDMANodeList
	if err := r.live.List(ctx, &seen); err != nil {
		return fmt.Errorf("list RDMANodes: %w", err)
	}
	wanted := seen.DeepCopy()
	due := q.amend(wanted.Items)
	// Nodes that only shed entries go first, as the others may need the room.
	for _, gaining := range []bool{false, true} {
		for i := range seen.Items {
			before, after := &seen.Items[i], &wanted.Items[i]
			added, removed := lacking(after, before), lacking(before, after)
			if len(added)+len(removed) == 0 || len(added) > 0 != gaining {
				continue
			}
			if err := r.client.Patch(ctx, after.DeepCopy(), client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
				return fmt.Errorf("change the quarantine of node %s: %w", after.Name, err)
			}
			done.released = append(done.released, removed...)
			r.announcePorts(test, after, added, corev1.EventTypeWarning, eventQuarantined)
			r.announcePorts(test, after, removed, corev1.EventTypeNormal, eventReleased)
		}
	}
	done.quarantined, done.withheld, done.limit = due.quarantined, due.withheld, due.limit
	return nil
}

// lacking returns the ports that are in quarantine on one copy of a node, but not on the other.
func lacking(node, other *v1alpha1.RDMANode) []v1alpha1.PortRef {
	var ports []v1alpha1.PortRef
	for _, entry := range node.Spec.Quarantine {
		if !slices.Contains(other.Spec.Quarantine, entry) {
			ports = append(ports, entry.Ref(node.Name))
		}
	}
	return ports
}

func (r *reconciler) announcePorts(test *v1alpha1.DaplTest, node *v1alpha1.RDMANode, ports []v1alpha1.PortRef, kind, reason string) {
	if len(ports) == 0 {
		return
	}
	names := make([]string, len(ports))
	for i, port := range ports {
		names[i] = fmt.Sprintf("%s:%d", port.Device, port.Port)
	}
	verb := strings.ToLower(reason)
	r.event(node, test, kind, reason, fmt.Sprintf("Test %s %s %s.", client.ObjectKeyFromObject(test), verb, strings.Join(names, ", ")))
	quarantineChanges.WithLabelValues(verb).Add(float64(len(ports)))
}
