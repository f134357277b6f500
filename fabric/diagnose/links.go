package diagnose

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// blameDownLinks takes a port's word that its link is down, which needs no partner.
func (f *fabric) blameDownLinks() {
	down := make([]bool, len(f.ports))
	for _, r := range f.runs {
		for _, e := range r.ends() {
			down[e.index] = down[e.index] || r.foundDown(e)
		}
	}
	for _, p := range f.ports {
		if down[p.index] {
			bad := filter(p.trials, failing.shows)
			f.blame(&fault{
				kind: v1alpha1.FindingPortFault, symptom: failing, cause: cause.LinkDown, ports: []*port{p},
				confirmed: !p.proof.reached || len(bad) > confirmations,
			})
		}
	}
}

// blameDegradedLinks finds the links and PCIe slots that came up below what they should.
func (f *fabric) blameDegradedLinks() {
	usual := f.usualLinkRates()
	for _, p := range f.ports {
		degraded := &fault{kind: v1alpha1.FindingPortSlow, symptom: shortOfTarget, ports: []*port{p}, confirmed: true}
		switch {
		case p.fault != nil || p.capacity == 0:
			continue
		case p.link < usual[p]:
			degraded.cause, degraded.limit, degraded.usualLimit = cause.LinkRate, p.link, usual[p]
		case float64(p.pcie.BitsPerSecond) < nearly*min(float64(p.pcie.MaxBitsPerSecond), p.payload()):
			degraded.cause, degraded.limit, degraded.usualLimit = cause.PCIe, p.pcie.BitsPerSecond, p.pcie.MaxBitsPerSecond
		default:
			continue
		}
		f.blame(degraded)
	}
}

// usualLinkRates gives the rate of like ports, for each port whose link is below it by accident.
// Like ports are those of one model on one rail.
func (f *fabric) usualLinkRates() map[*port]int64 {
	type kind struct {
		model string
		rail  int32
	}
	usual := map[*port]int64{}
	hardware := filter(f.ports, func(p *port) bool { return p.capacity > 0 })
	fastestOnNode, nodesWith := map[string]int64{}, map[int64]int{}
	uniform := map[string]bool{}
	for _, node := range groupBy(hardware, func(p *port) string { return p.Node }) {
		for _, p := range node {
			fastestOnNode[p.Node] = max(fastestOnNode[p.Node], p.link)
		}
		if len(node) > 1 && !slices.ContainsFunc(node, func(p *port) bool { return p.link != node[0].link }) {
			uniform[node[0].Node] = true
			nodesWith[node[0].link]++
		}
	}
	for _, like := range groupBy(hardware, func(p *port) kind { return kind{p.model, p.rail} }) {
		links, count := make([]int64, len(like)), map[int64]int{}
		for i, p := range like {
			links[i] = p.link
			count[p.link]++
		}
		middle := median(links)
		for _, p := range like {
			// Cables do not degrade all at once, so several nodes with one lower rate throughout are built that way.
			built := uniform[p.Node] && nodesWith[p.link] > 1
			if rare := count[p.link]*3 <= len(like); p.link < middle && !built && (rare || fastestOnNode[p.Node] >= middle) {
				usual[p] = middle
			}
		}
	}
	return usual
}
