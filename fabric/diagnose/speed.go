package diagnose

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/display"
)

// MinPercentOfCapacity is how much of what its link and slot allow a hardware port must reach.
const MinPercentOfCapacity = 80

// A run lags when it reaches less than one of these shares of the rate of like runs.
const (
	// lineRateTolerance lies between a port that has lost a fifth and the spread of healthy ones.
	lineRateTolerance = 0.86
	// fastTolerance is for other runs that come near the link's rate. It catches a link at half its width.
	fastTolerance = 0.6
	// processorTolerance is for runs that a processor holds back, whose rates vary with its load.
	processorTolerance = 0.2
	// distanceTolerance is for small messages, whose rates vary with the number of switches on the way.
	distanceTolerance = 0.1
)

// fastRate is taken to be near the link's rate where that is not known.
const fastRate = 5e9

// A class is a set of runs that should be about as fast as each other.
type class struct {
	test      string
	transport v1alpha1.Transport
	software  bool
	capacity  float64
}

func (r *run) class() class {
	return class{r.Test, r.Transport, r.client.software || r.server.software, r.capacity()}
}

func (r *run) rated() bool { return r.timed && r.rate() > 0 && r.client.Node != r.server.Node }

// compareRates gives each run the usual rate of its class.
func (f *fabric) compareRates() {
	for _, runs := range groupBy(filter(f.runs, (*run).rated), (*run).class) {
		c, like := runs[0].class(), f.references(runs)
		attainable := attainableRate(like)
		tolerance := c.tolerance(runs[0].traffic, attainable)
		var rates []float64
		for _, r := range like {
			if r.rate() >= attainable*min(tolerance, fastTolerance) {
				rates = append(rates, r.rate())
			}
		}
		usual := median(rates)
		for _, r := range runs {
			// A bond exceeds its link's rate, which other ports cannot.
			r.usual, r.tolerance = lowest(usual, min(r.client.peak, r.server.peak)), tolerance
			r.againstHost = like[0].Memory != r.Memory
		}
	}
	f.typical = map[int32]float64{}
	for rail, ports := range f.rails {
		var best []float64
		for _, p := range ports {
			if shares := sharesOfUsual(p.trials, func(r *run) bool { return r.traffic == v1alpha1.TrafficLineRate || !f.lineRate }); len(shares) > 0 {
				best = append(best, slices.Max(shares))
			}
		}
		// A port's best run is a little above the usual rate by luck. It is far above if most runs had one slow port.
		const luck = 1.03
		f.typical[rail] = max(min(median(best), 1), median(best)/luck)
	}
}

// references returns the runs that set the usual rate of a class. For a test from GPU memory that is not held to the
// link, those are its twin's: otherwise it would pass wherever all nodes are equally slow.
func (f *fabric) references(runs []*run) []*run {
	if f.host == nil || runs[0].traffic == v1alpha1.TrafficLineRate {
		return runs
	}
	twin := runs[0].class()
	twin.test = plan.HostTwin(twin.test)
	if twins := filter(f.host.runs, func(r *run) bool { return r.rated() && r.class() == twin }); len(twins) > 0 {
		return twins
	}
	return runs
}

// sharesOfUsual gives the rates of some runs of trials as shares of the usual rate.
func sharesOfUsual(trials []*trial, keep func(*run) bool) (shares []float64) {
	for _, t := range trials {
		for _, r := range t.runs {
			if r.usual > 0 && keep(r) {
				shares = append(shares, r.rate()/r.usual)
			}
		}
	}
	return shares
}

// attainableRate is the best that the median port does. The median run would not serve: one slow
// port of three is in most of the runs.
func attainableRate(runs []*run) float64 {
	best := map[*port]float64{}
	for _, r := range runs {
		best[r.client], best[r.server] = max(best[r.client], r.rate()), max(best[r.server], r.rate())
	}
	return median(slices.Collect(maps.Values(best)))
}

func (c class) tolerance(traffic v1alpha1.Traffic, attainable float64) float64 {
	switch {
	case traffic == v1alpha1.TrafficSmall:
		return distanceTolerance
	case c.software || c.capacity == 0 && attainable < fastRate:
		return processorTolerance
	case traffic == v1alpha1.TrafficLineRate:
		return lineRateTolerance
	case attainable >= c.capacity/2:
		return fastTolerance
	}
	return processorTolerance
}

// lags reports whether rate is outside the run's tolerance, and below a share of the usual rate too.
func (r *run) lags(rate, share float64) bool { return rate < r.usual*min(r.tolerance, share) }

// heldToLink reports whether the run's bandwidth is judged against the hardware.
func (r *run) heldToLink() bool {
	return r.traffic == v1alpha1.TrafficLineRate && r.capacity() > 0 && r.BitsPerSecond > 0 && r.client.Node != r.server.Node
}

// belowLineRate reports whether the run left much of the link unused. A test's own expect overrules that.
func (r *run) belowLineRate() bool {
	return r.heldToLink() && r.ExpectedBitsPerSecond == 0 && r.rate() < r.capacity()*MinPercentOfCapacity/100
}

// missedTarget reports whether the run was too slow whatever other ports reach.
func (r *run) missedTarget() bool {
	return r.Outcome == v1alpha1.OutcomeSlow || r.belowLineRate()
}

// markSlow turns the runs that a fault held back from Passed to Slow.
func (f *fabric) markSlow() {
	for _, r := range f.runs {
		if r.fault == nil || r.Outcome != v1alpha1.OutcomePassed || !r.timed {
			continue
		}
		reached := int64(r.rate())
		switch {
		case r.belowLineRate():
			r.Cause = cause.BelowLineRate
			r.Message = fmt.Sprintf("reached %s, %d%% of the %s link", display.Rate(reached), percent(r.rate(), r.link()), display.Rate(r.link()))
		case !shortOfTarget.in(r) && !r.fault.symptom.in(r):
			continue
		case r.BitsPerSecond == 0:
			r.Cause = cause.BelowPeers
			r.Message = fmt.Sprintf("took %s where similar ports take %s", display.Latency(r.LatencyNanoseconds.P50), display.Latency(int64(1e9/r.usual)))
		default:
			r.Cause = cause.BelowPeers
			r.Message = fmt.Sprintf("reached %s where similar ports reach %s", display.Rate(r.BitsPerSecond), display.Rate(int64(r.usual)))
			if r.againstHost {
				r.Message += " from host memory"
			}
		}
		r.Outcome = v1alpha1.OutcomeSlow
	}
}

func percent(rate float64, link int64) int { return int(rate*100/float64(link) + 0.5) }
