// Package meshsim models the hosts and the fabric under the monitor, and runs package mesh on them.
//
// It has much that the mesh does not assume: hosts whose adapters stop before their agents do, stalls that
// an agent does not notice, congestion in bursts, and switch ports that are slow to forward.
// docs/monitor.md lists what it leaves out.
package meshsim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/linkstate"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
)

// Forever is the length of a fault that does not end.
const Forever = time.Duration(math.MaxInt64 / 2)

const (
	leafSize = 16
	// uplinks is how many paths join two leaves.
	uplinks = 8
)

// Config describes a healthy cluster with one pool.
type Config struct {
	Nodes, Rails int
	// Transport is also the pool's name. On InfiniBand, connections are made over another network.
	Transport v1alpha1.Transport
	// Background is the share of packets that are lost anywhere.
	Background float64
	Seed       uint64
}

// A Cluster is not safe for concurrent use.
type Cluster struct {
	Config

	Hosts []*Host
	// Now is the time since its start. Faults and disturbances begin then.
	Now time.Duration

	random     *rand.Rand
	byAddress  map[netip.Addr]*Port
	leafFaults map[leaf]*leafFault
}

type leaf struct{ rail, number int }

// A leafFault loses packets on some of a leaf's uplinks.
type leafFault struct {
	span

	uplinks int
	loss    float64
}

// A span is a time that ends before to.
type span struct{ from, to time.Duration }

func (s span) has(t time.Duration) bool { return s.from <= t && t < s.to }

func (s span) overlaps(other span) bool { return s.from < other.to && other.from < s.to }

// A Host is one node.
type Host struct {
	Name  string
	Ports []*Port

	cluster *Cluster
	// The agent is not running, gets no processor, or cannot be called.
	stopped, stalled, unreachable span
	// The adapters move no packet, show their links as down, or are slow to make queue pairs.
	dead, linksDown, slowFirmware span
	// disturbed covers all of those.
	disturbed span

	// token changes when the agent starts, and reported is the end of its last report.
	token    uint64
	reported time.Duration
}

// A Port is one of a host's.
type Port struct {
	host    *Host
	leaf    leaf
	slot    string
	address netip.Addr
	fault   PortFault
	faulty  span

	congestion float64
	congested  span

	// open is set once the agent has been told of it.
	open  bool
	flows []*flow
	// clean is how many more probes get through before the background loses one.
	clean int
}

// A PortFault gives the shares of packets that a port loses.
type PortFault struct {
	Receiving, Sending float64
	// OnlyLarge spares small packets.
	OnlyLarge bool
}

// Silent is a port that moves nothing, while its link stays up.
var Silent = PortFault{Receiving: 1, Sending: 1}

// New returns a cluster whose hosts are named n1 and so on.
func New(config Config) *Cluster {
	c := &Cluster{Config: config, random: rand.New(rand.NewPCG(config.Seed, 1)), byAddress: map[netip.Addr]*Port{}, leafFaults: map[leaf]*leafFault{}}
	for i := range config.Nodes {
		h := &Host{Name: fmt.Sprint("n", i+1), cluster: c, token: c.random.Uint64()}
		for rail := range config.Rails {
			p := &Port{
				host: h, leaf: leaf{rail, i / leafSize}, slot: fmt.Sprintf("0000:%02x:00.0-p1", 0x18+rail),
				address: netip.AddrFrom4([4]byte{10, byte(rail), byte(i >> 8), byte(i)}), clean: c.probesToLoss(),
			}
			h.Ports, c.byAddress[p.address] = append(h.Ports, p), p
		}
		c.Hosts = append(c.Hosts, h)
	}
	return c
}

func (c *Cluster) probesToLoss() int {
	if c.Background == 0 {
		return math.MaxInt
	}
	return int(c.random.ExpFloat64() / (2 * c.Background))
}

func (c *Cluster) from(length time.Duration) span { return span{c.Now, c.Now + length} }

// Break gives the port a fault for some time.
func (p *Port) Break(fault PortFault, length time.Duration) {
	p.fault, p.faulty = fault, p.host.cluster.from(length)
}

// BreakUplinks has some of the uplinks of the port's leaf lose this share of packets. With all eight and 1, the leaf is cut off.
func (p *Port) BreakUplinks(count int, loss float64, length time.Duration) {
	p.host.cluster.leafFaults[p.leaf] = &leafFault{p.host.cluster.from(length), count, loss}
}

// RDMANode returns what the host's device plugin would show.
func (h *Host) RDMANode() *v1alpha1.RDMANode {
	node := &v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{Name: h.Name}}
	for rail, p := range h.Ports {
		port := v1alpha1.Port{
			Device: fmt.Sprint("mlx5_", rail), Port: 1, Slot: p.slot, Rail: int32(rail), MTU: 9000,
			Transport: h.cluster.Transport, Pool: string(h.cluster.Transport), State: v1alpha1.PortStateActive, Healthy: true,
		}
		if h.linksDown.has(h.cluster.Now) {
			port.State, port.Healthy = linkstate.Down, false
		}
		node.Status.Ports = append(node.Status.Ports, port)
	}
	return node
}

func (p *Port) endpoint() monitorapi.Endpoint {
	return monitorapi.Endpoint{Address: netip.AddrPortFrom(p.address, 61921), Token: p.host.token}
}
