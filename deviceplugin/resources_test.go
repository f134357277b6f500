package deviceplugin

import (
	"fmt"
	"path"
	"strings"
	"testing"

	pluginapi "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
)

// rails builds mlx5_0 and onward, four to a NUMA node.
func rails(t *testing.T, count int) *sysfstest.Tree {
	t.Helper()
	tree := sysfstest.New(t)
	for i := range count {
		device := adapter(fmt.Sprint("mlx5_", i), fmt.Sprintf("0000:%d0:00.0", i))
		device.Files = sysfstest.Files{"device/numa_node": fmt.Sprint(i / 4)}
		tree.Add(device)
	}
	return tree
}

// counts gives "healthy/all" devices of each resource but soft and probe.
func counts(current resourceSet) map[string]string {
	got := map[string]string{}
	for resource, groups := range current.groups {
		list, healthy := devices(groups), 0
		for _, device := range list {
			if device.GetHealth() == pluginapi.Healthy {
				healthy++
			}
		}
		if name := path.Base(string(resource)); name != "probe" && !strings.HasPrefix(name, "soft") {
			got[name] = fmt.Sprint(healthy, "/", len(list))
		}
	}
	return got
}

func TestResourcesOfAPool(t *testing.T) {
	tree := rails(t, 9)
	tree.SetState("mlx5_2", 1, "1: DOWN")
	for settings, want := range map[string]map[string]string{
		"pools: [{name: ib, shares: 10}]":            {"ib": "80/90", "ib-x2": "30/40", "ib-x4": "10/20", "ib-x8": "0/10", "ib-all": "0/10"},
		"pools: [{name: a, shares: 2, minPorts: 8}]": {"a": "16/18", "a-x2": "6/8", "a-x4": "2/4", "a-x8": "0/2", "a-all": "2/2"},
		"pools: [{name: a, shares: 2, minPorts: 9}]": {"a": "16/18", "a-x2": "6/8", "a-x4": "2/4", "a-x8": "0/2", "a-all": "0/2"},
		"pools: [{name: a, shares: 1}]":              {"a": "8/9"},
		`excludePorts: [{devices: ["mlx5_[^0]"]}]`:   {"ib": "128/128", "ib-all": "128/128"},
	} {
		if err := differs(want, counts(resourcesOf(t, tree, settings))); err != nil {
			t.Errorf("%s %v", settings, err)
		}
	}
}

func TestARunKeepsItsPortsAndItsNUMANode(t *testing.T) {
	tree := rails(t, 8)
	current := resourcesOf(t, tree)
	run := current.groups["kubedapl.io/ib-x4"][1]
	must(t, differs(1, run.topology().GetNodes()[0].GetID()))
	if topology := current.groups["kubedapl.io/ib-x8"][0].topology(); topology != nil {
		t.Errorf("a run across two NUMA nodes has topology %v", topology)
	}
	got, err := allocate(t, current, "ib-x4", run.deviceID(0))
	must(t, err)
	must(t, differs("[rdma_cm uverbs4 uverbs5 uverbs6 uverbs7] map[KUBEDAPL_PORTS_IB:mlx5_4:1,mlx5_5:1,mlx5_6:1,mlx5_7:1]", got))

	// Without a history, the pool closes up.
	first := current.groups["kubedapl.io/ib-x2"][0].deviceID(0)
	tree.Remove("sys/class/infiniband/mlx5_1")
	if got, err := allocate(t, resourcesOf(t, tree), "ib-x2", first); err == nil {
		t.Errorf("the ID of rails 0 and 1 now grants %s", got)
	}
}

func TestUmadIsGivenOnRequestAndIssmNever(t *testing.T) {
	current := resourcesOf(t, twoRails(t), "pools: [{name: ib, umad: true}]")
	for resource, want := range map[string]string{"ib-all": "[rdma_cm umad0 umad1 uverbs0 uverbs1]", "probe": "[rdma_cm uverbs0 uverbs1]"} {
		got, err := allocate(t, current, resource, "all/0")
		must(t, err)
		nodes, _, _ := strings.Cut(got, " map")
		must(t, differs(want, nodes))
	}
}

func TestOnlyAProbeCanOpenAWithheldPort(t *testing.T) {
	inv, _, err := Discover(twoRails(t).Root, Settings{})
	must(t, err)
	inv.Ports[0].Withhold("bent pin")
	for resource, want := range map[string]string{
		"ib-all": "[rdma_cm uverbs1] map[KUBEDAPL_PORTS_IB:mlx5_1:1]",
		"probe":  "[rdma_cm uverbs0 uverbs1] map[KUBEDAPL_PORTS_IB:mlx5_0:1,mlx5_1:1 KUBEDAPL_PORTS_SOFT:soft:1]",
	} {
		got, err := allocate(t, newResourceSet(inv, Settings{}), resource, "all/0")
		must(t, err)
		must(t, differs(want, got))
	}
}
