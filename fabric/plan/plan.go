// Package plan decides which ports to pair, in which rounds. It does no I/O.
package plan

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/chunk"
)

// MaxResults is the most results that one plan may call for. It admits the quick suite on 5,000 nodes of eight ports.
const MaxResults = 500_000

// DefaultPeers is the number of partners that a test gives each port unless it is told otherwise.
const DefaultPeers = 3

// AllPeers asks Rounds to pair every port with every other on its rail.
const AllPeers = math.MaxInt32

// ErrTooLarge is the refusal of more than MaxResults.
var ErrTooLarge = errors.New("the plan has more than 500,000 results; lower peers, list fewer tests or select fewer nodes")

// Port is a port to be tested.
type Port struct {
	v1alpha1.PortRef

	Rail      int32              `json:"rail"`
	Transport v1alpha1.Transport `json:"transport"`
	// Netdev is the port's interface on its host, if it has one.
	Netdev string `json:"netdev,omitempty"`
	// Uplink names the PCIe link that the port shares with others of its node, if it is known.
	Uplink string `json:"uplink,omitempty"`
	// Params are its pool's settings, as in "tos=106".
	Params string `json:"params,omitempty"`
	// LinkBitsPerSecond is zero if the link reports no rate.
	LinkBitsPerSecond int64 `json:"linkBitsPerSecond,omitempty"`
	// Group is the node's value of the topology key.
	Group string `json:"group,omitempty"`
	Role  Role   `json:"role,omitempty"`
	// Partial is set if the test leaves out some of the node's ports, which then are not missing.
	Partial bool `json:"partial,omitempty"`
}

// Role is why a port is in a test.
type Role int

// The roles.
const (
	SubjectAndPartner Role = iota
	// SubjectOnly is tested, but is not chosen as another port's partner.
	SubjectOnly
	// PartnerOnly takes part only if a subject needs a partner on its node.
	PartnerOnly
)

// Pair is two ports that test each other.
type Pair struct {
	A, B Port
	// SpeedOnly marks a retest that needs only the tests that fill the link.
	SpeedOnly bool
}

// Wants reports whether the pair runs tests with this traffic.
func (p Pair) Wants(traffic v1alpha1.Traffic) bool {
	return !p.SpeedOnly || traffic == v1alpha1.TrafficLineRate
}

// inTurn returns the nth of some pairs, in which the ends take turns to send first. All ports of a
// leaf sending at once would overfill even a non-blocking fabric's uplinks under ECMP.
func inTurn(n int, a, b Port) Pair {
	if n%2 == 0 {
		return Pair{A: b, B: a}
	}
	return Pair{A: a, B: b}
}

// Direction is a pair with its roles assigned.
type Direction struct{ Client, Server Port }

// Directions returns both directions of p, or the only one of a port paired with itself.
func (p Pair) Directions() []Direction {
	if p.A == p.B {
		return []Direction{{p.A, p.A}}
	}
	return []Direction{{p.A, p.B}, {p.B, p.A}}
}

// Round is a set of pairs that can run at once, because no port is in two of them.
type Round []Pair

// Runs counts the directions of all of r's pairs.
func (r Round) Runs() int {
	runs := 0
	for _, pair := range r {
		runs += len(pair.Directions())
	}
	return runs
}

// Options shapes a plan.
type Options struct {
	// Peers is the number of partners for each port, at least 1.
	Peers int
	// Tests is the number of tests that run in each direction of each pair, at least 1.
	Tests int
	// Cross chooses partners on other rails, one on each of Peers nodes.
	Cross bool
}

// Rounds gives each port Peers partners, or all there are, from other groups where it can. Some get
// more, to make up the numbers of others. A port for which there is none is paired with itself.
//
// Without groups and roles a plan has at most Peers+1 rounds. It does not depend on the order of ports.
func Rounds(ports []Port, opts Options) ([]Round, error) {
	ports = slices.SortedFunc(slices.Values(ports), func(a, b Port) int { return ComparePorts(a.PortRef, b.PortRef) })
	choose := alongRails
	if opts.Cross {
		choose = acrossRails
	}
	return Schedule(withLeftovers(ports, choose(ports, opts.Peers)), opts.Tests)
}

