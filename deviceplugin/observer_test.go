package deviceplugin

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cdi "tags.cncf.io/container-device-interface/specs-go"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func TestRailsGrantsAndAQuarantineStayPut(t *testing.T) {
	tree, node := rails(t, 4), &v1alpha1.RDMANode{}
	var plugin *Plugin
	var held holders
	restart := func() {
		t.Helper()
		if plugin != nil {
			must(t, plugin.observer.scanner.History.Save(tree.Root))
		}
		var err error
		plugin, err = New(Config{Root: tree.Root})
		must(t, err)
	}
	// want scans with what the API server has, or nil, and checks the rails and then each grant's ports.
	want := func(published *v1alpha1.RDMANode, lines ...string) {
		t.Helper()
		must(t, plugin.refresh(published))
		current, _ := plugin.resources.get()
		nodeState{resources: current, holders: held, heartbeat: time.Now()}.describe(&node.Status, "a")
		var ports []string
		for _, port := range node.Status.Ports[:len(node.Status.Ports)-1] {
			ports = append(ports, fmt.Sprint(port.Rail, "=", port.Device, map[bool]string{false: "!"}[port.Healthy]))
		}
		got := []string{fmt.Sprint(ports)}
		for _, grant := range node.Status.Grants {
			got = append(got, fmt.Sprint(grant.Ports[0].Device, " ", grant.Ports[len(grant.Ports)-1].Device))
		}
		must(t, differs(lines, got))
	}
	restart()
	first, _ := plugin.resources.get()
	held.asked = time.Now()
	for _, g := range first.groups["kubedapl.io/ib-x2"] {
		held.list = append(held.list, holder{v1alpha1.Grant{Container: g.key, Resource: "kubedapl.io/ib-x2"}, []string{g.deviceID(0)}})
	}
	node.Spec.Quarantine = []v1alpha1.QuarantinedPort{{Device: "mlx5_2", Port: 1, Slot: "0000:20:00.0-p1", Reason: "bent pin"}}
	want(node, "[0=mlx5_0 1=mlx5_1 2=mlx5_2! 3=mlx5_3]", "mlx5_0 mlx5_1", "mlx5_2 mlx5_3")

	t.Log("the node reboots without an adapter, while the API server is away")
	tree.Unplug("mlx5_1")
	tree.Rename("mlx5_2", "mlx5_1")
	tree.Rename("mlx5_3", "mlx5_2")
	restart()
	want(nil, "[0=mlx5_0 1=mlx5_1-missing! 2=mlx5_1! 3=mlx5_2]", "mlx5_0 mlx5_1-missing", "mlx5_1 mlx5_2")

	t.Log("the containers that hold it can start again, and get no other's device")
	current, _ := plugin.resources.get()
	spec := describeCDI(current.inventory, cdi.Spec{})
	for _, was := range describeCDI(first.inventory, cdi.Spec{}).Devices {
		i := slices.IndexFunc(spec.Devices, func(device cdi.Device) bool { return device.Name == was.Name })
		if i < 0 {
			t.Fatalf("CDI device %s has gone", was.Name)
		}
		if was.Name == "ib-0000:10:00.0-p1" {
			must(t, differs(cdi.ContainerEdits{Env: []string{missingVariable}}, spec.Devices[i].ContainerEdits))
		}
	}

	t.Log("it is forgotten")
	node.Spec.Forget = []v1alpha1.ForgetRequest{{Slot: "0000:10:00.0-p1", Time: metav1.Now()}}
	want(node, "[0=mlx5_0 1=mlx5_1! 2=mlx5_2]", "mlx5_0 mlx5_0", "mlx5_1 mlx5_2")
}

func TestAnUnusedSlotDoesNotWithholdTheWholePool(t *testing.T) {
	tree := rails(t, 3)
	tree.SetState("mlx5_2", 1, "1: DOWN")
	tree.Write("sys/class/infiniband/mlx5_2/ports/1/phys_state", "3: Disabled")
	plugin, err := New(Config{Root: tree.Root})
	must(t, err)
	node := &v1alpha1.RDMANode{}
	want := func(summary, all string) {
		t.Helper()
		must(t, plugin.refresh(node))
		current, _ := plugin.resources.get()
		must(t, differs([]string{summary, all}, []string{summarize(current.inventory.Statuses()), counts(current)["ib-all"]}))
	}
	want("ib 2/3, soft 1/1", "0/128")
	node.Spec.UnusedSlots = []string{"0000:20:00.0-p1"}
	want("ib 2/2, soft 1/1", "128/128")
	current, _ := plugin.resources.get()
	must(t, differs(2, len(current.granted("kubedapl.io/ib-all", []string{"all/0"})[0].ports)))

	t.Log("once it has been up, it is a rail like the others")
	tree.SetState("mlx5_2", 1, "4: ACTIVE")
	want("ib 3/3, soft 1/1", "128/128")
	tree.SetState("mlx5_2", 1, "1: DOWN")
	want("ib 2/3, soft 1/1", "0/128")
}

func TestAHeartbeatIsWrittenOnlyWhenItIsDue(t *testing.T) {
	var status v1alpha1.RDMANodeStatus
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, step := range []struct{ at, want time.Duration }{{0, 0}, {59 * time.Second, 0}, {time.Minute, time.Minute}, {-time.Hour, -time.Hour}} {
		nodeState{heartbeat: start.Add(step.at)}.describe(&status, "a")
		must(t, differs(step.want, status.HeartbeatTime.Sub(start)))
	}
}

func TestPodsWithoutUIDsKeepTheirOwnPorts(t *testing.T) {
	ports := []v1alpha1.Port{{Device: "mlx5_0", Port: 1}, {Device: "mlx5_1", Port: 1}}
	var published []v1alpha1.Grant
	for i, pod := range []string{"first", "second"} {
		published = append(published, v1alpha1.Grant{Pod: pod, Container: "main", Resource: "kubedapl.io/ib", Ports: []v1alpha1.PortRef{ports[i].Ref("a")}})
	}
	for _, grant := range published {
		must(t, differs(grant.Ports, publishedPorts(grant, published, ports, "a")))
	}
}
