package meshsim

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/mesh"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
	"github.com/kubedapl/kubedapl/report"
)

var (
	seeds = flag.Int("seeds", 1, "how many times to try each fault")
	first = flag.Uint64("seed", 0, "the first seed")
	days  = flag.Float64("days", 0.05, "how long to disturb a healthy cluster")
)

const roce, ib = v1alpha1.TransportRoCE, v1alpha1.TransportIB

func started(config Config) *Monitor {
	m := NewMonitor(config)
	m.Run(2*time.Minute, nil)
	return m
}

func (m *Monitor) anyFault() bool { return len(m.Faulty())+len(m.wide()) > 0 }

func (m *Monitor) wide() []*mesh.Fault {
	return slices.Collect(maps.Values(m.WideFaults(string(m.Transport))))
}

func (m *Monitor) summaries() []string {
	faults := m.wide()
	for _, port := range m.Faulty() {
		faults = append(faults, port.Fault)
	}
	var summaries []string
	for _, fault := range faults {
		finding := report.MonitorFinding(fault)
		summaries = append(summaries, finding.Summary+". "+finding.Evidence)
	}
	return summaries
}

func (m *Monitor) states() map[v1alpha1.MonitorState]int {
	states := map[v1alpha1.MonitorState]int{}
	for _, h := range m.Hosts {
		for port := range m.Ports(h.Name) {
			states[port.State]++
		}
	}
	return states
}

func TestAFaultyPortIsNamedAloneAndThenCleared(t *testing.T) {
	for _, c := range []struct {
		name           string
		fault          PortFault
		length, within time.Duration
		cause          cause.Cause
	}{
		{"silent", Silent, Forever, 30 * time.Second, ""},
		{"silent for 20 s", Silent, 20 * time.Second, 30 * time.Second, ""},
		{"receives nothing", PortFault{Receiving: 1}, Forever, 30 * time.Second, ""},
		{"receives nothing large", PortFault{Receiving: 1, OnlyLarge: true}, Forever, 30 * time.Second, cause.LargePacketsDropped},
		{"sends nothing large", PortFault{Sending: 1, OnlyLarge: true}, Forever, 30 * time.Second, cause.LargePacketsDropped},
		{"loses 1%", PortFault{Receiving: 0.01, Sending: 0.01}, Forever, 2 * time.Minute, cause.PacketLoss},
		{"loses 1% one way", PortFault{Receiving: 0.01}, Forever, 30 * time.Minute, cause.PacketLoss},
		{"loses 10%", PortFault{Receiving: 0.1, Sending: 0.1}, Forever, 2 * time.Minute, cause.PacketLoss},
	} {
		for _, config := range []Config{{3, 1, roce, 0, 0}, {8, 8, ib, 0, 0}, {48, 1, roce, 1e-4, 0}} {
			t.Run(fmt.Sprintf("%s/%d nodes", c.name, config.Nodes), func(t *testing.T) {
				var times []time.Duration
				for seed := range *seeds {
					config.Seed = *first + uint64(seed)
					m := started(config)
					host := m.Hosts[seed%len(m.Hosts)]
					skew := m.Skew(func() { host.Ports[0].Break(c.fault, c.length) })
					took, named := m.Run(c.within+skew, m.anyFault)
					if times = append(times, took-skew); c.length == Forever {
						m.Run(3*time.Minute, nil)
					}
					faulty := m.Faulty()
					if !named || len(m.summaries()) != 1 || len(faulty) != 1 || faulty[0].Port.Node != host.Name || faulty[0].Fault.Cause != c.cause {
						t.Errorf("seed %d: after %s got %q, and within %s: %t", seed, took, m.summaries(), c.within, named)
						continue
					}
					host.Ports[0].Break(PortFault{}, 0)
					if took, cleared := m.Run(10*time.Minute, func() bool { return !m.anyFault() }); !cleared || took < 50*time.Second && c.cause != cause.PacketLoss {
						t.Errorf("seed %d: cleared %t after %s, want after a minute", seed, cleared, took)
					}
					if _, again := m.Run(3*time.Minute, m.anyFault); again || m.states()[v1alpha1.MonitorHealthy] != config.Nodes*config.Rails {
						t.Errorf("seed %d: after the repair got %q and %v", seed, m.summaries(), m.states())
					}
				}
				slices.Sort(times)
				t.Logf("named after %s (median), %s (95th percentile), %s (most)", times[len(times)/2].Round(time.Second),
					times[len(times)*95/100].Round(time.Second), times[len(times)-1].Round(time.Second))
			})
		}
	}
}

