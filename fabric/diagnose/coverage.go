package diagnose

import (
	"cmp"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// Coverage says how much of the fabric a test's results speak for. It counts the ports under test,
// and leaves out those that took part only as partners.
type Coverage struct {
	Nodes, Ports int
	// Chosen is set if some nodes were chosen for the test, and others served as partners.
	Chosen bool
	// Loopback counts the ports that had no partner on another node. Soft is set for pool soft, which has no cables.
	Loopback int
	Soft     bool
	// Unjudged counts the ports whose bandwidth could not be measured, as they or their partners were busy.
	Unjudged int
	// Skipped counts the planned runs that were left out for that reason.
	Skipped int
	// Unchecked counts the planned runs whose expect could not be checked, such as UncheckedExample.
	Unchecked        int
	UncheckedExample *v1alpha1.Result
	// Hardware is set if some port has an adapter, and LineRate if some test should fill the link.
	Hardware, LineRate bool
	// Percent is the median share of the link's rate that such tests reached, or zero if there is none.
	Percent int
	// Links lists the links' rates, the highest first, and SlotLimited counts the ports whose PCIe slot allows less.
	Links       []int64
	SlotLimited int
}

// unjudged reports whether jobs left no chance to measure the port.
func (f *fabric) unjudged(p *port) bool {
	return p.proof.deferred && p.fault == nil && !p.proof.timed && !p.proof.fast()
}

func (f *fabric) coverage() Coverage {
	subjects := filter(f.ports, func(p *port) bool { return !p.partner })
	c := Coverage{Nodes: len(nodeNames(subjects)), Ports: len(subjects), Chosen: len(subjects) < len(f.ports), LineRate: f.lineRate}
	for _, p := range subjects {
		c.Soft, c.Hardware = p.transport == v1alpha1.TransportSoft, c.Hardware || !p.software
		if p.inLoopback() {
			c.Loopback++
		}
		if f.unjudged(p) {
			c.Unjudged++
		}
		if p.capacity > 0 {
			c.Links = append(c.Links, p.link)
		}
		if p.capacity > 0 && p.capacity < nearly*p.payload() {
			c.SlotLimited++
		}
	}
	slices.Sort(c.Links)
	c.Links = slices.Compact(c.Links)
	slices.Reverse(c.Links)

	planned := filter(f.runs, func(r *run) bool { return r.Retest == 0 })
	c.Percent = medianPercent(planned)
	c.Skipped = len(filter(planned, func(r *run) bool { return r.Outcome == v1alpha1.OutcomeNotRun && r.Cause == cause.Busy }))
	if unchecked := filter(planned, func(r *run) bool { return r.Cause == cause.Unchecked }); len(unchecked) > 0 {
		c.Unchecked, c.UncheckedExample = len(unchecked), unchecked[0].Result
	}
	return c
}

// add includes the runs from GPU memory that were skipped or unchecked.
func (c *Coverage) add(gpu Coverage) {
	if c.Ports == 0 { // a file may have no others
		*c = gpu
		return
	}
	c.Skipped, c.Unchecked = c.Skipped+gpu.Skipped, c.Unchecked+gpu.Unchecked
	c.Unjudged, c.UncheckedExample = max(c.Unjudged, gpu.Unjudged), cmp.Or(c.UncheckedExample, gpu.UncheckedExample)
}

// medianPercent is the median share of the link's rate among the runs that are held to it.
func medianPercent(runs []*run) int {
	var percents []int64
	for _, r := range runs {
		if r.timed && r.heldToLink() {
			percents = append(percents, int64(percent(r.rate(), r.link())))
		}
	}
	return int(median(percents))
}
