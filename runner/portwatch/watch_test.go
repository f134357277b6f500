package portwatch

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/node/sysfs"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const (
	portDir = "sys/class/infiniband/mlx5_0/ports/1/"
	// lineRate is the bytes in a second at 400 Gb/s.
	lineRate = 50e9
)

// testNode has one 400 Gb/s port, whose byte counters are either the standard ones or a driver's.
type testNode struct {
	*sysfstest.Tree
	*Machine

	t        *testing.T
	standard bool

	mu             sync.Mutex
	sent, received uint64
}

// onNode runs test on a fake clock, from when a runner starts.
func onNode(t *testing.T, standard bool, test func(*testing.T, *testNode)) {
	synctest.Test(t, func(t *testing.T) {
		tree := sysfstest.New(t, sysfstest.Device{
			Name: "mlx5_0", Parent: "0000:18:00.0", Files: sysfstest.Files{"board_id": "MT_0000000838"},
			Ports: []sysfstest.Files{sysfstest.IB().With(sysfstest.Files{"counters/symbol_error": "5", "hw_counters/packet_seq_err": "0"})},
		})
		n := &testNode{Tree: tree, Machine: New(sysfs.Dir(tree.Root)), t: t, standard: standard}
		n.carry(0, 0)
		n.StartMeters()
		test(t, n)
	})
}

func (n *testNode) carry(sent, received uint64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.sent, n.received = n.sent+sent, n.received+received
	if n.standard {
		n.Write(portDir+"counters/port_xmit_data", fmt.Sprint(n.sent/4))
		n.Write(portDir+"counters/port_rcv_data", fmt.Sprint(n.received/4))
	} else {
		n.Write(portDir+"hw_counters/tx_bytes", fmt.Sprint(n.sent))
		n.Write(portDir+"hw_counters/rx_bytes", fmt.Sprint(n.received))
	}
}

// write runs one end of a heavy test of writes, with during in place of the test. It returns how long the start was put off.
func (n *testNode) write(client bool, during func()) (runnerapi.PortReport, time.Duration) {
	job := runnerapi.Job{Adapter: runnerapi.Adapter{Device: "mlx5_0", Port: 1}, Client: client, Heavy: true, Args: "-T P --duration 1s RW 131072"}
	asked := time.Now()
	w := n.Watch(n.t.Context(), job)
	defer w.Close()
	waited := time.Since(asked)
	if !w.Busy() {
		during()
		time.Sleep(time.Second)
	}
	return w.Report(false), waited
}

func nothing() {}

func TestABurstBeforeTheFirstJobMakesAPortBusyUntilItIsQuiet(t *testing.T) {
	onNode(t, true, func(t *testing.T, n *testNode) {
		time.AfterFunc(time.Second, func() { n.carry(0, lineRate/10) })
		if report, _ := n.write(true, nothing); !report.Busy {
			t.Error("a burst of 100 ms went unnoticed")
		}
		time.Sleep(idleWindow)
		if report, _ := n.write(true, nothing); !report.Busy {
			t.Error("one pause cleared the port")
		}
		time.Sleep(maxSamples * sampleInterval)
		if report, _ := n.write(true, nothing); report.Busy {
			t.Error("the port stayed busy")
		}
	})
}

func TestALongQuietTimeDoesNotHideTrafficThatHasJustBegun(t *testing.T) {
	onNode(t, true, func(t *testing.T, n *testNode) {
		time.Sleep(5*time.Minute + time.Second/2)
		n.carry(lineRate/20, 0)
		if report, waited := n.write(true, nothing); !report.Busy || waited > 0 {
			t.Errorf("after waiting %s: %+v", waited, report)
		}
	})
}

func TestATrickleAndOurOwnRunsLeaveAPortIdle(t *testing.T) {
	for _, standard := range []bool{true, false} {
		onNode(t, standard, func(t *testing.T, n *testNode) {
			var waits time.Duration
			for i := range 60 {
				client := i%2 == 0
				own := func() { n.carry(lineRate/1000, lineRate) }
				if client {
					own = func() { n.carry(lineRate, lineRate/1000) }
				}
				during := own
				if !standard {
					during = func() { time.AfterFunc(1900*time.Millisecond, own) } // counted after the job has ended
				}
				n.carry(1e6, 1e6)
				report, waited := n.write(client, during)
				if waits += waited; report.Busy || report.CountedBytes > lineRate {
					t.Fatalf("standard counters %t, run %d: %+v", standard, i, report)
				}
			}
			if waits > idleWindow+2*(settleTime+idleWindow) {
				t.Errorf("a minute of runs waited for %s", waits)
			}
		})
	}
}

func TestTrafficThatAppearsDuringARun(t *testing.T) {
	onNode(t, true, func(t *testing.T, n *testNode) {
		report, _ := n.write(true, func() {
			n.carry(lineRate, lineRate/16) // mostly retransmissions, each of them answered
			n.Write(portDir+"hw_counters/packet_seq_err", "4000")
		})
		if report.Busy || report.CountedBytes < lineRate*0.9 {
			t.Errorf("under loss: %+v", report)
		}
		if report, _ := n.write(true, func() { n.carry(lineRate, lineRate/2) }); !report.Busy {
			t.Errorf("with others' traffic: %+v", report)
		}
		time.AfterFunc(3*time.Second, func() { n.carry(lineRate, lineRate) })
		if report, _ := n.write(true, func() { t.Error("the next heavy job ran") }); !report.Busy {
			t.Errorf("after that: %+v", report)
		}
	})
}

