package v1alpha1

import (
	"cmp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The pools that need no configuration.
const (
	PoolIB    = string(TransportIB)
	PoolRoCE  = string(TransportRoCE)
	PoolIWARP = string(TransportIWARP)
	PoolSoft  = string(TransportSoft)
)

// DefaultPools returns the candidates for a pod or test that names no pool: it gets the one
// with the most healthy bandwidth. Pool soft is never a fallback.
func DefaultPools() []string { return []string{PoolIB, PoolRoCE, PoolIWARP} }

// AuxPool names the pool of a transport's working ports that are not their node's fabric. It is never a fallback.
func AuxPool(transport Transport) string { return string(transport) + "aux" }

// BuiltInPools returns every pool that needs no configuration.
func BuiltInPools() []string {
	return append(DefaultPools(), PoolSoft, AuxPool(TransportIB), AuxPool(TransportRoCE), AuxPool(TransportIWARP))
}

// ResourceProbe grants every port of a node, unhealthy ones too. Only runners and the monitor may ask for it.
const ResourceProbe corev1.ResourceName = Group + "/probe"

// PoolResource names the extended resource that grants one port of pool.
func PoolResource(pool string) corev1.ResourceName {
	return corev1.ResourceName(Group + "/" + pool)
}

// PoolAllResource names the extended resource that grants every port of pool on a node.
func PoolAllResource(pool string) corev1.ResourceName {
	return PoolResource(pool) + "-all"
}

// OffersAll reports whether a node with ports may grant [PoolAllResource] to a new pod. A job runs at the
// pace of its slowest node, so unless the pool has MinPorts, every rail that this node uses must be healthy.
func OffersAll(ports []Port, pool string) bool {
	var rails, healthy, minPorts int32
	for _, port := range ports {
		if port.Pool != pool || port.Unused {
			continue
		}
		rails, minPorts = rails+1, port.MinPorts
		if port.Healthy {
			healthy++
		}
	}
	return healthy > 0 && healthy >= cmp.Or(minPorts, rails)
}

// PortsEnv names the variable that lists a container's ports of pool, as in "mlx5_0:1,mlx5_1:1".
func PortsEnv(pool string) string {
	return EnvPorts + "_" + strings.ToUpper(pool)
}

// GroupSizes returns the lengths of the runs of neighbouring rails that a shared pool offers.
func GroupSizes() []int { return []int{2, 4, 8} }

// PoolGroupResource names the extended resource that grants size neighbouring rails of pool.
func PoolGroupResource(pool string, size int) corev1.ResourceName {
	return PoolResource(pool + "-x" + strconv.Itoa(size))
}

// ResourcePool returns the pool that one of the resources above belongs to, or "" for any other.
func ResourcePool(resource corev1.ResourceName) string {
	name, ours := strings.CutPrefix(string(resource), Group+"/")
	if !ours || resource == ResourceProbe {
		return ""
	}
	pool, _, _ := strings.Cut(name, "-")
	return pool
}
