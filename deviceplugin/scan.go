package deviceplugin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/history"
	"github.com/kubedapl/kubedapl/node/inventory"
)

// scanInterval is how often sysfs is read. It has to be polled: a link that goes down sends no uevent.
const scanInterval = time.Second

// scan derives everything from each new snapshot, so that health recovers and late drivers are found.
func (p *Plugin) scan(ctx context.Context, published func() *v1alpha1.RDMANode) {
	failures, saveFailures := newFailureLog(ctx, "Scan sysfs"), newFailureLog(ctx, "Save the ports' history")
	ticker := time.NewTicker(scanInterval)
	defer ticker.Stop()
	for {
		saveFailures.note(p.scanner.History.Save(p.config.Root))
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			failures.note(p.refresh(published()))
		}
	}
}

// refresh takes the node's RDMANode, or nil if that is unknown.
func (p *Plugin) refresh(published *v1alpha1.RDMANode) error {
	var spec v1alpha1.RDMANodeSpec
	if published != nil {
		spec = published.Spec
		p.scanner.Recall(published.Status.Ports)
	}
	now := time.Now()
	inv, err := p.scanner.Scan(now)
	if err != nil {
		return err
	}
	ports := inv.All()
	p.monitor.Judge(now, ports)
	for _, entry := range spec.Quarantine {
		i := slices.IndexFunc(ports, func(port *inventory.Port) bool {
			return port.Status.Device == entry.Device && port.Status.Port == entry.Port
		})
		if i < 0 {
			inv.Unmatched = append(inv.Unmatched, fmt.Sprintf("the quarantine of %s port %d", entry.Device, entry.Port))
			continue
		}
		ports[i].Withhold("in spec.quarantine: " + entry.Reason)
	}
	p.offers.set(newOffer(inv, p.config.Settings))
	return nil
}

// Discover takes one snapshot as a plugin with these settings would, and also
// returns the devices that each resource of the shared device plugin grants.
func Discover(root string, settings Settings) (inventory.Inventory, []SharedResource, error) {
	past, err := history.Load(root)
	if err != nil {
		return inventory.Inventory{}, nil, err
	}
	scanner := inventory.Scanner{Root: root, Layout: settings.Layout, History: past}
	inv, err := scanner.Scan(time.Now())
	if err != nil {
		return inventory.Inventory{}, nil, err
	}
	current := newOffer(inv, settings)
	inv.Unmatched = current.inventory.Unmatched
	var shared []SharedResource
	for _, resource := range settings.shared {
		found := SharedResource{Name: string(resource.Name), Devices: []string{}}
		for _, g := range current.groups[resource.Name] {
			found.Count = g.shares
			for _, port := range g.ports {
				found.Devices = append(found.Devices, port.Status.Device)
			}
		}
		found.Devices = slices.Compact(found.Devices)
		shared = append(shared, found)
	}
	return inv, shared, nil
}

// A SharedResource is what one entry of the shared device plugin's config.json comes to on a node.
type SharedResource struct {
	Name    string   `json:"name"`
	Count   int      `json:"count"`
	Devices []string `json:"devices"`
}
