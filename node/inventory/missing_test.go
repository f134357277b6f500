package inventory

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
)

func TestAMissingAdapterKeepsItsRailUntilItIsForgotten(t *testing.T) {
	tree := sysfstest.New(t, compute(4, ib())...)
	s := &Scanner{Root: tree.Root}
	wantPools(t, s, "ib: c0 c1 c2 c3")
	tree.Unplug("c1")
	wantPools(t, s, "ib: c0 c1! c2 c3")

	t.Log("after a reboot the others have closed the gap in the names")
	tree.Rename("c2", "c1")
	tree.Rename("c3", "c2")
	s = restart(t, s)
	wantPools(t, s, "ib: c0 c1-missing! c1 c2")

	t.Log("with a new disk, the RDMANode remembers")
	published := v1alpha1.RDMANodeStatus{HeartbeatTime: &metav1.Time{}, Ports: scanWith(t, s).Statuses()}
	s = &Scanner{Root: tree.Root}
	wantPools(t, s, "ib: c0 c1 c2")
	s.Recall(published)
	wantPools(t, s, "ib: c0 c1-missing! c1 c2")

	s.History.Follow(v1alpha1.RDMANodeSpec{Forget: []v1alpha1.ForgetRequest{{Slot: "0000:41:00.0-p1", Time: metav1.Now()}}})
	wantPools(t, restart(t, s), "ib: c0 c1 c2")
}

func TestAMissingCardTakesItsEmptyCageAlong(t *testing.T) {
	tree := sysfstest.New(t, cards("c", 1, 2, "101b", "a", ib(), uncabled(ib()))...)
	s := &Scanner{Root: tree.Root}
	wantPools(t, s, "ib: c0 c2; skipped: c1 c3")
	tree.Unplug("c2")
	tree.Unplug("c3")
	wantPools(t, restart(t, s), "ib: c0 c2!; skipped: c1")
}

func TestAMissingPortFollowsTheConfiguration(t *testing.T) {
	tree := sysfstest.New(t, compute(2, ib())...)
	s := &Scanner{Root: tree.Root, Layout: layoutOf(t, "pools: [{name: mine, selector: {vendors: [15b3]}}]")}
	wantPools(t, s, "mine: c0 c1")
	tree.Unplug("c0")
	wantPools(t, s, "mine: c0! c1")
	s.Layout = Layout{}
	wantPools(t, s, "ib: c0! c1")
	s.Layout = layoutOf(t, `excludePorts: [{slots: ["0000:40:00.0"]}]`)
	wantPools(t, s, "ib: c1")
}

func TestAnAdapterAtANewAddressIsNotMissing(t *testing.T) {
	device := adapter{Name: "c0", Parent: slotA, Files: files{"node_guid": "0002:c903:0012:3450"}, Ports: []files{ib()}}
	tree := sysfstest.New(t, device)
	s := &Scanner{Root: tree.Root}
	wantPools(t, s, "ib: c0")
	tree.Unplug("c0")
	device.Name, device.Parent = "c9", slotB
	tree.Add(device)
	s = restart(t, s)
	wantPools(t, s, "ib: c9")

	t.Log("its quarantine goes with it, until another adapter is in the old slot")
	entry := v1alpha1.QuarantinedPort{Device: "c0", Port: 1, Slot: slotA + "-p1"}
	if !entry.Names(scanWith(t, s).Ports[0].Status) {
		t.Error("the entry no longer names the port")
	}
	tree.Add(adapter{Name: "c1", Parent: slotA, Ports: []files{ib()}})
	scanWith(t, s)
	for _, port := range scanWith(t, s).Statuses() {
		if entry.Names(port) != (port.Device == "c1") {
			t.Errorf("wrong about %+v", port)
		}
	}
}

func TestAPortThatLikeNodesHaveIsMissingUntilItIsForgotten(t *testing.T) {
	tree := sysfstest.New(t, compute(4, ib())...)
	tree.Unplug("c1")
	s := &Scanner{Root: tree.Root}
	wantPools(t, s, "ib: c0 c2 c3")
	spec := v1alpha1.RDMANodeSpec{ExpectedPorts: []v1alpha1.ExpectedPort{{Slot: "0000:41:00.0-p1", Device: "c1", Port: 1, Transport: "ib", Pool: "ib"}}}
	s.History.Follow(spec)
	wantPools(t, s, "ib: c0 c1! c2 c3")
	spec.Forget = []v1alpha1.ForgetRequest{{Slot: "0000:41:00.0-p1", Time: metav1.Now()}}
	for range 2 {
		s.History.Follow(spec)
		wantPools(t, s, "ib: c0 c2 c3")
	}
}

func TestSoftwareDevicesKeepTheirRailsUnderOtherNames(t *testing.T) {
	rxe := func(name, guid string) adapter {
		return adapter{Name: name, Files: files{"node_guid": "5054:00ff:fe00:000" + guid}, Ports: []files{ethernet("eth" + guid)}}
	}
	tree := sysfstest.New(t, rxe("rxe0", "2"), rxe("rxe1", "1"))
	s := &Scanner{Root: tree.Root}
	wantPools(t, s, "roce: rxe0 rxe1")
	tree.Unplug("rxe0")
	tree.Rename("rxe1", "a0")
	wantPools(t, restart(t, s), "roce: rxe0! a0")

	t.Log("its interface has another MAC address")
	tree.Add(rxe("rxe0", "3"))
	wantPools(t, s, "roce: rxe0 a0")
}

func TestAManagementTwinSeenBeforeTheVerbsLoadIsNotMissing(t *testing.T) {
	devices := compute(1, ib())
	tree := sysfstest.New(t, devices[0], adapter{Name: "smi0", Parent: devices[0].Parent, Ports: []files{ib(), ib()}})
	tree.Remove("sys/class/infiniband_verbs")
	s := &Scanner{Root: tree.Root}
	wantPools(t, s, "ib: c0! smi0! smi0!")
	tree.Write("sys/class/infiniband_verbs/uverbs0/ibdev", "c0")
	wantPools(t, s, "ib: c0; skipped: smi0")
}
