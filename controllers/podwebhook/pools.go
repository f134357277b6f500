package podwebhook

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/podcheck"
	"github.com/kubedapl/kubedapl/internal/podrequest"
)

// Pools is what the administrator has configured. It comes from there rather than
// from the nodes, since a pod may be what makes an autoscaler add a pool's first node.
type Pools struct {
	// Default is the pool of a pod that names none. Empty means that of v1alpha1.DefaultPools with the most healthy bandwidth.
	Default string
	// Shares holds each configured pool, and how many containers may hold one of its ports.
	Shares map[string]int
}

func (p Pools) names() []string {
	names := v1alpha1.BuiltInPools()
	for _, name := range slices.Sorted(maps.Keys(p.Shares)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// factIndex finds an RDMANode by each fact that holds for it, so that an admission seldom walks over all nodes.
const factIndex = "podwebhook.fact"

func hasPool(pool string) string                            { return pool }
func hasTransport(pool string, t v1alpha1.Transport) string { return pool + "/" + string(t) }
func offersAll(pool string) string                          { return pool + "/all" }
func claimsOnly(pool string) string                         { return pool + "/claims" }
func hasHealthy(pool string, atLeast int) string            { return fmt.Sprint(pool, "/", atLeast) }

func facts(object client.Object) []string {
	node, ok := object.(*v1alpha1.RDMANode)
	if !ok {
		return nil
	}
	var list []string
	healthy := map[string]int{}
	for _, port := range node.Status.Ports {
		list = append(list, hasPool(port.Pool), hasTransport(port.Pool, port.Transport))
		if port.ClaimsOnly {
			list = append(list, claimsOnly(port.Pool))
		}
		if port.Healthy {
			healthy[port.Pool]++
			list = append(list, hasHealthy(port.Pool, healthy[port.Pool]))
		}
	}
	for pool := range healthy {
		if v1alpha1.OffersAll(node.Status.Ports, pool) {
			list = append(list, offersAll(pool))
		}
	}
	return list
}

// clusterPools is what the cluster has to offer.
type clusterPools struct {
	Pools
	someNode func(fact string) bool
	// largest walks over all nodes to choose between several default pools.
	largest func() string
}

// choose finds the pod's pool.
func (p clusterPools) choose(request podrequest.Request, containers []*corev1.Container) (string, error) {
	names := p.names()
	if request.Pool != "" {
		if !slices.Contains(names, request.Pool) {
			return "", fmt.Errorf("annotation %s: %.64q is not one of: %s", v1alpha1.AnnotationPool, request.Pool, strings.Join(names, ", "))
		}
		return request.Pool, nil
	}
	for _, container := range containers {
		for _, resource := range slices.Sorted(maps.Keys(container.Resources.Limits)) {
			if pool := v1alpha1.ResourcePool(resource); slices.Contains(names, pool) {
				return pool, nil
			}
		}
	}
	if p.Default != "" {
		return p.Default, nil
	}
	present := slices.DeleteFunc(v1alpha1.DefaultPools(), func(pool string) bool { return !p.someNode(hasPool(pool)) })
	if len(present) > 1 {
		return cmp.Or(p.largest(), present[0]), nil
	}
	if len(present) == 1 {
		return present[0], nil
	}
	return "", fmt.Errorf("no node has an RDMA port in a default pool (see `kubectl get rdmanodes`); set annotation %s to one of: %s (soft needs no adapter)",
		v1alpha1.AnnotationPool, strings.Join(names, ", "))
}

// resource returns what a container must ask for in order to get amount distinct ports of pool.
func (p clusterPools) resource(pool string, amount podrequest.Amount) (name corev1.ResourceName, quantity int, err error) {
	count, exclusive := amount.Count(), p.Shares[pool] == 1
	refuse := func(kind, values string) (corev1.ResourceName, int, error) {
		return "", 0, fmt.Errorf("annotation %s: pool %s %s, so it cannot give %q; use %s", v1alpha1.AnnotationRDMA, pool, kind, amount, values)
	}
	switch {
	case pool == v1alpha1.PoolSoft && count > 1:
		return refuse("has one port", "1")
	case exclusive && amount == podrequest.All:
		return refuse("is exclusive", "a number")
	case amount == podrequest.All:
		return v1alpha1.PoolAllResource(pool), 1, nil
	case exclusive || count == 1:
		return v1alpha1.PoolResource(pool), count, nil
	case slices.Contains(v1alpha1.GroupSizes(), count):
		return v1alpha1.PoolGroupResource(pool, count), 1, nil
	}
	return refuse("is shared", "one of: 1, 2, 4, 8, all")
}

// transports returns those of the pool's ports, as far as they are known.
func (p clusterPools) transports(pool string) []v1alpha1.Transport {
	all := []v1alpha1.Transport{v1alpha1.TransportIB, v1alpha1.TransportRoCE, v1alpha1.TransportIWARP, v1alpha1.TransportSoft}
	for _, transport := range all {
		if pool == string(transport) || pool == v1alpha1.AuxPool(transport) && transport != v1alpha1.TransportSoft {
			return []v1alpha1.Transport{transport}
		}
	}
	return slices.DeleteFunc(all, func(t v1alpha1.Transport) bool { return !p.someNode(hasTransport(pool, t)) })
}

// warnings are about a pod that is valid but, as things stand, would not start or not connect.
func (p clusterPools) warnings(pod *corev1.Pod, request podrequest.Request, pool string, transports []v1alpha1.Transport) []string {
	var warnings []string
	if p.someNode(claimsOnly(pool)) {
		warnings = append(warnings, fmt.Sprintf("pool %s is in dra.exclusivePools, so the pod will stay Pending; use a ResourceClaim in place of the annotation", pool))
	} else if count := max(1, request.Amount.Count()); !p.someNode(hasHealthy(pool, count)) {
		ports := "a healthy port"
		if count > 1 {
			ports = fmt.Sprint(count, " healthy ports")
		}
		warnings = append(warnings, fmt.Sprintf("no node has %s in pool %s, so the pod will stay Pending; see `kubectl get rdmanodes`", ports, pool))
	} else if request.Amount == podrequest.All && !p.someNode(offersAll(pool)) {
		warnings = append(warnings, fmt.Sprintf("every node of pool %s lacks a healthy rail, so the pod will stay Pending; see `kubectl dapl ports`, or set minPorts", pool))
	}
	if slices.ContainsFunc(transports, func(t v1alpha1.Transport) bool { return podcheck.LacksInterface(pod, v1alpha1.Port{Transport: t}) }) {
		warnings = append(warnings, fmt.Sprintf("the pod has no address on pool %s and cannot connect; set hostNetwork or %s", pool, v1alpha1.AnnotationInterfaces))
	}
	return warnings
}
