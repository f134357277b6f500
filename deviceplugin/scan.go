package deviceplugin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/inventory"
)

// scanInterval is how often sysfs is read. It has to be polled: a link that goes down sends no uevent.
const scanInterval = time.Second

// scan derives everything from each new snapshot, so that health recovers and late drivers are found.
func (p *Plugin) scan(ctx context.Context, spec func() v1alpha1.RDMANodeSpec) {
	failures := newFailureLog(ctx, "Scan sysfs")
	ticker := time.NewTicker(scanInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			failures.note(p.refresh(spec()))
		}
	}
}

func (p *Plugin) refresh(spec v1alpha1.RDMANodeSpec) error {
	inv, err := inventory.Scan(p.config.Root, p.config.Settings.Layout)
	if err != nil {
		return err
	}
	ports := inv.All()
	p.monitor.Judge(time.Now(), ports)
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
	inv, err := inventory.Scan(root, settings.Layout)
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
