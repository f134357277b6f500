package inventory

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/node/history"
)

const (
	stateDown    = "1: DOWN"
	defaultRoute = "Iface Destination Gateway Flags RefCnt Use Metric Mask\n%s 00000000 010200C0 0003 0 0 100 00000000"
)

// cards returns count like cards on buses from first, with one function for each of ports.
// The devices are named by prefix, and so are their netdevs on Ethernet.
func cards(prefix string, first, count int, chip, board string, ports ...files) []adapter {
	var devices []adapter
	for card := range count {
		for function, port := range ports {
			name := fmt.Sprint(prefix, len(devices))
			devices = append(devices, adapter{
				Name: name, Parent: fmt.Sprintf("0000:%02x:00.%d", first+card, function),
				Files: files{"device/vendor": "0x15b3", "device/device": "0x" + chip, "board_id": board},
				Ports: []files{port.With(files{"gid_attrs/ndevs/0": name})},
			})
		}
	}
	return devices
}

func ibAt(gigabits int) files   { return ib().With(files{"rate": fmt.Sprint(gigabits, " Gb/sec (4X)")}) }
func roceAt(gigabits int) files { return ibAt(gigabits).With(files{"link_layer": "Ethernet"}) }
func uncabled(port files) files {
	return port.With(files{"state": stateDown, "phys_state": "3: Disabled"})
}

func compute(count int, port files) []adapter { return cards("c", 0x40, count, "1021", "MT_838", port) }

// pools lists each pool's devices by rail, and then those that are skipped. An unhealthy one has a "!".
func pools(inv Inventory) string {
	members := map[string]string{}
	for _, port := range inv.Statuses() {
		if members[port.Pool] += " " + port.Device; !port.Healthy {
			members[port.Pool] += "!"
		}
	}
	for _, skipped := range inv.Skipped {
		members["skipped"] += " " + skipped.Device
	}
	var parts []string
	for _, pool := range append(v1alpha1.BuiltInPools(), "mine", "skipped") {
		if members[pool] != "" {
			parts = append(parts, pool+":"+members[pool])
		}
	}
	return strings.Join(parts, "; ")
}