func TestWideTroubleBlamesNoPort(t *testing.T) {
	onRails := func(rails int, fault PortFault) func(*Monitor, time.Duration) {
		return func(m *Monitor, length time.Duration) {
			for _, h := range m.Hosts {
				for _, p := range h.Ports[:rails] {
					p.Break(fault, length)
				}
			}
		}
	}
	onUplinks := func(count int, loss float64) func(*Monitor, time.Duration) {
		return func(m *Monitor, length time.Duration) { m.Hosts[0].Ports[0].BreakUplinks(count, loss, length) }
	}
	lossy, many := PortFault{Receiving: 0.01}, 400
	for _, c := range []struct {
		name  string
		nodes int
		start func(*Monitor, time.Duration)
		// want is empty where any finding or none will do.
		want v1alpha1.FindingKind
	}{
		{"a silent rail", 48, onRails(1, Silent), v1alpha1.FindingRailFault},
		{"a silent rail with more ports than suspects", many, onRails(1, Silent), v1alpha1.FindingRailFault},
		{"a lossy rail", 48, onRails(1, lossy), v1alpha1.FindingRailFault},
		{"a lossy rail with more ports than suspects", many, onRails(1, lossy), v1alpha1.FindingRailFault},
		{"a silent pool", 3, onRails(2, Silent), v1alpha1.FindingFabricFault},
		{"a lossy pool", 48, onRails(2, lossy), v1alpha1.FindingFabricFault},
		{"no large packets anywhere", 48, onRails(2, PortFault{Sending: 1, OnlyLarge: true}), v1alpha1.FindingFabricFault},
		{"a leaf cut off", 48, onUplinks(uplinks, 1), v1alpha1.FindingPartition},
		{"a leaf's uplinks lossy", 64, onUplinks(uplinks, 0.01), v1alpha1.FindingPartition},
		{"one dead uplink", 48, onUplinks(1, 1), ""},
		{"one lossy uplink", 48, onUplinks(1, 0.05), ""},
		{"two nodes", 2, func(m *Monitor, length time.Duration) { m.Hosts[0].Ports[0].Break(Silent, length) }, v1alpha1.FindingInconclusive},
	} {
		if c.nodes == many && *seeds == 1 {
			continue // these take long, and are left to make test-soak
		}
		t.Run(c.name, func(t *testing.T) {
			for seed := range max(*seeds/20, 1) {
				m := started(Config{Nodes: c.nodes, Rails: 2, Transport: roce, Seed: *first + uint64(seed)})
				blamed := func() bool { return len(m.Faulty()) > 0 }
				m.Skew(func() { c.start(m, 5*time.Minute) })
				m.Run(5*time.Minute-monitorapi.Round, blamed)
				// A port that is not yet seen to be in a lossy group may have a path named.
				wide := slices.DeleteFunc(m.wide(), func(f *mesh.Fault) bool { return f.Kind == v1alpha1.FindingPathFault })
				if blamed() || c.want != "" && (len(wide) != 1 || wide[0].Kind != c.want) {
					t.Errorf("seed %d: got %q, want one %s", seed, m.summaries(), c.want)
					continue
				}
				if seed == 0 {
					t.Log(m.summaries(), m.states())
				}
				if m.Run(4*time.Minute, blamed); m.anyFault() || m.states()[v1alpha1.MonitorHealthy] != 2*c.nodes {
					t.Errorf("seed %d: afterwards got %q and %v", seed, m.summaries(), m.states())
				}
			}
		})
	}
}

func TestAWideFaultIsDescribedAsItIsNow(t *testing.T) {
	m := started(Config{Nodes: 16, Rails: 1, Transport: roce, Seed: *first})
	describe := func(fault PortFault) string {
		for _, h := range m.Hosts {
			h.Ports[0].Break(fault, 5*time.Minute)
		}
		m.Run(5*time.Minute, nil)
		if len(m.wide()) != 1 {
			t.Fatalf("got %q", m.summaries())
		}
		return report.MonitorFinding(m.wide()[0]).Summary
	}
	if before, after := describe(PortFault{Sending: 1, OnlyLarge: true}), describe(Silent); !strings.Contains(before, "large") || strings.Contains(after, "large") {
		t.Errorf("got %q, and then %q", before, after)
	}
}

