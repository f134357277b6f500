package deviceplugin

import (
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/node/inventory"
)

// Discover takes one snapshot as a plugin with these settings would, and also
// returns the devices that each resource of the shared device plugin grants.
func Discover(root string, settings Settings) (inventory.Inventory, []SharedResource, error) {
	observer, err := newObserver(root, settings)
	if err != nil {
		return inventory.Inventory{}, nil, err
	}
	inv, err := observer.observe(time.Now())
	if err != nil {
		return inventory.Inventory{}, nil, err
	}
	current := newResourceSet(inv, settings)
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
