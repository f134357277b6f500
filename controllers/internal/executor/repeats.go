package executor

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// medianSamples is how many of a burn-in's rates are kept, at random, to find their median.
const medianSamples = 255

// repeats sums up the runs of one test in one direction, in bounded memory. The zero value has none.
type repeats struct {
	kept   v1alpha1.Result
	passes int32
	// rates is a sample of the bandwidths of the undisturbed runs, which number measured.
	rates    []int64
	measured int

	clientErrors, serverErrors map[string]int64
}

// evidence ranks results by what they say about the fabric.
type evidence int

const (
	evidenceNone evidence = iota
	// evidenceDisturbed is a pass at a speed that other traffic or throttling may have set.
	evidenceDisturbed
	evidencePass
	evidenceTrouble
)

func evidenceIn(r *v1alpha1.Result) evidence {
	switch client, server := &r.ClientPort, &r.ServerPort; {
	case r.Outcome == v1alpha1.OutcomeFailed || r.Outcome == v1alpha1.OutcomeSlow:
		return evidenceTrouble
	case r.Outcome != v1alpha1.OutcomePassed:
		return evidenceNone
	case client.Busy || server.Busy || client.Throttled || server.Throttled:
		return evidenceDisturbed
	}
	return evidencePass
}

func (s *repeats) add(r v1alpha1.Result) {
	worth := evidenceIn(&r)
	if worth == evidenceNone && evidenceIn(&s.kept) == evidenceNone || cmp.Or(
		cmp.Compare(worth, evidenceIn(&s.kept)),
		cmp.Compare(s.kept.BitsPerSecond, r.BitsPerSecond),
		cmp.Compare(r.LatencyNanoseconds.P50, s.kept.LatencyNanoseconds.P50),
	) > 0 {
		s.kept = r
	}
	if r.Outcome == v1alpha1.OutcomePassed {
		s.passes++
	}
	if worth >= evidencePass && r.BitsPerSecond > 0 {
		s.sample(r.BitsPerSecond)
	}
	s.clientErrors, s.serverErrors = addCounts(s.clientErrors, r.ClientPort.Errors), addCounts(s.serverErrors, r.ServerPort.Errors)
}

// sample gives every rate the same chance of being among those kept.
func (s *repeats) sample(rate int64) {
	s.measured++
	if len(s.rates) < medianSamples {
		s.rates = append(s.rates, rate)
	} else if i := rand.IntN(s.measured); i < medianSamples {
		s.rates[i] = rate
	}
}

// result returns the run that did not pass, or else the slowest, with what the others add to it.
func (s *repeats) result() v1alpha1.Result {
	r := s.kept
	if r.Repeats = s.passes; r.Outcome == v1alpha1.OutcomePassed {
		r.Repeats--
	}
	if r.Repeats > 0 && len(s.rates) > 0 {
		slices.Sort(s.rates)
		r.MedianBitsPerSecond = s.rates[len(s.rates)/2]
	}
	r.ClientPort.Errors, r.ServerPort.Errors = largestErrors(s.clientErrors), largestErrors(s.serverErrors)
	return r
}

func addCounts(sums, counts map[string]int64) map[string]int64 {
	if sums == nil && len(counts) > 0 {
		sums = map[string]int64{}
	}
	for name, count := range counts {
		sums[name] += count
	}
	return sums
}