func scanWith(t *testing.T, s *Scanner) Inventory {
	t.Helper()
	inv, err := s.Scan(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return inv
}

func wantPools(t *testing.T, s *Scanner, want string) {
	t.Helper()
	if got := pools(scanWith(t, s)); got != want {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestTheFabricAndTheRest(t *testing.T) {
	const four = "c0 c1 c2 c3"
	cage, roceCage := uncabled(ib()), uncabled(roceAt(40))
	other := func(count int, chip string, ports ...files) []adapter {
		return cards("x", 0x10, count, chip, "MT_other", ports...)
	}
	bridge := other(1, "1021", ibAt(100), ibAt(100))
	bridge[1].Files["device/vpd"] = "\x82\x0a\x00MLX:MN=MLNX:SMDL=SW_MNG\x78"
	for name, tc := range map[string]struct {
		fabric, rest  []adapter
		route, layout string
		want          string
	}{
		"NVSwitch bridge":          {fabric: compute(4, ib()), rest: bridge, want: "ib: " + four + "; skipped: x0 x1"},
		"NVSwitch bridge, no root": {rest: cards("x", 5, 1, "1021", "MT_0000001121", ibAt(100)), want: "skipped: x0"},
		"NVSwitch bridge, selected": {
			fabric: compute(1, ib()), rest: bridge, layout: "pools: [{name: mine, selector: {transports: [ib]}}]", want: "mine: c0; skipped: x0 x1",
		},
		"front end":                  {fabric: compute(4, roceAt(200)), rest: other(1, "101d", roceAt(100), roceCage), want: "roce: " + four + "; roceaux: x0; skipped: x1"},
		"equal, with the route":      {fabric: compute(1, roceAt(100)), rest: other(1, "101d", roceAt(100)), route: "x0", want: "roce: c0; roceaux: x0"},
		"equal, without it":          {fabric: compute(1, roceAt(100)), rest: other(1, "101d", roceAt(100)), want: "roce: x0 c0"},
		"the route on a rail":        {fabric: compute(4, roceAt(400)), rest: other(1, "101d", roceAt(25)), route: "c0", want: "roce: " + four + "; roceaux: x0"},
		"one fast, two slow":         {fabric: compute(1, roceAt(400)), rest: other(1, "1015", roceAt(25), roceAt(25)), want: "roce: c0; roceaux: x0 x1"},
		"uncabled storage port":      {fabric: compute(4, ib()), rest: other(1, "1021", cage, roceAt(200)), want: "ib: " + four + "; roce: x1; skipped: x0"},
		"slower storage cards":       {fabric: compute(4, ib()), rest: other(2, "1021", ibAt(200)), want: "ib: " + four + "; ibaux: x0 x1"},
		"half-cabled cards":          {fabric: cards("c", 1, 2, "101b", "a", ib(), cage), want: "ib: c0 c2; skipped: c1 c3"},
		"one half-cabled card":       {fabric: cards("c", 1, 1, "101b", "a", ib(), cage), want: "ib: c0 c1!"},
		"a lone dead adapter":        {fabric: compute(1, cage), want: "ib: c0!"},
		"the switches are off":       {fabric: compute(4, roceCage), rest: other(1, "101d", roceAt(100)), want: "roce: c0! c1! c2! c3!; roceaux: x0"},
		"a dead like adapter":        {fabric: compute(4, ib()), rest: cards("x", 1, 1, "1021", "MT_838", cage), want: "ib: x0! " + four},
		"a dead spare part":          {fabric: compute(4, ib()), rest: other(1, "1021", cage), want: "ib: x0! " + four},
		"a slow spare part":          {fabric: compute(3, ib()), rest: other(1, "1023", ibAt(100)), want: "ib: x0 c0 c1 c2"},
		"one slower storage card":    {fabric: compute(4, ib()), rest: other(1, "1021", ibAt(200)), want: "ib: " + four + "; ibaux: x0"},
		"two spares with a new chip": {fabric: compute(6, ib()), rest: other(2, "1023", ib()), want: "ib: x0 x1 " + four + " c4 c5"},
		"a spare with a new chip":    {fabric: compute(3, ib()), rest: other(1, "1023", ib()), want: "ib: x0 c0 c1 c2"},
		"two batches":                {fabric: compute(4, ib()), rest: other(2, "1021", ib()), want: "ib: x0 x1 " + four},
		"a link that has dropped": {
			fabric: cards("c", 1, 2, "101b", "a", ib(), cage.With(files{"counters/link_downed": "255"})), want: "ib: c0 c1! c2 c3!",
		},
		"a selector overrules": {
			fabric: compute(4, ib()), rest: other(1, "101b", ibAt(100), cage),
			layout: "pools: [{name: ib, selector: {boardIDs: [MT_other]}}]", want: "ib: x0 x1! " + four,
		},
		"what a configured pool leaves": {
			fabric: compute(4, ib()), rest: other(1, "101b", ibAt(100)),
			layout: "pools: [{name: mine, selector: {boardIDs: [MT_838]}}]", want: "ib: x0; mine: " + four,
		},
	} {
		t.Run(name, func(t *testing.T) {
			tree := sysfstest.New(t, slices.Concat(tc.fabric, tc.rest)...)
			if tc.route != "" {
				tree.Write("proc/net/route", fmt.Sprintf(defaultRoute, "vlan7"))
				tree.Write("sys/class/net/vlan7/lower_"+tc.route, "")
			}
			wantPools(t, &Scanner{Root: tree.Root, Layout: layoutOf(t, tc.layout)}, tc.want)
		})
	}
}

func TestAManagementTwinIsSkipped(t *testing.T) {
	devices := compute(1, ib())
	tree := sysfstest.New(t, devices[0], adapter{Name: "a_smi0", Parent: devices[0].Parent, Ports: []files{ib(), ib()}})
	tree.Remove("sys/class/infiniband_verbs/uverbs1")
	wantPools(t, &Scanner{Root: tree.Root}, "ib: c0; skipped: a_smi0")
	tree.Remove("dev/infiniband/uverbs0")
	wantPools(t, &Scanner{Root: tree.Root}, "ib: c0!; skipped: a_smi0")
}

func restart(t *testing.T, s *Scanner) *Scanner {
	t.Helper()
	if err := s.History.Save(s.Root); err != nil {
		t.Fatal(err)
	}
	past, err := history.Load(s.Root)
	if err != nil {
		t.Fatal(err)
	}
	return &Scanner{Root: s.Root, History: past}
}

func TestAPortThatHasBeenUpIsNeverAnEmptyCage(t *testing.T) {
	tree := sysfstest.New(t, cards("c", 1, 2, "101b", "a", ib(), uncabled(ib()))...)
	s := &Scanner{Root: tree.Root}
	wantPools(t, s, "ib: c0 c2; skipped: c1 c3")
	setStates := func(state string) {
		tree.SetState("c1", 1, state)
		tree.SetState("c3", 1, state)
	}
	setStates("4: ACTIVE")
	wantPools(t, s, "ib: c0 c1 c2 c3")
	setStates(stateDown)
	const pulled = "ib: c0 c1! c2 c3!"
	wantPools(t, restart(t, s), pulled)

	for _, tc := range []struct {
		published v1alpha1.Port
		heartbeat *metav1.Time
		want      string
	}{
		{v1alpha1.Port{State: "ACTIVE"}, nil, pulled},
		{v1alpha1.Port{State: "DOWN"}, &metav1.Time{}, pulled},
		{v1alpha1.Port{State: "DOWN", NeverUp: true}, &metav1.Time{}, "ib: c0 c2; skipped: c1 c3"},
		{v1alpha1.Port{State: "DOWN"}, nil, "ib: c0 c2; skipped: c1 c3"},
	} {
		tc.published.Transport, tc.published.Slot = v1alpha1.TransportIB, "0000:01:00.1-p1"
		s := &Scanner{Root: tree.Root}
		wantPools(t, s, "ib: c0 c2; skipped: c1 c3")
		s.Recall(v1alpha1.RDMANodeStatus{HeartbeatTime: tc.heartbeat, Ports: []v1alpha1.Port{tc.published}})
		wantPools(t, s, tc.want)
	}
}

func TestASparePartTakesOverItsSlot(t *testing.T) {
	tree := sysfstest.New(t, compute(4, ib())...)
	s := &Scanner{Root: tree.Root}
	wantPools(t, s, "ib: c0 c1 c2 c3")
	tree.Remove("sys/class/infiniband/c0")
	tree.Add(cards("x", 0x40, 1, "101b", "older", ibAt(200))[0])
	wantPools(t, restart(t, s), "ib: x0 c1 c2 c3")

	t.Log("clearing its flaps does not move it")
	tree.Write("sys/class/infiniband/x0/ports/1/rate", "25 Gb/sec (1X)")
	tree.Add(cards("x", 0x40, 1, "101b", "older", ibAt(200), ibAt(200))[1])
	before := pools(scanWith(t, s))
	s.History.Follow(v1alpha1.RDMANodeSpec{Forget: []v1alpha1.ForgetRequest{{Slot: "0000:40:00.0-p1", Time: metav1.Now()}}})
	wantPools(t, s, before)
}

func TestNoFailureMovesAPortToAnotherPool(t *testing.T) {
	devices := slices.Concat(cards("c", 0x40, 2, "1021", "a", roceAt(200), roceAt(200)), cards("x", 1, 1, "101d", "b", roceAt(100)))
	for seed := range uint64(8) {
		tree, random := sysfstest.New(t, devices...), rand.New(rand.NewPCG(seed, 0))
		s := &Scanner{Root: tree.Root}
		wantPools(t, s, "roce: c0 c1 c2 c3; roceaux: x0")
		for _, i := range random.Perm(len(devices)) {
			switch path := "sys/class/infiniband/" + devices[i].Name; random.IntN(3) {
			case 0:
				tree.Remove(path)
			case 1:
				tree.Write(path+"/ports/1/rate", "10 Gb/sec (1X QDR)")
			default:
				tree.SetState(devices[i].Name, 1, stateDown)
			}
			s = restart(t, s)
			inv, err := s.Scan(time.Now())
			moved := slices.ContainsFunc(inv.Statuses(), func(p v1alpha1.Port) bool { return (p.Device == "x0") != (p.Pool == "roceaux") || p.NeverUp })
			if err != nil || moved || len(inv.Skipped) > 0 {
				t.Fatalf("seed %d: %s, %v", seed, pools(inv), err)
			}
		}
	}
}
