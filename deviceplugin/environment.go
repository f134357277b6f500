package deviceplugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/portconfig"
	"github.com/kubedapl/kubedapl/node/inventory"
)

// pkeyTimeout bounds the reading of partition tables. The kubelet admits no other pod meanwhile.
const pkeyTimeout = 2 * time.Second

// checkParams finds at the start what would otherwise fail each allocation.
func checkParams(pools []inventory.Pool) error {
	var errs []error
	for _, pool := range pools {
		errs = append(errs, portconfig.CheckParams(pool.Name, pool.Params))
	}
	return errors.Join(errs...)
}

// environment returns the variables of a container that is granted groups of resource. They name only
// healthy ports, except to a probe. The kubelet puts the container's own after them, so those win.
func environment(ctx context.Context, resource corev1.ResourceName, groups []group) (map[string]string, error) {
	probe := resource == v1alpha1.ResourceProbe
	var ports []inventory.Port
	pools := map[string][]v1alpha1.Port{}
	for _, g := range groups {
		for _, port := range g.ports {
			if g.key != sharedKey && (port.Status.Healthy || probe) {
				ports = append(ports, port)
				pools[port.Status.Pool] = append(pools[port.Status.Pool], port.Status)
			}
		}
	}
	variables := map[string]string{}
	for pool, members := range pools {
		variables[v1alpha1.PortsEnv(pool)] = portconfig.Names(members)
	}
	if probe || len(ports) == 0 { // a runner is told each port's settings with its job
		return variables, nil
	}
	settings, err := portconfig.ContainerEnvironment(pools[ports[0].Status.Pool],
		func(pkey uint16) (int, bool) { return commonPKeyIndex(ctx, ports, pkey) })
	if err != nil {
		return nil, fmt.Errorf("allocate %s: %w", resource, err)
	}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		variables[name] = value
	}
	return variables, nil
}

// commonPKeyIndex returns the partition's index if every port has it at the same one, and says so in time.
func commonPKeyIndex(ctx context.Context, ports []inventory.Port, pkey uint16) (int, bool) {
	ctx, cancel := context.WithTimeout(ctx, pkeyTimeout)
	defer cancel()
	const absent = -1
	results := make(chan int, len(ports))
	for _, port := range ports {
		go func() {
			index, found := port.Sysfs.PKeyIndex(pkey)
			if !found {
				index = absent
			}
			results <- index
		}()
	}
	indexes := make([]int, len(ports))
	for i := range indexes {
		select {
		case indexes[i] = <-results:
		case <-ctx.Done():
			return 0, false
		}
	}
	return indexes[0], indexes[0] != absent && len(slices.Compact(indexes)) == 1
}
