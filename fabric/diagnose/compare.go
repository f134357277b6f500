package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// A run lags when comparable runs are faster by more than a margin.
const (
	// tightMargin is for steady hardware. It catches a link or a PCIe slot at half its width.
	tightMargin = 1.5
	// wideMargin is for runs that a processor holds back, whose rates vary with its load.
	wideMargin = 5
	// sideMargin is for tests of small messages beside one of bandwidth. Distance alone spreads those.
	sideMargin = 10
	// hardwareRate is the least rate, in bits per second, that is taken to be bound by a link.
	hardwareRate = 5e9
)

// class is a set of runs that should be about as fast as each other.
type class struct {
	test      string
	transport v1alpha1.Transport
	linkRate  int64
}

// compareRates marks the runs that lag behind their class. No run is held to its link's rate, which
// means nothing for soft and emulated ports.
func compareRates(s *survey) {
	rates := comparableLinkRates(s.sites)
	classes := map[class][]*run{}
	for _, runs := range s.pairs {
		for i := range runs {
			r := &runs[i]
			if slowness.shows(*r).met > 0 && r.rate() > 0 && r.client.Node != r.server.Node {
				c := class{r.Test, r.Transport, min(rates[r.client.linkRate], rates[r.server.linkRate])}
				classes[c] = append(classes[c], r)
			}
		}
	}
	attainable, fastest := map[class]float64{}, map[int64]float64{}
	for c, runs := range classes {
		attainable[c] = attainableRate(runs)
		fastest[c.linkRate] = max(fastest[c.linkRate], attainable[c])
	}
	for c, runs := range classes {
		margin := float64(wideMargin)
		switch {
		case attainable[c]*4 < fastest[c.linkRate]:
			margin = sideMargin
		case attainable[c] >= hardwareRate && c.transport != v1alpha1.TransportSoft:
			margin = min(max(math.Exp(4*scatter(runs)), tightMargin), wideMargin)
		}
		usual := usualRate(runs, attainable[c]/margin)
		standard := usual
		if c.linkRate > 0 {
			standard = min(usual, float64(c.linkRate)) // bonds exceed their rate, which others cannot
		}
		for _, r := range runs {
			r.usual, r.lagging = usual, r.rate()*margin < standard
		}
	}
}

// rate is the run's bandwidth or, if it measured only latency, its operations per second.
func (r run) rate() float64 {
	if r.BitsPerSecond == 0 && r.LatencyNanoseconds.P50 > 0 {
		return 1e9 / float64(r.LatencyNanoseconds.P50)
	}
	return float64(r.BitsPerSecond)
}

// comparableLinkRates maps each link rate to the one that its ports are compared at. A rate that few
// ports have is more likely a link that came up degraded than another kind of adapter.
func comparableLinkRates(sites []*site) map[int64]int64 {
	ports := map[int64]int{}
	for _, at := range sites {
		ports[at.linkRate]++
	}
	rates := map[int64]int64{}
	byShare := slices.SortedFunc(maps.Keys(ports), func(a, b int64) int { return cmp.Or(cmp.Compare(ports[b], ports[a]), cmp.Compare(b, a)) })
	for _, rate := range byShare {
		rates[rate] = rate
		if ports[rate] < 2 || ports[rate]*10 < len(sites) {
			rates[rate] = byShare[0]
		}
	}
	return rates
}

// attainableRate is the best that the median port does. The median run would not serve: one slow
// port of three is in most of the runs.
func attainableRate(runs []*run) float64 {
	best := map[*site]float64{}
	for _, r := range runs {
		best[r.client], best[r.server] = max(best[r.client], r.rate()), max(best[r.server], r.rate())
	}
	return median(slices.Collect(maps.Values(best)))
}

func usualRate(runs []*run, floor float64) float64 {
	var rates []float64
	for _, r := range runs {
		if r.rate() >= floor {
			rates = append(rates, r.rate())
		}
	}
	return median(rates)
}

// scatter estimates the standard deviation of a rate's logarithm from how the runs of each pair differ.
// It takes the lower quartile of the differences, as ports that are slow one way only make large ones.
func scatter(runs []*run) float64 {
	var differences []float64
	for i := 1; i < len(runs); i++ {
		if a, b := runs[i-1], runs[i]; a.pair() == b.pair() && a.Retest == b.Retest && a.client != b.client {
			differences = append(differences, math.Abs(math.Log(a.rate()/b.rate())))
		}
	}
	if len(differences) == 0 {
		return 0
	}
	slices.Sort(differences)
	const quartile = 0.45 // of the distance between two draws from the standard normal distribution
	return differences[len(differences)/4] / quartile
}

// median returns the middle value, or the higher of the middle two.
func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// markSlow turns the lagging runs that a fault explains from Passed to Slow.
func (g *graph) markSlow() {
	for _, f := range g.faults {
		for _, e := range f.edges {
			for _, r := range e.runs {
				if r.lagging && r.Outcome == v1alpha1.OutcomePassed {
					r.Outcome, r.Cause, r.Message = v1alpha1.OutcomeSlow, cause.BelowPeers, r.lag()
				}
			}
		}
	}
}

func (r run) lag() string {
	if r.BitsPerSecond == 0 {
		return fmt.Sprintf("took %s where comparable ports take %s", formatLatency(r.LatencyNanoseconds.P50), formatLatency(int64(1e9/r.usual)))
	}
	return fmt.Sprintf("reached %s where comparable ports reach %s", formatRate(r.rate()), formatRate(r.usual))
}
