// Package quarantine takes faulty ports and nodes out of use, and returns them. It is the only way in which the
// operator does either, whether for a test or for the monitor, so that one limit covers all.
package quarantine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/controllers/rdmanode"
)

// Updater writes quarantines, and which nodes are to be tainted. It is safe for concurrent use.
type Updater struct {
	// Client reads from a cache.
	Client client.Client
	// Live must read from the API server. A cache may lack the last change, and the limit would be overshot.
	Live client.Reader
	// Percent is the share of a pool's ports beyond which no more are taken out of use.
	Percent int

	// mu keeps two callers from both taking the last room under the limit.
	mu sync.Mutex
}

// Change is what one write did to a node.
type Change struct {
	Node                  *v1alpha1.RDMANode
	Quarantined, Released []v1alpha1.PortRef
	Tainted, Untainted    bool
}

// Update acts on a test's evidence, notes in done what has been written so far, and returns the writes of this call.
// After an error it can be called again, with the same done.
func (u *Updater) Update(ctx context.Context, evidence Evidence, done *Result) ([]Change, error) {
	var due Result
	changes, err := u.write(ctx, len(evidence.Faults) > 0, func(nodes []v1alpha1.RDMANode) { due = evidence.amend(nodes, u.Percent) })
	for _, change := range changes {
		done.Released = append(done.Released, change.Released...)
	}
	if err == nil {
		due.Released = done.Released
		*done = due
	}
	return changes, err
}

// Follow acts on the ports' verdicts: it withholds those that the monitor finds faulty and, if asked to, has the
// nodes with a confirmed fault tainted. It undoes both once the fault is over, and returns its writes.
func (u *Updater) Follow(ctx context.Context, taint bool, now time.Time) ([]Change, error) {
	return u.write(ctx, false, func(nodes []v1alpha1.RDMANode) { followVerdicts(nodes, u.Percent, taint, now) })
}

// write has amend edit the specs of all nodes, and stores the changes. Unless it is sure that there are
// some, it first asks the cache, which spares most calls a list of every RDMANode from the API server.
func (u *Updater) write(ctx context.Context, sure bool, amend func([]v1alpha1.RDMANode)) ([]Change, error) {
	if !sure {
		if due, _, err := u.plan(ctx, u.Client, amend); len(due) == 0 {
			return nil, err
		}
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	due, seen, err := u.plan(ctx, u.Live, amend)
	for i, change := range due {
		patch := client.MergeFromWithOptions(seen[change.Node.Name], client.MergeFromWithOptimisticLock{})
		if err := u.Client.Patch(ctx, change.Node.DeepCopy(), patch); err != nil {
			return due[:i], fmt.Errorf("change the quarantine of node %s: %w", change.Node.Name, err)
		}
	}
	return due, err
}

// plan returns the changes that amend makes, and their nodes as they were.
func (u *Updater) plan(ctx context.Context, from client.Reader, amend func([]v1alpha1.RDMANode)) ([]Change, map[string]*v1alpha1.RDMANode, error) {
	var list v1alpha1.RDMANodeList
	if err := from.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, nil, fmt.Errorf("list RDMANodes: %w", err)
	}
	// The ports of machines that have left the cluster must not use up the limit.
	list.Items = slices.DeleteFunc(list.Items, func(node v1alpha1.RDMANode) bool { return rdmanode.Retired(ctx, u.Client, &node) })
	// A cache lists in no order, and which faults fit under the limit must not depend on that.
	slices.SortFunc(list.Items, func(a, b v1alpha1.RDMANode) int { return strings.Compare(a.Name, b.Name) })
	wanted := slices.Clone(list.Items)
	amend(wanted)
	var freeing, taking []Change
	seen := map[string]*v1alpha1.RDMANode{}
	for i := range wanted {
		before, after := &list.Items[i], &wanted[i]
		if before.Spec.Tainted == after.Spec.Tainted && slices.Equal(before.Spec.Quarantine, after.Spec.Quarantine) {
			continue
		}
		seen[before.Name] = before
		change := Change{
			Node: after, Quarantined: lacking(after, before), Released: lacking(before, after),
			Tainted: after.Spec.Tainted && !before.Spec.Tainted, Untainted: before.Spec.Tainted && !after.Spec.Tainted,
		}
		if len(change.Quarantined) > 0 || change.Tainted {
			taking = append(taking, change)
		} else {
			freeing = append(freeing, change)
		}
	}
	return append(freeing, taking...), seen, nil // the others may need the room
}

// addEntry and removeEntries leave the old list as it is, since it may be a cache's.
func addEntry(node *v1alpha1.RDMANode, port v1alpha1.Port, entry v1alpha1.QuarantinedPort, fault v1alpha1.Finding) {
	entry.Device, entry.Port, entry.Slot, entry.Reason = port.Device, port.Port, port.Slot, bounded.Message(fault.Summary+". "+fault.Advice)
	node.Spec.Quarantine = append(slices.Clip(node.Spec.Quarantine), entry)
}

func removeEntries(node *v1alpha1.RDMANode, unwanted func(v1alpha1.QuarantinedPort) bool) {
	node.Spec.Quarantine = slices.DeleteFunc(slices.Clone(node.Spec.Quarantine), unwanted)
}

// lacking returns the ports that are in quarantine on one copy of a node but not on the other, by the names that they have now.
func lacking(node, other *v1alpha1.RDMANode) []v1alpha1.PortRef {
	var ports []v1alpha1.PortRef
	for _, entry := range node.Spec.Quarantine {
		if i := slices.IndexFunc(node.Status.Ports, entry.Names); i >= 0 && !slices.ContainsFunc(other.Spec.Quarantine, func(its v1alpha1.QuarantinedPort) bool {
			return its.Names(node.Status.Ports[i])
		}) {
			ports = append(ports, node.Status.Ports[i].Ref(node.Name))
		}
	}
	return ports
}

// Names lists some of a node's ports, for an event.
func Names(ports []v1alpha1.PortRef) string {
	names := make([]string, len(ports))
	for i, port := range ports {
		names[i] = port.Name()
	}
	return strings.Join(names, ", ")
}
