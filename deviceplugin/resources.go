package deviceplugin

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/inventory"
)

const (
	// allKey names a group that holds a whole pool, or the whole node.
	allKey = "all"
	// sharedKey names the one group of a resource of the shared device plugin, whose IDs are bare numbers.
	sharedKey = ""

	probeShares = 128
)

// A group is a set of ports that is granted together. It is the one mechanism behind every resource:
// the kubelet sees each group once for each share, so a grant follows from its device IDs alone.
type group struct {
	key     string
	ports   []inventory.Port
	shares  int
	healthy bool
	umad    bool
}

// A resourceSet is every resource that follows from one snapshot of the node. It is never changed.
type resourceSet struct {
	inventory inventory.Inventory
	groups    map[corev1.ResourceName][]group
	// annotated has the IDs of the ports that are for claims only, but held through the device plugin.
	annotated map[string]bool
}

func newResourceSet(inv inventory.Inventory, settings Settings) resourceSet {
	r := resourceSet{inventory: inv, groups: map[corev1.ResourceName][]group{}}
	r.addShared(settings)
	r.inventory.Ports = append(slices.Clip(inv.Ports), softPort(settings.Layout))
	r.groups[v1alpha1.ResourceProbe] = []group{{key: allKey, ports: r.inventory.Ports, shares: probeShares, healthy: true}}
	pools := map[string][]inventory.Port{}
	for i := range r.inventory.Ports {
		port := &r.inventory.Ports[i]
		port.Status.ClaimsOnly = settings.DRA.takes(port.Status.Pool)
		pools[port.Status.Pool] = append(pools[port.Status.Pool], *port)
	}
	for name, ports := range pools {
		r.addPool(settings.Layout.Pool(name), ports)
	}
	return r
}

// softPort stands for the pod network, which every node has.
func softPort(layout inventory.Layout) inventory.Port {
	status := v1alpha1.Port{Device: v1alpha1.SoftDevice, Port: 1, Transport: v1alpha1.TransportSoft, State: v1alpha1.PortStateActive, Healthy: true}
	layout.Pool(v1alpha1.PoolSoft).Admit(&status, 0)
	return inventory.Port{Key: v1alpha1.SoftDevice, Status: status}
}

func (r *resourceSet) addPool(pool inventory.Pool, ports []inventory.Port) {
	add := func(resource corev1.ResourceName, key string, members []inventory.Port, healthy bool) {
		r.groups[resource] = append(r.groups[resource],
			group{key: key, ports: members, shares: *pool.Shares, healthy: healthy, umad: pool.Umad})
	}
	for single := range slices.Chunk(ports, 1) {
		add(v1alpha1.PoolResource(pool.Name), single[0].Key, single, single[0].Status.Healthy && !single[0].Status.ClaimsOnly)
	}
	if pool.IsExclusive() {
		return // the kubelet counts each resource apart, so a second one would hand the ports out again
	}
	ports = slices.DeleteFunc(slices.Clone(ports), func(port inventory.Port) bool { return port.Status.Unused })
	for _, size := range v1alpha1.GroupSizes() {
		for members := range slices.Chunk(ports, size) {
			if len(members) == size {
				add(v1alpha1.PoolGroupResource(pool.Name, size), membersKey(members), members, countHealthy(members) == size)
			}
		}
	}
	add(v1alpha1.PoolAllResource(pool.Name), allKey, ports, v1alpha1.OffersAll(r.inventory.Statuses(), pool.Name))
}

// membersKey depends on every member, so that an ID never comes to mean other ports when one is unplugged.
func membersKey(members []inventory.Port) string {
	keys := make([]string, len(members))
	for i, port := range members {
		keys[i] = port.Key
	}
	return fmt.Sprintf("%s+%08x", keys[0], crc32.ChecksumIEEE([]byte(strings.Join(keys, " "))))
}

// addShared registers a resource that selects nothing too, with no devices, as the original does.
func (r *resourceSet) addShared(settings Settings) {
	for _, resource := range settings.shared {
		ports := slices.DeleteFunc(slices.Concat(r.inventory.Ports, r.inventory.Unpooled),
			func(port inventory.Port) bool { return !resource.Selects(port) })
		if len(ports) == 0 {
			r.groups[resource.Name] = nil
			r.inventory.Unmatched = append(slices.Clip(r.inventory.Unmatched), "resource "+string(resource.Name))
			continue
		}
		r.groups[resource.Name] = []group{{key: sharedKey, ports: ports, shares: resource.Slots, healthy: countHealthy(ports) > 0, umad: settings.sharedUmad}}
	}
}

func countHealthy(ports []inventory.Port) (n int) {
	for _, port := range ports {
		if port.Status.Healthy {
			n++
		}
	}
	return n
}

// deviceID names one share of the group. The kubelet keeps these IDs across reboots and
// fails the pods whose IDs do not come back, so their form must never change.
func (g group) deviceID(share int) string {
	if g.key == sharedKey {
		return strconv.Itoa(share)
	}
	return g.key + "/" + strconv.Itoa(share)
}

func groupKey(deviceID string) string {
	if key, _, found := strings.Cut(deviceID, "/"); found {
		return key
	}
	return sharedKey
}

// granted returns the groups behind device IDs, each once and in the inventory's order.
// An ID whose group has left the node adds none.
func (r resourceSet) granted(resource corev1.ResourceName, deviceIDs []string) []group {
	return slices.DeleteFunc(slices.Clone(r.groups[resource]), func(g group) bool {
		return !slices.ContainsFunc(deviceIDs, func(id string) bool { return groupKey(id) == g.key })
	})
}

// held returns a holder's ports.
func (r resourceSet) held(h holder) []inventory.Port {
	if h.grant.Claim != "" {
		return r.claimed(h.deviceIDs)
	}
	var ports []inventory.Port
	for _, g := range r.granted(h.grant.Resource, h.deviceIDs) {
		ports = append(ports, g.ports...)
	}
	return ports
}

func (r resourceSet) grantOf(h holder, node string) v1alpha1.Grant {
	grant := h.grant
	for _, port := range r.held(h) {
		grant.Ports = append(grant.Ports, port.Status.Ref(node))
	}
	return grant
}
