package portconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// partitionMask takes the membership bit off a partition key.
const partitionMask = 0x7fff

// PKeyIndexFunc returns the index that a partition has in the tables of all of a container's ports, if they agree on one.
type PKeyIndexFunc func(pkey uint16) (index int, ok bool)

// ContainerEnvironment returns the variables, as NAME=value, of a container that holds ports.
// Those must be of one pool, in the order of their rails, and at least one.
func ContainerEnvironment(ports []v1alpha1.Port, pkeyIndex PKeyIndexFunc) ([]string, error) {
	config, err := Resolve(ports[0], "")
	if err != nil {
		return nil, err
	}
	names := Names(ports)
	variables := []string{
		v1alpha1.EnvPorts + "=" + names,
		v1alpha1.EnvNetdevs + "=" + join(ports, func(port v1alpha1.Port) string { return port.Netdev }),
		v1alpha1.EnvAddresses + "=" + join(ports, firstAddress),
	}
	if config.Params.Soft {
		return variables, nil
	}
	// Of two resources' values for one variable the kubelet keeps either. A storage adapter
	// that is granted beside the fabric must not draw NCCL's traffic to itself.
	if config.port.Pool != v1alpha1.AuxPool(config.port.Transport) {
		variables = append(variables, config.ncclVariables(names, pkeyIndex)...)
		if config.port.Transport == v1alpha1.TransportRoCE && onlyIPv6(ports) {
			variables = append(variables, "NCCL_IB_ADDR_FAMILY=AF_INET6") // or it looks for an IPv4 GID
		}
	}
	return slices.Concat(variables, config.ucxVariables(), config.cmaVariables(), config.scmVariables()), nil
}

// Names lists ports as NCCL, UCX and our variables do: "mlx5_0:1,mlx5_1:1".
func Names(ports []v1alpha1.Port) string {
	return join(ports, v1alpha1.Port.Name)
}

func join(ports []v1alpha1.Port, item func(v1alpha1.Port) string) string {
	items := make([]string, len(ports))
	for i, port := range ports {
		items[i] = item(port)
	}
	return strings.Join(items, ",")
}

func firstAddress(port v1alpha1.Port) string {
	if len(port.Addresses) == 0 {
		return ""
	}
	return port.Addresses[0]
}

func onlyIPv6(ports []v1alpha1.Port) bool {
	return !slices.ContainsFunc(ports, func(port v1alpha1.Port) bool {
		return len(port.Addresses) == 0 || slices.ContainsFunc(port.Addresses, func(a string) bool { return !strings.Contains(a, ":") })
	})
}

func (c Config) ncclVariables(names string, pkeyIndex PKeyIndexFunc) []string {
	p := c.Params
	variables := slices.Concat(
		[]string{"NCCL_IB_HCA==" + names}, // without the second "=", mlx5_1 would also match mlx5_10
		variable("NCCL_IB_TC=%d", p.TOS),
		variable("NCCL_IB_SL=%d", p.SL),
		variable("NCCL_IB_GID_INDEX=%d", p.GID),
	)
	if p.PKey == nil {
		return variables
	}
	// NCCL_IB_PKEY is one index for all ports. NCCL_IB_PKEY_VALUE is the second choice, since
	// older releases ignore it and newer ones let it override an index that the user has set.
	if index, ok := pkeyIndex(*p.PKey); ok {
		return append(variables, fmt.Sprint("NCCL_IB_PKEY=", index))
	}
	return append(variables, fmt.Sprintf("NCCL_IB_PKEY_VALUE=%#04x", *p.PKey&partitionMask))
}

// ucxVariables leaves out UCX_NET_DEVICES, which would also take away UCX's TCP interfaces.
func (c Config) ucxVariables() []string {
	p := c.Params
	variables := slices.Concat(
		variable("UCX_IB_TRAFFIC_CLASS=%d", p.TOS),
		variable("UCX_IB_SL=%d", p.SL),
		variable("UCX_IB_GID_INDEX=%d", p.GID),
	)
	if p.PKey != nil { // UCX refuses a key that has the membership bit
		variables = append(variables, fmt.Sprintf("UCX_IB_PKEY=%#04x", *p.PKey&partitionMask))
	}
	return variables
}
