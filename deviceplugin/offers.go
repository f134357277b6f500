package deviceplugin

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/inventory"
)

// An Offer is what a claim can be allocated: one port, or a whole pool.
type Offer struct {
	name  string
	Ports []inventory.Port
	Whole bool
	// Trouble says why it must not be allocated, or is empty.
	Trouble string
}

var (
	notInLabel  = regexp.MustCompile(`[^a-z0-9]`)
	plainID     = regexp.MustCompile(`^[a-z0-9:.-]{1,48}$`)
	shareSuffix = regexp.MustCompile(`-s\d+$`)
)

// Device names one share of the offer in a ResourceSlice. Claims keep these names, so their form must never change.
func (o Offer) Device(share int) string { return fmt.Sprint(o.name, "-s", share) }

// Has reports whether device is one of the offer's shares.
func (o Offer) Has(device string) bool { return offerName(device) == o.name }

func offerName(device string) string { return shareSuffix.ReplaceAllString(device, "") }

// label makes a port's ID a DNS label, with room for a share.
func label(id string) string {
	name := notInLabel.ReplaceAllString(strings.ToLower(id), "-")
	if plainID.MatchString(id) {
		return name
	}
	return fmt.Sprintf("%.40s-%08x", name, crc32.ChecksumIEEE([]byte(id)))
}

func singleOffer(port inventory.Port) Offer {
	return Offer{name: label(port.ID()), Ports: []inventory.Port{port}}
}

func wholeOffer(pool string) Offer { return Offer{name: "all-" + pool, Whole: true} }

// offers returns the ports in the inventory's order, and then the shared pools.
func (r resourceSet) offers() []Offer {
	var singles, pools []Offer
	for _, port := range r.inventory.Ports {
		status := port.Status
		if status.Unused {
			continue
		}
		offer := singleOffer(port)
		if !status.Healthy {
			offer.Trouble = fmt.Sprintf("port %s is unhealthy: %s", status.Name(), status.Reason)
		}
		if r.annotated[port.ID()] {
			offer.Trouble = fmt.Sprintf("port %s is exclusive, and an annotated pod still holds it", status.Name())
		}
		singles = append(singles, offer)
		if status.Exclusive {
			continue
		}
		i := slices.IndexFunc(pools, func(o Offer) bool { return o.Ports[0].Status.Pool == status.Pool })
		if i < 0 {
			i, pools = len(pools), append(pools, wholeOffer(status.Pool))
			if !v1alpha1.OffersAll(r.inventory.Statuses(), status.Pool) {
				pools[i].Trouble = fmt.Sprintf("pool %s lacks a healthy rail", status.Pool)
			}
		}
		pools[i].Ports = append(pools[i].Ports, port)
	}
	return append(singles, pools...)
}

// claimed returns the ports behind the names of DRA devices, whether or not those are still offered.
func (r resourceSet) claimed(devices []string) []inventory.Port {
	if len(devices) == 0 {
		return nil
	}
	offers := map[string]bool{}
	for _, device := range devices {
		offers[offerName(device)] = true
	}
	var ports []inventory.Port
	for _, port := range r.inventory.Ports {
		if offers[singleOffer(port).name] || !port.Status.Unused && offers[wholeOffer(port.Status.Pool).name] {
			ports = append(ports, port)
		}
	}
	return ports
}

// avoidHeld keeps each exclusive port from the device plugin while a claim holds it, and from claims
// while an annotated pod does. That happens only after a pool's settings have changed.
func (r *resourceSet) avoidHeld(held holders) {
	r.annotated = map[string]bool{}
	var devices []string
	for _, h := range held.list {
		if h.grant.Claim != "" {
			devices = append(devices, h.deviceIDs...)
		} else if h.grant.Resource != v1alpha1.ResourceProbe {
			for _, port := range r.held(h) {
				if port.Status.ClaimsOnly {
					r.annotated[port.ID()] = true
				}
			}
		}
	}
	for _, port := range r.claimed(devices) {
		if !port.Status.Exclusive {
			continue
		}
		groups := r.groups[v1alpha1.PoolResource(port.Status.Pool)]
		if i := slices.IndexFunc(groups, func(g group) bool { return g.key == port.Key }); i >= 0 {
			groups[i].healthy = false
		}
	}
}
