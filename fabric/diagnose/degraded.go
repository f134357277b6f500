package diagnose

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// blameDegradedLinks finds the links and PCIe slots that allow less than they should.
func (f *fabric) blameDegradedLinks() {
	hardware := filter(f.ports, func(p *port) bool { return p.capacity > 0 })
	links, slots := usualLinkRates(hardware), usualSlotRates(hardware)
	for _, p := range hardware {
		degraded := &fault{kind: v1alpha1.FindingPortSlow, symptom: shortOfTarget, ports: []*port{p}, confirmed: true}
		switch slot := max(p.pcie.MaxBitsPerSecond, slots[p]); {
		case p.fault != nil:
			continue
		case p.link < links[p]:
			degraded.cause, degraded.limit, degraded.usualLimit = cause.LinkRate, p.link, links[p]
		case p.pcie.BitsPerSecond > 0 && float64(p.pcie.BitsPerSecond) < nearly*min(float64(slot), p.payload()):
			degraded.cause, degraded.limit, degraded.usualLimit = cause.PCIe, p.pcie.BitsPerSecond, slot
		default:
			continue
		}
		f.blame(degraded)
	}
}

// A kind is a set of similar ports.
type kind struct {
	model string
	rail  int32
}

// usualLinkRates gives the rate of similar ports, for each port that may be held to it. Similar ports are
// those of one model or, if the model is not known, on one rail.
func usualLinkRates(ports []*port) map[*port]int64 {
	link := func(p *port) int64 { return p.link }
	usual := map[*port]int64{}
	for _, like := range groupBy(ports, func(p *port) kind {
		if p.model == "" {
			return kind{rail: p.rail}
		}
		return kind{model: p.model}
	}) {
		common, nodes := commonRate(like, link), groupBy(like, func(p *port) int { return p.node })
		// Nodes chosen for a test may have been chosen for one fault, so their rates set no standard.
		others := nodes
		if partners := filter(nodes, func(node []*port) bool { return node[0].partner }); len(partners) > 0 {
			others = partners
		}
		nodesAt := map[int64]int{}
		for _, node := range filter(others, func(node []*port) bool { return uniform(node, link) }) {
			nodesAt[node[0].link]++
		}
		for _, node := range nodes {
			// Cables do not degrade all at once, so a rate that many nodes have throughout is by design.
			if count := nodesAt[node[0].link]; uniform(node, link) && count > 1 && 3*count > len(others) {
				continue
			}
			for _, p := range node {
				usual[p] = common
			}
		}
	}
	return usual
}

// usualSlotRates gives the most that the slots of similar ports allow, for each port that may be held to it.
// Similar ports are those of one model on one rail, as a server's slots differ.
func usualSlotRates(ports []*port) map[*port]int64 {
	slot := func(p *port) int64 { return p.pcie.MaxBitsPerSecond }
	ports = filter(ports, func(p *port) bool { return slot(p) > 0 })
	onNode := map[int][]*port{}
	for _, p := range ports {
		onNode[p.node] = append(onNode[p.node], p)
	}
	usual := map[*port]int64{}
	for _, like := range groupBy(ports, func(p *port) kind { return kind{p.model, p.rail} }) {
		common, count := commonRate(like, slot), map[int64]int{}
		for _, p := range like {
			count[slot(p)]++
		}
		for _, p := range like {
			// Each generation of PCIe doubles the rate, and a server may well be one behind the rest.
			older := float64(2*slot(p)) >= nearly*float64(common) && uniform(onNode[p.node], slot)
			if rare := 3*count[slot(p)] <= len(like); rare && !older {
				usual[p] = common
			}
		}
	}
	return usual
}

// commonRate is the highest rate that a third of ports reach, and at least two. It is zero if there is none.
func commonRate(ports []*port, rate func(*port) int64) int64 {
	if len(ports) < 2 {
		return 0
	}
	rates := make([]int64, len(ports))
	for i, p := range ports {
		rates[i] = rate(p)
	}
	slices.Sort(rates)
	return rates[len(rates)-max(2, (len(rates)+2)/3)]
}

func uniform(ports []*port, rate func(*port) int64) bool {
	return !slices.ContainsFunc(ports, func(p *port) bool { return rate(p) != rate(ports[0]) })
}
