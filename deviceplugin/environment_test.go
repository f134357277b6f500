package deviceplugin

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
)

func variablesOf(t *testing.T, current resourceSet, resource corev1.ResourceName) map[string]string {
	t.Helper()
	variables, err := environment(t.Context(), resource, current.groups[resource])
	must(t, err)
	return variables
}

func TestVariablesNameTheHealthyPortsWithTheirPoolsSettings(t *testing.T) {
	tree := rails(t, 3)
	tree.SetState("mlx5_1", 1, "1: DOWN")
	current := resourcesOf(t, tree, "pools: [{name: ib, minPorts: 2, params: sl=3}]")
	must(t, differs(map[string]string{
		"KUBEDAPL_PORTS": "mlx5_0:1,mlx5_2:1", "KUBEDAPL_PORTS_IB": "mlx5_0:1,mlx5_2:1", "KUBEDAPL_NETDEVS": ",", "KUBEDAPL_ADDRESSES": ",",
		"NCCL_IB_HCA": "=mlx5_0:1,mlx5_2:1", "NCCL_IB_SL": "3", "UCX_IB_SL": "3", "DAPL_IB_SL": "3",
	}, variablesOf(t, current, "kubedapl.io/ib-all")))
	must(t, differs(map[string]string{"KUBEDAPL_PORTS_IB": "mlx5_0:1,mlx5_1:1,mlx5_2:1", "KUBEDAPL_PORTS_SOFT": "soft:1"},
		variablesOf(t, current, "kubedapl.io/probe")))
}

func TestNCCLGetsThePartitionsIndexOnlyIfAllPortsAgree(t *testing.T) {
	const secondTable = "sys/class/infiniband/mlx5_1/ports/1/pkeys/"
	for name, c := range map[string]struct {
		change       func(*sysfstest.Tree)
		index, value string
	}{
		"full membership is preferred": {change: func(*sysfstest.Tree) {}, index: "2"},
		"the tables differ":            {change: func(tree *sysfstest.Tree) { tree.Write(secondTable+"0", "0x8005") }, value: "0x0005"},
		"a port is not a member":       {change: func(tree *sysfstest.Tree) { tree.Remove(secondTable) }, value: "0x0005"},
		"an adapter hangs": {value: "0x0005", change: func(tree *sysfstest.Tree) {
			tree.Remove(secondTable + "0")
			fifo := filepath.Join(tree.Root, secondTable, "0")
			must(t, unix.Mkfifo(fifo, 0o600))
			t.Cleanup(func() { // lets the reader go
				file, err := unix.Open(fifo, unix.O_RDWR, 0)
				must(t, err)
				must(t, unix.Close(file))
			})
		}},
	} {
		tree := twoRails(t)
		for _, device := range []string{"mlx5_0", "mlx5_1"} {
			for index, pkey := range map[string]string{"0": "0x7fff", "1": "0x0005", "2": "0x8005", "3": "0x0000"} {
				tree.Write("sys/class/infiniband/"+device+"/ports/1/pkeys/"+index, pkey)
			}
		}
		c.change(tree)
		got := variablesOf(t, resourcesOf(t, tree, "pools: [{name: ib, params: pkey=0x8005}]"), "kubedapl.io/ib-all")
		if got["NCCL_IB_PKEY"] != c.index || got["NCCL_IB_PKEY_VALUE"] != c.value {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestParamsThatNoPodCouldUseAreRefused(t *testing.T) {
	if _, err := parseSettings([]byte("pools: [{name: roce, params: tos=300}]")); err == nil || !strings.Contains(err.Error(), "params of pool roce") {
		t.Errorf("got %v", err)
	}
}
