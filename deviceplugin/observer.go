package deviceplugin

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/audit"
	"github.com/kubedapl/kubedapl/node/health"
	"github.com/kubedapl/kubedapl/node/history"
	"github.com/kubedapl/kubedapl/node/inventory"
)

// An observer turns sysfs, the node's history and its RDMANode into snapshots. It is not safe for concurrent use.
type observer struct {
	scanner inventory.Scanner
	tracker health.Tracker
	// recall says that the node began without a history, and has yet to see its RDMANode.
	recall bool
}

// newObserver returns one that works even with an error, which says why it lacks the node's history.
func newObserver(root string, settings Settings) (*observer, error) {
	past, err := history.Load(root)
	return &observer{
		scanner: inventory.Scanner{Root: root, Layout: settings.Layout, History: past, AlsoGranted: settings.isShared},
		recall:  len(past.Ports) == 0,
	}, err
}

// follow takes in the node's RDMANode. Until one is seen, the stored quarantine holds.
func (o *observer) follow(published *v1alpha1.RDMANode) {
	if published == nil {
		return
	}
	if o.recall {
		// The status already shows what was forgotten, and may show ports that went missing since.
		o.scanner.History.Spec, o.recall = published.Spec, false
		o.scanner.Recall(published.Status)
	}
	o.scanner.History.Follow(published.Spec)
}

func (o *observer) observe(now time.Time) (inventory.Inventory, error) {
	inv, err := o.scanner.Scan(now)
	if err != nil {
		return inventory.Inventory{}, err
	}
	ports := inv.All()
	o.tracker.Judge(now, &o.scanner, ports)
	audit.Node(inv)
	for _, port := range ports {
		if status := &port.Status; status.NeverUp && slices.Contains(o.scanner.History.Spec.UnusedSlots, status.Slot) {
			status.Unused, status.Reason = true, "unused: it has never been up on any similar node"
		}
	}
	for _, entry := range o.scanner.History.Spec.Quarantine {
		i := slices.IndexFunc(ports, func(port *inventory.Port) bool { return entry.Names(port.Status) })
		if i < 0 {
			inv.Unmatched = append(inv.Unmatched, fmt.Sprintf("the quarantine of %s port %d", entry.Device, entry.Port))
			continue
		}
		ports[i].Withhold("quarantined: " + entry.Reason)
	}
	return inv, nil
}
