// Package simulate models RDMA fabrics with known faults, and tests them as the operator would.
//
// It has much that diagnosis does not assume: switches whose uplinks flows share, unlike nodes, noise
// with heavy tails, and disturbances that last for several rounds. docs/fault-location.md lists what
// it leaves out.
package simulate

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

// Config describes a healthy fabric. The zero value of each field but the first two gives an ideal one.
type Config struct {
	Nodes, Rails int
	// LeafSize is the number of nodes on each rail's leaf switches, or zero for one switch.
	LeafSize int
	// Oversubscription is a leaf's bandwidth to its nodes, over that to the spines.
	Oversubscription float64
	// ECMP hashes each flow to one spine. Otherwise routing is adaptive, and spreads flows evenly.
	ECMP bool
	// Labelled puts each node's leaf in its topology group. Shuffled cables the nodes out of the order of their names.
	Labelled, Shuffled bool
	// Older is the share of nodes with 200 Gb/s adapters, and OlderSlots of those with 400 Gb/s adapters in PCIe 4 slots.
	Older, OlderSlots float64
	// Software makes the ports software, whose rates are low and vary threefold.
	Software bool

	// Noise scales how much of its rate each run loses, by Student's t distribution with 3 degrees of freedom.
	Noise float64
	// Spread is the standard deviation of each port's lasting difference from the rest, and of each node's.
	Spread float64
	// Stalls is the chance in each round that a node starts to run 10 to 50% slower. One stall in four goes on for another round.
	Stalls float64
	// Loss is the share of runs that fail on healthy ports. Bursts is the part of that which strikes a whole node for a round.
	Loss, Bursts float64
	// Busy is the share of nodes whose ports carry a job.
	Busy float64
}

// A Fabric is a simulated pool of ports.
type Fabric struct {
	Config

	// Ports holds the ports by node, and then by rail.
	Ports []plan.Port
	// Faults are those that have been put in.
	Faults []*Fault

	random *rand.Rand
	nodes  []*node
	ports  map[v1alpha1.PortRef]*port
}

type node struct {
	leaf int
	busy bool
	// speed is its lasting share of the usual rate, and loss its multiple of the fabric's.
	speed, loss float64
	// stall is the share of its rate that it has lost in this round, and silent is set if it fails all runs in it.
	stall  float64
	silent bool
}

type port struct {
	*node

	speed float64
	facts v1alpha1.PortFacts
}

const (
	linkRate = 400e9
	// efficiency is the share of a link's rate that is left for payload.
	efficiency = 0.94
)

// NodeName returns the name of the ith node.
func NodeName(i int) string { return fmt.Sprintf("node-%04d", i) }

// New returns a healthy fabric. The same seed gives the same fabric, and the same results.
func New(config Config, seed uint64) *Fabric {
	f := &Fabric{Config: config, random: rand.New(rand.NewPCG(seed, 1)), ports: map[v1alpha1.PortRef]*port{}}
	f.LeafSize, f.Oversubscription = cmp.Or(f.LeafSize, f.Nodes), cmp.Or(f.Oversubscription, 1)
	places := f.random.Perm(f.Nodes)
	for i := range f.Nodes {
		if !f.Shuffled {
			places[i] = i
		}
		f.addNode(NodeName(i), places[i]/f.LeafSize)
	}
	return f
}

func (f *Fabric) addNode(name string, leaf int) {
	const lossSpread = 0.3
	n := &node{
		leaf: leaf, busy: f.random.Float64() < f.Busy, speed: 1 + f.Spread*f.random.NormFloat64(),
		loss: math.Exp(lossSpread*f.random.NormFloat64() - lossSpread*lossSpread/2),
	}
	f.nodes = append(f.nodes, n)
	model, link, slot := "new", int64(linkRate), int64(linkRate)
	switch kind := f.random.Float64(); {
	case kind < f.Older:
		model, link, slot = "old", linkRate/2, linkRate/2
	case kind < f.Older+f.OlderSlots:
		slot = linkRate / 2
	}
	for rail := range int32(f.Rails) {
		planned := plan.Port{
			PortRef: v1alpha1.PortRef{Node: name, Device: fmt.Sprint("mlx5_", rail), Port: 1},
			Rail:    rail, Transport: v1alpha1.TransportRoCE, LinkBitsPerSecond: link,
		}
		if f.Labelled {
			planned.Group = fmt.Sprint("leaf-", leaf)
		}
		f.Ports = append(f.Ports, planned)
		f.ports[planned.PortRef] = &port{node: n, speed: 1 + f.Spread*f.random.NormFloat64(), facts: v1alpha1.PortFacts{
			Model: model, Software: f.Software, LinkBitsPerSecond: link, PCIe: v1alpha1.PCIeFacts{BitsPerSecond: slot, MaxBitsPerSecond: slot},
		}}
	}
}

// Port returns one port of the ith node.
func (f *Fabric) Port(node, rail int) v1alpha1.PortRef {
	return v1alpha1.PortRef{Node: NodeName(node), Device: fmt.Sprint("mlx5_", rail), Port: 1}
}

// IsBusy reports whether a port carries a job.
func (f *Fabric) IsBusy(ref v1alpha1.PortRef) bool { return f.ports[ref].busy }

// Choose puts only these nodes under test, and makes the others their partners.
func (f *Fabric) Choose(nodes ...int) {
	for i := range f.Ports {
		f.Ports[i].Role = plan.PartnerOnly
		if slices.ContainsFunc(nodes, func(node int) bool { return f.Ports[i].Node == NodeName(node) }) {
			f.Ports[i].Role = plan.SubjectOnly
		}
	}
}

// rate is the most that the port can move in this round.
func (p *port) rate() float64 {
	limit := float64(min(p.facts.LinkBitsPerSecond, p.facts.PCIe.BitsPerSecond))
	return limit * min(efficiency*p.speed*p.node.speed, 0.99) * (1 - p.stall)
}

func (f *Fabric) between(low, high float64) float64 { return low + (high-low)*f.random.Float64() }

func (f *Fabric) chance(p float64) bool { return f.random.Float64() < p }

// disturb moves each node on to the next round.
func (f *Fabric) disturb() {
	for _, n := range f.nodes {
		switch {
		case n.stall > 0 && f.chance(0.25):
		case f.chance(f.Stalls):
			n.stall = f.between(0.1, 0.5)
		default:
			n.stall = 0
		}
		n.silent = f.chance(f.Loss * f.Bursts / 2)
	}
}

// noise draws the share of its rate that one run reaches.
func (f *Fabric) noise() float64 {
	if f.Software {
		return f.between(1, 3) / 20_000
	}
	squares := 0.0
	for range 3 {
		squares += math.Pow(f.random.NormFloat64(), 2)
	}
	return math.Exp(-f.Noise * math.Abs(f.random.NormFloat64()) / math.Sqrt(squares/3))
}