func alongRails(ports []Port, peers int) iter.Seq[Pair] {
	return func(yield func(Pair) bool) {
		rails := map[int32][]Port{}
		for _, port := range ports {
			rails[port.Rail] = append(rails[port.Rail], port)
		}
		for _, rail := range slices.Sorted(maps.Keys(rails)) {
			for pair := range partners(rails[rail], peers) {
				if !yield(pair) {
					return
				}
			}
		}
	}
}

// acrossRails pairs nodes, and joins their ports with another shift of rails each time.
func acrossRails(ports []Port, peers int) iter.Seq[Pair] {
	return func(yield func(Pair) bool) {
		rails := railsOf(ports)
		if len(rails) < 2 {
			return
		}
		var firsts []Port
		portsOf, pairings := map[string][]Port{}, map[string]int{}
		for _, node := range chunk.By(ports, func(p Port) string { return p.Node }) {
			firsts, portsOf[node[0].Node] = append(firsts, node[0]), node
		}
		for nodes := range partners(firsts, peers) {
			a, b := nodes.A.Node, nodes.B.Node
			shift := 1 + pairings[a]%(len(rails)-1)
			pairings[a]++
			pairings[b]++
			for _, pair := range shifted(portsOf[a], portsOf[b], rails, shift) {
				if !yield(pair) {
					return
				}
			}
		}
	}
}

// partners pairs sorted ports, each of another node.
func partners(ports []Port, peers int) iter.Seq[Pair] {
	hasRole := slices.ContainsFunc(ports, func(p Port) bool { return p.Role != SubjectAndPartner })
	grouped := slices.ContainsFunc(ports, func(p Port) bool { return p.Group != ports[0].Group })
	if hasRole || grouped && peers < len(ports)-1 {
		return newPeerSelector(ports, peers).pairs
	}
	return roundRobin(ports, peers)
}

// withLeftovers follows pairs with one for each port that they leave out, unless its whole node is
// spare. A node's results thus show all of its rails, and so which rails another node lacks.
func withLeftovers(ports []Port, pairs iter.Seq[Pair]) iter.Seq[Pair] {
	return func(yield func(Pair) bool) {
		paired, involved := map[v1alpha1.PortRef]bool{}, map[string]bool{}
		for pair := range pairs {
			paired[pair.A.PortRef], paired[pair.B.PortRef] = true, true
			involved[pair.A.Node], involved[pair.B.Node] = true, true
			if !yield(pair) {
				return
			}
		}
		for _, port := range ports {
			if !paired[port.PortRef] && (port.Role != PartnerOnly || involved[port.Node]) && !yield(Pair{A: port, B: port}) {
				return
			}
		}
	}
}

// Match pairs each port of a with the port of b on the same rail or, with cross, on the next.
func Match(a, b []Port, cross bool) []Pair {
	rails := railsOf(slices.Concat(a, b))
	switch {
	case !cross:
		return shifted(a, b, rails, 0)
	case len(rails) > 1:
		return shifted(a, b, rails, 1)
	}
	return nil
}

func shifted(a, b []Port, rails []int32, shift int) []Pair {
	var pairs []Pair
	for _, port := range a {
		at, _ := slices.BinarySearch(rails, port.Rail)
		rail := rails[(at+shift)%len(rails)]
		if i := slices.IndexFunc(b, func(other Port) bool { return other.Rail == rail }); i >= 0 {
			pairs = append(pairs, Pair{A: port, B: b[i]})
		}
	}
	return pairs
}

func railsOf(ports []Port) []int32 {
	rails := map[int32]bool{}
	for _, port := range ports {
		rails[port.Rail] = true
	}
	return slices.Sorted(maps.Keys(rails))
}

// ComparePorts orders ports by node, device and number.
func ComparePorts(a, b v1alpha1.PortRef) int {
	return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Device, b.Device), cmp.Compare(a.Port, b.Port))
}
