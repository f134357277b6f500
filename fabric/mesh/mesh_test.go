package mesh

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
)

// Package meshsim tests the mesh against faults. These tests need no fabric.

func listedNode(name string, software bool) *v1alpha1.RDMANode {
	node := &v1alpha1.RDMANode{}
	node.Name, node.Status.Ports = name, []v1alpha1.Port{
		{Device: "mlx5_0", Port: 1, Slot: "a", Transport: "roce", Pool: "roce", Params: "tos=106", State: v1alpha1.PortStateActive, Software: software},
		{Device: "mlx5_1", Port: 1, Slot: "b", Transport: "roce", Pool: "roceaux", State: v1alpha1.PortStateActive},
		{Device: "soft", Port: 1, Transport: "soft", Pool: "soft", State: v1alpha1.PortStateActive},
	}
	return node
}

// advance sets the nodes again, as the operator does, and has each report its flows as answered, with any changes.
func advance(m *Mesh, nodes int, software bool, change func(node int, report *monitorapi.Report)) {
	reports := map[string]*monitorapi.Report{}
	for i := range nodes {
		name := fmt.Sprint("n", i)
		m.SetNode(listedNode(name, software), "", time.Time{})
		said := monitorapi.PortReport{Slot: "a", Endpoint: monitorapi.Endpoint{Address: netip.AddrPortFrom(netip.IPv6Loopback(), uint16(i)), Token: 1}}
		for _, flow := range m.Assignment(name).Ports[0].Flows {
			said.Flows = append(said.Flows, monitorapi.FlowReport{ID: flow.ID, Answered: 12})
		}
		if reports[name] = (&monitorapi.Report{Ports: []monitorapi.PortReport{said}}); change != nil {
			change(i, reports[name])
		}
	}
	m.Advance(reports)
}

func TestAJoiningNodeDisturbsFewOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, nodes := range []int{2, 3, 4, 5, fewPorts - 1, fewPorts + 1, 20 + random.IntN(50), 100 + random.IntN(500)} {
		var m Mesh
		advance(&m, nodes, false, nil)
		var before []monitorapi.Assignment
		for i := range nodes {
			before = append(before, m.Assignment(fmt.Sprint("n", i)))
		}
		for _, p := range m.pools["roce"].ports {
			sent := len(p.flows()) / sizes
			if answered := len(p.pairs) - sent; sent > peers || answered > peers || min(sent, answered) < min(nodes-1, peers-1) {
				t.Errorf("of %d nodes, %s probes %d and is probed by %d", nodes, p.ref.Node, sent, answered)
			}
		}
		advance(&m, nodes+1, false, nil)
		changed := 0
		for i := range nodes {
			if !slices.Equal(before[i].Ports[0].Flows, m.Assignment(fmt.Sprint("n", i)).Ports[0].Flows) {
				changed++
			}
		}
		if changed == 0 || changed > peers {
			t.Errorf("of %d nodes, %d got other flows", nodes, changed)
		}
	}
}

func TestOnlyFabricPortsAreProbedWithTheirPoolsSettings(t *testing.T) {
	var m Mesh
	advance(&m, 2, false, nil)
	version := m.AssignmentVersion("n0")
	advance(&m, 2, false, nil)
	if ports := m.Assignment("n0").Ports; len(ports) != 1 || ports[0].IAParams != "mlx5_0 1 cm=rdma tos=106" || m.AssignmentVersion("n0") != version {
		t.Errorf("got %+v in version %d, which was %d", ports, m.AssignmentVersion("n0"), version)
	}
	m.KeepNodes(func(name string) bool { return name == "n0" })
	advance(&m, 1, false, nil)
	if flows := m.Assignment("n0").Ports[0].Flows; len(flows) > 0 || len(m.pools["roce"].pairs) > 0 {
		t.Errorf("a node that has gone still has %+v", flows)
	}
}

func TestAFullProbeFillsOnePacket(t *testing.T) {
	for _, c := range []struct {
		transport v1alpha1.Transport
		mtu, want int
	}{{"ib", 2044, 4096}, {"roce", 1500, 1024}, {"roce", 4191, 2048}, {"roce", 4192, 4096}, {"roce", 9000, 4096}, {"roce", 0, 4096}, {"iwarp", 9000, 9000}} {
		if got := fullSize(v1alpha1.Port{Transport: c.transport, MTU: int32(c.mtu)}); got != c.want {
			t.Errorf("%s with MTU %d: got %d, want %d", c.transport, c.mtu, got, c.want)
		}
	}
}

func TestWhichLossesAStallExcuses(t *testing.T) {
	type flows = [sizes]monitorapi.FlowReport
	both := func(flow monitorapi.FlowReport) flows { return flows{flow, flow} }
	for name, c := range map[string]struct {
		software bool
		stall    time.Duration
		flows    flows
		want     uint64
	}{
		"no connection":                      {false, 0, both(monitorapi.FlowReport{Unconnected: 1}), 2},
		"no connection to a stalled host":    {false, time.Second, both(monitorapi.FlowReport{Unconnected: 1}), 0},
		"an adapter needs no host":           {false, time.Minute, both(monitorapi.FlowReport{Late: 1, Stuck: 1}), 4},
		"a paused software device":           {true, time.Second, both(monitorapi.FlowReport{Late: 1}), 0},
		"one flow of a software device":      {true, time.Second, flows{full: {Late: 1}}, 1},
		"a software device stuck for longer": {true, time.Second, both(monitorapi.FlowReport{Late: 1, Stuck: 1}), 4},
		"a software device paused as long":   {true, 3 * time.Second, both(monitorapi.FlowReport{Late: 1, Stuck: 1}), 0},
	} {
		var m Mesh
		for range 2 * settleRounds {
			advance(&m, 2, c.software, nil)
		}
		advance(&m, 2, c.software, func(node int, report *monitorapi.Report) {
			if node == 1 {
				report.Stall = c.stall
				return
			}
			for size := range sizes {
				c.flows[size].ID = report.Ports[0].Flows[size].ID
			}
			report.Ports[0].Flows = c.flows[:]
		})
		if got := slices.Collect(m.Ports("n0"))[0].Lost; got != c.want {
			t.Errorf("%s: %d lost, want %d", name, got, c.want)
		}
	}
}

func TestAPortWithoutEvidenceBecomesUnknown(t *testing.T) {
	var m Mesh
	state := func(node string) PortStatus { return slices.Collect(m.Ports(node))[0] }
	for range 2 * settleRounds {
		advance(&m, 2, false, nil)
	}
	hindered := func(node int, report *monitorapi.Report) {
		if node == 1 {
			report.Ports = []monitorapi.PortReport{{Slot: "a", Obstacle: monitorapi.Obstacle{Cause: "NoAddress"}}}
		}
	}
	for range unknownAfter {
		if advance(&m, 2, false, hindered); state("n1").State != v1alpha1.MonitorHealthy {
			t.Fatalf("in round %d, got %+v", m.round, state("n1"))
		}
	}
	if advance(&m, 2, false, hindered); state("n0").Gap != NoPeer || state("n1").Gap != Hindered || state("n1").State != v1alpha1.MonitorUnknown {
		t.Errorf("got %+v and %+v", state("n0"), state("n1"))
	}
}
