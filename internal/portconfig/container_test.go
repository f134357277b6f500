package portconfig

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func TestContainerEnvironment(t *testing.T) {
	const (
		ours = "KUBEDAPL_PORTS=mlx5_1:1,mlx5_10:2 KUBEDAPL_NETDEVS=eth1,eth10 KUBEDAPL_ADDRESSES=,10.0.0.2 "
		hca  = ours + "NCCL_IB_HCA==mlx5_1:1,mlx5_10:2 "
	)
	pkeyIndex := func(pkey uint16) (int, bool) { return 2, pkey == 0x8001 }
	for name, c := range map[string]struct {
		transport          v1alpha1.Transport
		pool, params, want string
	}{
		"no params": {"roce", "roce", "", hca},
		"traffic class": {"roce", "roce", "tos=106", hca +
			"NCCL_IB_TC=106 UCX_IB_TRAFFIC_CLASS=106 DAPL_CM_TOS=106 DAPL_TCLASS=106 DAPL_GLOBAL_ROUTING=1"},
		"GID index": {"roce", "roce", "gid=3", hca + "NCCL_IB_GID_INDEX=3 UCX_IB_GID_INDEX=3 DAPL_GLOBAL_ROUTING=1"},
		"service level and partition": {"ib", "compute", "sl=0 pkey=0x8001", hca +
			"NCCL_IB_SL=0 NCCL_IB_PKEY=2 UCX_IB_SL=0 UCX_IB_PKEY=0x0001 DAPL_IB_PKEY=0x8001 DAPL_IB_SL=0"},
		"a partition with no common index": {"ib", "ib", "pkey=0x8002", hca + "NCCL_IB_PKEY_VALUE=0x0002 UCX_IB_PKEY=0x0002 DAPL_IB_PKEY=0x8002"},
		"an aux pool leaves NCCL alone":    {"ib", "ibaux", "sl=3", ours + "UCX_IB_SL=3 DAPL_IB_SL=3"},
		"soft":                             {"soft", "soft", "crc=on", ours},
	} {
		t.Run(name, func(t *testing.T) {
			first := v1alpha1.Port{Device: "mlx5_1", Port: 1, Netdev: "eth1", Transport: c.transport, Pool: c.pool, Params: c.params}
			second := first
			second.Device, second.Port, second.Netdev, second.Addresses = "mlx5_10", 2, "eth10", []string{"10.0.0.2", "fd00::2"}
			got, err := ContainerEnvironment([]v1alpha1.Port{first, second}, pkeyIndex)
			if diff := cmp.Diff(strings.Fields(c.want), got); diff != "" || err != nil {
				t.Errorf("error %v; variables (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestNCCLIsToldOfARailWithoutIPv4(t *testing.T) {
	for addresses, want := range map[string]bool{"fd00::2": true, "fd00::2 10.0.0.2": false, "": false} {
		port := v1alpha1.Port{Device: "mlx5_0", Port: 1, Transport: "roce", Pool: "roce", Addresses: strings.Fields(addresses)}
		got, err := ContainerEnvironment([]v1alpha1.Port{port}, nil)
		if err != nil || slices.Contains(got, "NCCL_IB_ADDR_FAMILY=AF_INET6") != want {
			t.Errorf("with the addresses %q, got %q and %v", addresses, got, err)
		}
	}
}
