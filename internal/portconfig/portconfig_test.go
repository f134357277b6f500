package portconfig

import (
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapl/datconf"
)

func resolve(t *testing.T, transport v1alpha1.Transport, params, ownInterface string) Config {
	t.Helper()
	config, err := Resolve(v1alpha1.Port{Device: "mlx5_0", Port: 1, Netdev: "eth1", Transport: transport, Params: params}, ownInterface)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestTheConnectionManagerIsExplicit(t *testing.T) {
	for _, c := range []struct {
		transport                  v1alpha1.Transport
		params, ownInterface, want string
	}{
		{"roce", "tos=106", "", "mlx5_0 1 cm=rdma tos=106"},
		{"iwarp", "", "", "mlx5_0 1 cm=rdma"},
		{"ib", "sl=3", "", "mlx5_0 1 cm=socket sl=3"},
		{"ib", "", "net1", "net1 0 cm=rdma"},
		{"ib", "cm=rdma", "", "mlx5_0 1 cm=rdma"},
		{"ib", "pkey=0x8001", "net1", "net1 0 cm=socket pkey=0x8001"},
		{"roce", "gid=3", "", "mlx5_0 1 cm=socket gid=3"},
		{"roce", "cm=socket", "net1", "net1 0 cm=socket"},
		{"soft", "crc=on", "", "transport=soft crc=on"},
	} {
		if got := resolve(t, c.transport, c.params, c.ownInterface).Params.String(); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestStockProvidersGetEachSettingOrRefuseIt(t *testing.T) {
	for _, c := range []struct {
		provider              datconf.Provider
		params, want, refused string
	}{
		{"go", "tos=106 pkey=1", "", ""},
		{"cma", "cm=rdma tos=106", "DAPL_CM_TOS=106", ""},
		{"cma", "tos=106 sl=3", "", "sl=3"},
		{"cma", "pkey=0x8001", "", "pkey=0x8001"},
		{"cma", "cm=socket gid=0", "", "cm=socket gid=0"},
		{"scm", "pkey=0x8001 sl=3", "DAPL_IB_PKEY=0x8001 DAPL_IB_SL=3", ""},
		{"scm", "tos=106", "DAPL_TCLASS=106 DAPL_GLOBAL_ROUTING=1", ""},
		{"scm", "gid=0", "DAPL_GLOBAL_ROUTING=1", ""},
		{"scm", "gid=3", "", "gid=3"},
		{"scm", "cm=rdma", "", "cm=rdma"},
	} {
		variables, err := resolve(t, "ib", c.params, "").Environment(c.provider)
		if strings.Join(variables, " ") != c.want || (err != nil) != (c.refused != "") || err != nil && !strings.Contains(err.Error(), "honour "+c.refused+" in") {
			t.Errorf("%+v: got %v, %v", c, variables, err)
		}
	}
}