func TestALoopbackRunIsNotOthersTraffic(t *testing.T) {
	onNode(t, true, func(t *testing.T, n *testNode) {
		var client runnerapi.PortReport
		server, _ := n.write(false, func() { client, _ = n.write(true, func() { n.carry(lineRate, lineRate) }) })
		if client.Busy || server.Busy || client.CountedBytes+server.CountedBytes > 0 {
			t.Errorf("client %+v, server %+v", client, server)
		}
	})
}

func TestALinkThatDropsIsReadAgain(t *testing.T) {
	onNode(t, true, func(t *testing.T, n *testNode) {
		slower := func() { n.Write(portDir+"rate", "200 Gb/sec (2X NDR)") }
		want := runnerapi.PortReport{LinkBitsPerSecond: 400e9, Model: "MT_0000000838"}
		if got, _ := n.write(true, slower); !cmp.Equal(want, got) {
			t.Errorf("the rate should not have been read again: %+v", got)
		}
		want = runnerapi.PortReport{State: "INIT", LinkBitsPerSecond: 200e9, Model: want.Model, Errors: map[string]int64{"symbol_error": 7}}
		if got, _ := n.write(true, func() {
			n.Write(portDir+"counters/symbol_error", "12")
			n.SetState("mlx5_0", 1, "2: INIT")
		}); !cmp.Equal(want, got) {
			t.Errorf("after errors: %+v", got)
		}
	})
}

func TestPortsShareTheirPCIeLinks(t *testing.T) {
	behind := func(rate int64, slot string, uplink int64) attributes {
		return attributes{rate: rate, pcie: []sysfs.PCIeLink{
			{Slot: slot, BitsPerSecond: 400e9, MaxBitsPerSecond: 400e9}, {Slot: "switch", BitsPerSecond: uplink, MaxBitsPerSecond: 800e9},
		}}
	}
	for name, c := range map[string]struct {
		own, other           attributes
		wantRate, wantShared int64
	}{
		"two cards, wide uplink":   {behind(400e9, "a", 800e9), behind(400e9, "b", 800e9), 400e9, 0},
		"two cards, narrow uplink": {behind(400e9, "a", 200e9), behind(400e9, "b", 200e9), 200e9, 100e9},
		"one card":                 {behind(400e9, "a", 800e9), behind(400e9, "a", 800e9), 400e9, 200e9},
		"one card with room":       {behind(200e9, "a", 800e9), behind(200e9, "a", 800e9), 400e9, 0},
		"a slower neighbour":       {behind(400e9, "a", 800e9), behind(100e9, "a", 800e9), 400e9, 300e9},
		"a neighbour that is down": {behind(400e9, "a", 800e9), behind(0, "a", 800e9), 400e9, 0},
	} {
		want := runnerapi.PCIe{BitsPerSecond: c.wantRate, MaxBitsPerSecond: 400e9, SharedBitsPerSecond: c.wantShared}
		if got := pcieOf(c.own, []attributes{c.other}); got != want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestOnlyPortsWithJobsShareACard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tree := sysfstest.New(t, sysfstest.Device{
			Name: "mlx4_0", Parent: "0000:18:00.0", Ports: []sysfstest.Files{sysfstest.IB(), sysfstest.IB()},
			Files: sysfstest.Files{"device/current_link_speed": "32.0 GT/s PCIe", "device/current_link_width": "16"},
		})
		node := New(sysfs.Dir(tree.Root))
		node.StartMeters()
		for i, want := range []int64{0, 200e9} {
			w := node.Watch(t.Context(), runnerapi.Job{Adapter: runnerapi.Adapter{Device: "mlx4_0", Port: int32(i + 1)}})
			if got := w.Report(false).PCIe; got.BitsPerSecond != 400e9 || got.SharedBitsPerSecond != want {
				t.Errorf("port %d: got %+v", i+1, got)
			}
			w.Close()
		}
	})
}

func TestThrottling(t *testing.T) {
	const pressure = "some avg10=0.00 avg60=0.00 avg300=0.00 total=900000\nfull avg10=0.00 avg60=0.00 avg300=0.00 total="
	for name, c := range map[string]struct {
		membership, dir, file, text string
		hardware, software          bool
	}{
		"version 2":            {"0::/", "", "cpu.stat", "nr_throttled 5\nthrottled_usec 400000\nnr_bursts 0", true, true},
		"a moment":             {"0::/", "", "cpu.stat", "throttled_usec 20000", false, false},
		"the host's namespace": {"0::/kubepods/pod1/c1", "kubepods/pod1/c1/", "cpu.stat", "throttled_usec 400000", true, true},
		"the pod's limit":      {"0::/", "", "cpu.stat.local", "throttled_usec 400000", true, true},
		"version 1":            {"5:cpuset:/c1\n4:cpu,cpuacct:/kubepods/c1\n0::/", "cpu/", "cpu.stat", "throttled_time 400000000", true, true},
		"starved":              {"0::/", "", "cpu.pressure", pressure + "500000", true, false},
		"its own threads wait": {"0::/", "", "cpu.pressure", pressure + "1000", false, false},
	} {
		tree := sysfstest.New(t)
		tree.Write("proc/self/cgroup", c.membership)
		tree.Write("sys/fs/cgroup/"+c.dir+"cpu.stat", "nr_periods 0")
		cpu := findCgroup(sysfs.Dir(tree.Root))
		before := cpu.stalls()
		tree.Write("sys/fs/cgroup/"+c.dir+c.file, c.text)
		after := cpu.stalls()
		after.at = before.at.Add(time.Second)
		if hardware, software := after.throttledSince(before, false), after.throttledSince(before, true); hardware != c.hardware || software != c.software {
			t.Errorf("%s: throttled on hardware %t, on software %t", name, hardware, software)
		}
	}
}
