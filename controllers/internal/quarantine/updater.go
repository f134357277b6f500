package quarantine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// Updater writes quarantines. It is safe for concurrent use.
type Updater struct {
	// Client reads from a cache.
	Client client.Client
	// Live must read from the API server. A cache may lack what the last test did, and the limit would be overshot.
	Live client.Reader
	// Percent is the share of a pool's ports beyond which tests quarantine no more.
	Percent int

	// mu keeps two tests from both taking the last room under the limit.
	mu sync.Mutex
}

// Change is what one write did to a node.
type Change struct {
	Node                  *v1alpha1.RDMANode
	Quarantined, Released []v1alpha1.PortRef
}

// Update acts on evidence, notes in done what has been written so far, and returns the writes of this call.
// After an error it can be called again, with the same done.
func (u *Updater) Update(ctx context.Context, evidence Evidence, done *Result) ([]Change, error) {
	if needed, err := u.needed(ctx, evidence); !needed {
		return nil, err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	var seen v1alpha1.RDMANodeList
	if err := u.Live.List(ctx, &seen); err != nil {
		return nil, fmt.Errorf("list RDMANodes: %w", err)
	}
	wanted := seen.DeepCopy()
	due := evidence.amend(wanted.Items, u.Percent)
	var changes []Change
	// Nodes that only lose entries go first, as the others may need the room.
	for _, gaining := range []bool{false, true} {
		for i := range seen.Items {
			before, after := &seen.Items[i], &wanted.Items[i]
			change := Change{after, lacking(after, before), lacking(before, after)}
			if len(change.Quarantined)+len(change.Released) == 0 || len(change.Quarantined) > 0 != gaining {
				continue
			}
			if err := u.Client.Patch(ctx, after.DeepCopy(), client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
				return changes, fmt.Errorf("change the quarantine of node %s: %w", after.Name, err)
			}
			changes, done.Released = append(changes, change), append(done.Released, change.Released...)
		}
	}
	due.Released = done.Released
	*done = due
	return changes, nil
}

// needed spares most tests a list of every RDMANode from the API server.
func (u *Updater) needed(ctx context.Context, evidence Evidence) (bool, error) {
	if len(evidence.Faults) > 0 {
		return true, nil
	}
	var cached v1alpha1.RDMANodeList
	if err := u.Client.List(ctx, &cached, client.UnsafeDisableDeepCopy); err != nil {
		return false, fmt.Errorf("list RDMANodes: %w", err)
	}
	quarantined := map[string]bool{}
	for i := range cached.Items {
		quarantined[cached.Items[i].Name] = len(cached.Items[i].Spec.Quarantine) > 0
	}
	for port := range evidence.Cleared {
		if quarantined[port.Node] {
			return true, nil
		}
	}
	return false, nil
}

// lacking returns the ports that are in quarantine on one copy of a node but not on the other, by the names that they have now.
func lacking(node, other *v1alpha1.RDMANode) []v1alpha1.PortRef {
	var ports []v1alpha1.PortRef
	for _, entry := range node.Spec.Quarantine {
		if i := slices.IndexFunc(node.Status.Ports, entry.Names); i >= 0 && !slices.Contains(other.Spec.Quarantine, entry) {
			ports = append(ports, node.Status.Ports[i].Ref(node.Name))
		}
	}
	return ports
}
