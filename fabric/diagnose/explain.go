package diagnose

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/counter"
)

// explain works out from a fault's runs how it shows, and what lies behind it.
func (f *fabric) explain(found *fault, bad []*run, out *Finding) {
	runs := found.runs
	if found.kind == v1alpha1.FindingPortFault || found.kind == v1alpha1.FindingNodeFault {
		out.Role, runs = onlyRole(found)
	}
	if found.kind == v1alpha1.FindingPartition {
		runs = filter(runs, func(r *run) bool { return r.client.fault != r.server.fault })
	}
	var small, large tally
	for _, r := range runs {
		seen := tally{1 + int(r.Repeats), 0}
		if r.failed {
			seen.bad = 1
		}
		if r.traffic == v1alpha1.TrafficSmall {
			small = small.plus(seen)
		} else {
			large = large.plus(seen)
		}
	}
	// Small messages get through heavy loss too, but not without being sent again.
	smallLost := filter(runs, func(r *run) bool { return r.traffic == v1alpha1.TrafficSmall && r.lost() > 0 })
	switch {
	case found.failing() && small.plus(large).atLeast(0.95):
	case found.failing() && large.atLeast(0.95) && small.total > 0 && !small.atLeast(0.5) && 2*len(smallLost) < small.total:
		out.Cause = cause.LargePacketsDropped
	case f.losesPackets(bad):
		out.Cause = cause.PacketLoss
	case found.failing():
		out.Intermittent = out.Intermittent || found.kind != v1alpha1.FindingInconclusive && !steadyInSomeTest(runs, 0.95)
	default:
		out.Cause, out.Intermittent = out.Example.Cause, out.Intermittent || slowAtTimes(found, runs)
		if out.Cause.Class() != cause.Fabric {
			out.Cause = cause.BelowExpectation
		}
	}
	if out.Kind == v1alpha1.FindingPortFault && out.Slow && out.Cause != cause.PacketLoss {
		out.Kind = v1alpha1.FindingPortSlow
	}
}

// slowAtTimes tells a part that is fast in some runs from one that hovers near a threshold.
func slowAtTimes(found *fault, runs []*run) bool {
	if found.symptom.measure == lowestRate {
		return true
	}
	even := filter(runs, func(r *run) bool { return r.timed && !r.client.outruns(r.server) && !r.server.outruns(r.client) })
	return found.kind != v1alpha1.FindingInconclusive && found.symptom.share < farBelowPeers.share && len(even) > 2 && !steadyInSomeTest(even, 0.8)
}

// steadyInSomeTest reports whether this share of the runs of one test did not pass.
func steadyInSomeTest(runs []*run, share float64) bool {
	return slices.ContainsFunc(groupBy(runs, func(r *run) string { return r.Test }), func(same []*run) bool {
		var seen tally
		for _, r := range same {
			if seen.total += 1 + int(r.Repeats); r.Outcome != v1alpha1.OutcomePassed {
				seen.bad++
			}
		}
		return seen.bad > 1 && seen.atLeast(share)
	})
}

// onlyRole finds out whether a fault spares its ports in one role. It returns the runs that it does not spare.
func onlyRole(found *fault) (v1alpha1.Role, []*run) {
	asClient := func(r *run) bool { return r.client.fault == found }
	var client, server tally
	for _, r := range found.runs {
		seen := tally{total: 1}
		if r.Outcome != v1alpha1.OutcomePassed {
			seen.bad = 1
		}
		if asClient(r) {
			client = client.plus(seen)
		} else {
			server = server.plus(seen)
		}
	}
	switch {
	case client.bad > 1 && server.total > 1 && server.bad == 0:
		return v1alpha1.RoleClient, filter(found.runs, asClient)
	case server.bad > 1 && client.total > 1 && client.bad == 0:
		return v1alpha1.RoleServer, filter(found.runs, func(r *run) bool { return !asClient(r) })
	}
	return "", found.runs
}

// lost counts the packets that either end saw lost or damaged.
func (r *run) lost() (packets float64) {
	for _, e := range r.ends() {
		for name, increase := range e.facts.Errors {
			if kind := counter.KindOf(name); kind == counter.Loss || kind == counter.Physical {
				packets += float64(increase)
			}
		}
	}
	return packets
}

// losesPackets reports whether most bad runs lost packets, and far more of them than healthy runs do.
func (f *fabric) losesPackets(bad []*run) bool {
	if 2*len(filter(bad, func(r *run) bool { return r.lost() > 0 })) <= len(bad) {
		return false
	}
	slow := filter(bad, func(r *run) bool { return r.completed() && r.traffic == v1alpha1.TrafficLineRate })
	return len(slow) == 0 || lossPerBit(slow) > 4*f.healthyLoss()
}

// lossPerBit is the median of the packets lost, for each bit per second.
func lossPerBit(runs []*run) float64 {
	losses := make([]float64, len(runs))
	for i, r := range runs {
		losses[i] = r.lost() / float64(1+r.Repeats) / max(r.rate(), 1)
	}
	return median(losses)
}

func (f *fabric) measureHealthyLoss() float64 {
	return lossPerBit(slices.DeleteFunc(slices.Clone(f.runs), func(r *run) bool {
		return !r.timed || r.traffic != v1alpha1.TrafficLineRate || shortOfTarget.in(r)
	}))
}
