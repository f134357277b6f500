package deviceplugin

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	pluginapi "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/node/inventory"
)

// resourcesOf takes settings in YAML.
func resourcesOf(t *testing.T, tree *sysfstest.Tree, settings ...string) resourceSet {
	t.Helper()
	parsed, err := parseSettings([]byte(strings.Join(settings, "\n")))
	must(t, err)
	inv, err := (&inventory.Scanner{Root: tree.Root, Layout: parsed.Layout}).Scan(time.Now())
	must(t, err)
	return newResourceSet(inv, parsed)
}

func allocate(t *testing.T, current resourceSet, resource string, ids ...string) (string, error) {
	t.Helper()
	if !strings.Contains(resource, "/") {
		resource = "kubedapl.io/" + resource
	}
	s := &service{resource: corev1.ResourceName(resource), resources: newLatest(current), cdi: &cdiSpec{}}
	response, err := s.Allocate(t.Context(), &pluginapi.AllocateRequest{ContainerRequests: []*pluginapi.ContainerAllocateRequest{{DevicesIds: ids}}})
	if err != nil {
		return "", err
	}
	container := response.GetContainerResponses()[0]
	var nodes []string
	for _, device := range container.GetDevices() {
		must(t, differs(device.GetHostPath(), device.GetContainerPath()))
		nodes = append(nodes, strings.TrimPrefix(device.GetHostPath(), "/dev/infiniband/"))
	}
	maps.DeleteFunc(container.GetEnvs(), func(name, _ string) bool { return !strings.HasPrefix(name, "KUBEDAPL_PORTS_") })
	return fmt.Sprint(nodes, container.GetEnvs()), nil
}

func TestAllocate(t *testing.T) {
	tree := twoRails(t)
	tree.Add(adapter("mlx5_2", "0000:d8:00.0"))
	tree.SetState("mlx5_2", 1, "1: DOWN")
	current := resourcesOf(t, tree)
	for name, tc := range map[string]struct {
		resource string
		ids      []string
		want     string
	}{
		"one port":            {"ib", []string{"0000:af:00.0-p1/7"}, "[rdma_cm uverbs1] map[KUBEDAPL_PORTS_IB:mlx5_1:1]"},
		"two shares of it":    {"ib", []string{"0000:af:00.0-p1/7", "0000:af:00.0-p1/8"}, "[rdma_cm uverbs1] map[KUBEDAPL_PORTS_IB:mlx5_1:1]"},
		"all names live ones": {"ib-all", []string{"all/0"}, "[rdma_cm uverbs0 uverbs1 uverbs2] map[KUBEDAPL_PORTS_IB:mlx5_0:1,mlx5_1:1]"},
		"soft":                {"soft", []string{"soft/0"}, "[] map[KUBEDAPL_PORTS_SOFT:soft:1]"},
		"probe names all": {
			"probe", []string{"all/0"},
			"[rdma_cm uverbs0 uverbs1 uverbs2] map[KUBEDAPL_PORTS_IB:mlx5_0:1,mlx5_1:1,mlx5_2:1 KUBEDAPL_PORTS_SOFT:soft:1]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := allocate(t, current, tc.resource, tc.ids...)
			must(t, err)
			must(t, differs(tc.want, got))
		})
	}
	if _, err := allocate(t, current, "ib", "0000:01:00.0-p1/0"); err == nil || !strings.Contains(err.Error(), "has left this node") {
		t.Errorf("an unknown ID gave %v", err)
	}
}

func TestAnIDKeepsItsPortWhenNamesAndNumbersSwap(t *testing.T) {
	id := devices(resourcesOf(t, twoRails(t)).groups["kubedapl.io/ib"])[0].GetID()
	must(t, differs("0000:3b:00.0-p1/0", id))
	rebooted := sysfstest.New(t, adapter("mlx5_0", "0000:af:00.0"), adapter("ibp59s0", "0000:3b:00.0"))
	got, err := allocate(t, resourcesOf(t, rebooted), "ib", id)
	must(t, err)
	must(t, differs("[rdma_cm uverbs1] map[KUBEDAPL_PORTS_IB:ibp59s0:1]", got))
}

func TestOnlySinglePortsCarryANUMANode(t *testing.T) {
	tree := twoRails(t)
	tree.Write("sys/class/infiniband/mlx5_0/device/numa_node", "1")
	groups := resourcesOf(t, tree).groups
	must(t, differs(1, devices(groups["kubedapl.io/ib"])[0].GetTopology().GetNodes()[0].GetID()))
	if topology := devices(groups["kubedapl.io/ib-all"])[0].GetTopology(); topology != nil {
		t.Errorf("the whole pool has topology %v", topology)
	}
}

func TestPreferTakesDistinctPortsLeastLoadedFirst(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var groups []group
		var available []string
		free := map[string]int{}
		for i := range 1 + random.IntN(8) {
			g := group{key: fmt.Sprint("port", i), healthy: true}
			groups, free[g.key] = append(groups, g), 1+random.IntN(5)
			for share := range free[g.key] {
				available = append(available, g.deviceID(share))
			}
		}
		random.Shuffle(len(available), func(i, j int) { available[i], available[j] = available[j], available[i] })
		required, size := available[:random.IntN(2)], 1+random.IntN(len(available))

		got := prefer(groups, available, required, size)
		used := map[string]bool{}
		for _, id := range got {
			used[groupKey(id)] = true
		}
		distinct := slices.Compact(slices.Sorted(slices.Values(got)))
		if len(distinct) != size || len(used) != min(size, len(groups)) || !slices.Equal(got[:len(required)], required) {
			t.Fatalf("%d of %v with %v gave %v", size, available, required, got)
		}
		for _, id := range got[len(required):] {
			for key := range free {
				if !used[key] && free[key] > free[groupKey(id)] {
					t.Fatalf("%v takes %s though %s is less loaded: %v", got, id, key, free)
				}
			}
		}
	}
}

func TestAnOwnerMustHoldEveryDevice(t *testing.T) {
	h := holder{deviceIDs: []string{"a/0", "b/0"}}
	for name, checkpoint := range map[string]owners{
		"not yet written": {},
		"half written":    {{deviceID: "b/0"}: "new"},
		"two pods":        {{deviceID: "a/0"}: "old", {deviceID: "b/0"}: "new"},
	} {
		if uid := checkpoint.of(h); uid != "" {
			t.Errorf("%s: the owner is %q, want none", name, uid)
		}
	}
}