func TestSeveralFaultsAtOnce(t *testing.T) {
	m := started(Config{Nodes: 64, Rails: 4, Transport: roce})
	for _, p := range append(m.Hosts[5].Ports, m.Hosts[20].Ports[0], m.Hosts[40].Ports[0]) {
		p.Break(Silent, Forever)
	}
	m.Hosts[50].Ports[0].Break(PortFault{Sending: 0.02}, Forever)
	m.Run(3*time.Minute, nil)
	if len(m.Faulty()) != 7 || len(m.wide()) > 0 {
		t.Errorf("got %q, want a node's four ports and three more", m.summaries())
	}
}

func TestPortsThatFallSilentTogetherPointToTheirSwitch(t *testing.T) {
	m := started(Config{Nodes: 48, Rails: 1, Transport: roce})
	for _, h := range m.Hosts[:8] {
		h.Ports[0].Break(Silent, 2*time.Minute)
	}
	m.Run(2*time.Minute, nil)
	if faulty := m.Faulty(); len(faulty) != 8 || slices.ContainsFunc(faulty, func(p mesh.PortStatus) bool { return p.Fault.Kind != v1alpha1.FindingPartition }) {
		t.Errorf("got %q", m.summaries())
	}
	if m.Run(2*time.Minute, nil); m.anyFault() {
		t.Errorf("afterwards got %q", m.summaries())
	}
}

func TestOnlyEvidenceOrALapseClosesAFault(t *testing.T) {
	m := started(Config{Nodes: 4, Rails: 1, Transport: roce})
	host, cleared := m.Hosts[0], func() bool { return !m.anyFault() }
	host.Ports[0].Break(Silent, Forever)
	m.Run(time.Minute, nil)
	host.linksDown = m.from(time.Hour) // its cable is out
	if _, closed := m.Run(time.Hour+5*time.Minute, cleared); closed {
		t.Errorf("it closed after %s", m.Now)
	}
	host.stopped = m.from(Forever)
	if took, _ := m.Run(time.Hour, cleared); took < 30*time.Minute || took > 31*time.Minute {
		t.Errorf("without an agent it closed after %s", took)
	}

	m = started(Config{Nodes: 2, Rails: 1, Transport: roce})
	m.Hosts[0].Ports[0].Break(Silent, Forever)
	m.Run(3*time.Minute, nil)
	m.Hosts[0].stopped = m.from(Forever)
	if took, _ := m.Run(time.Hour, cleared); took < 29*time.Minute || took > 31*time.Minute {
		t.Errorf("a wide one closed after %s", took)
	}
}

func TestAFaultOutlastsItsLeaderAndStaysLongerEachTime(t *testing.T) {
	m := started(Config{Nodes: 8, Rails: 1, Transport: ib})
	port, cleared := m.Hosts[0].Ports[0], func() bool { return len(m.Faulty()) == 0 }
	port.Break(Silent, Forever)
	m.Run(time.Minute, nil)
	m.ChangeLeader(time.Minute)
	if _, lost := m.Run(5*time.Minute, cleared); lost || len(m.Faulty()) != 1 {
		t.Fatalf("the new leader has %d faults", len(m.Faulty()))
	}
	port.Break(PortFault{}, 0)
	m.Run(2*time.Minute, cleared)
	for _, want := range []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute} {
		port.Break(Silent, 30*time.Second)
		m.Run(30*time.Second, nil)
		if took, _ := m.Run(time.Hour, cleared); took < want || took > want+15*time.Second {
			t.Errorf("the port returned after %s, want %s", took, want)
		}
	}
}

func TestHealthyHostsAreNeverAFault(t *testing.T) {
	for _, config := range []Config{{32, 8, roce, 1e-5, 1}, {12, 8, ib, 0, 2}, {3, 2, roce, 1e-5, 3}} {
		config.Seed += *first
		t.Run(fmt.Sprint(config.Nodes, " nodes"), func(t *testing.T) {
			m := started(config)
			m.Disturb = true
			faults, changes, open := 0, 0, false
			m.Run(time.Duration(*days*float64(day)), func() bool {
				changed := len(m.Changed())
				if was := open; changed > 0 || len(m.wide()) > 0 {
					if open = m.anyFault(); open && !was {
						faults++
						t.Errorf("after %s: %q", m.Now, m.summaries())
					}
				}
				changes += changed
				return false
			})
			t.Logf("%d faults and %d changes of a node's status in %g days with %+v", faults, changes, *days, m.Disturbances)
		})
	}
}
