package diagnose

import "math"

// A model of trouble is a rate at which observations are bad, and how much those of one trial go
// together. Both the background and a faulty part are mixtures of the same few models.
var (
	modelRates = [...]float64{
		0.0001, 0.0005, 0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.07, 0.09, 0.115, 0.15, 0.2, 0.28, 0.4, 0.55, 0.7, 0.85, 0.95, 0.995,
	}
	modelCorrelations = [...]float64{0.01, 0.25, 0.9}
)

const models = len(modelRates) * len(modelCorrelations)

func rateOf(model int) float64 { return modelRates[model/len(modelCorrelations)] }

// A likelihood holds the logarithm of the chance of some observations under each model.
type likelihood [models]float64

// likelihoodOf is the beta-binomial distribution, less the factor that all models share.
func likelihoodOf(seen tally) *likelihood {
	var l likelihood
	for model := range l {
		correlation := modelCorrelations[model%len(modelCorrelations)]
		strength := (1 - correlation) / correlation
		alpha, beta := rateOf(model)*strength, (1-rateOf(model))*strength
		l[model] = logBeta(alpha+float64(seen.bad), beta+float64(seen.total-seen.bad)) - logBeta(alpha, beta)
	}
	return &l
}

func logBeta(a, b float64) float64 {
	logGamma := func(x float64) float64 {
		value, _ := math.Lgamma(x)
		return value
	}
	return logGamma(a) + logGamma(b) - logGamma(a+b)
}

// add adds more, times weight.
func (l *likelihood) add(more *likelihood, weight float64) {
	for model := range l {
		l[model] += weight * more[model]
	}
}

// A mixture holds the logarithm of each model's weight.
type mixture [models]float64

// chance returns the logarithm of the chance of the observations behind l.
func (m *mixture) chance(l *likelihood) float64 {
	highest := math.Inf(-1)
	for model := range m {
		if chance := m[model] + l[model]; chance > highest {
			highest = chance
		}
	}
	if math.IsInf(highest, -1) {
		return highest
	}
	sum := 0.0
	for model := range m {
		if below := m[model] + l[model] - highest; below > -10 {
			sum += math.Exp(below)
		}
	}
	return highest + math.Log(sum)
}

func (m *mixture) normalize() {
	total := m.chance(&likelihood{})
	for model := range m {
		m[model] -= total
	}
}

func (m *mixture) meanRate() (mean float64) {
	for model := range m {
		if m[model] > -10 {
			mean += math.Exp(m[model]) * rateOf(model)
		}
	}
	return mean
}

func newMixture(weight func(i int, rate float64) float64) *mixture {
	var m mixture
	for model := range m {
		m[model] = math.Log(weight(model/len(modelCorrelations), rateOf(model)))
	}
	m.normalize()
	return &m
}

// backgroundPrior is what is assumed of healthy parts before any result: trouble of any order of
// magnitude up to about one run in ten, and more only seldom.
var backgroundPrior = newMixture(func(i int, rate float64) float64 {
	width := math.Log(modelRates[min(i+1, len(modelRates)-1)]/modelRates[max(i-1, 0)]) / 2
	return width*math.Pow(1-rate, 15) + 3e-5
})

// faultPrior is what is assumed of a faulty part: a rate of at least least, and most often always.
func faultPrior(least float64) *mixture {
	return newMixture(func(i int, rate float64) float64 {
		switch {
		case rate < least:
			return 0
		case i == len(modelRates)-1:
			return 4
		}
		return 1
	})
}

// above drops the models that are not clearly worse than a background with this mean rate.
func (m mixture) above(mean float64) *mixture {
	for model := range m {
		if rateOf(model) < mean+min(mean, (1-mean)/2) {
			m[model] = math.Inf(-1)
		}
	}
	return &m
}

// A sample is the trials from which a background is learned.
type sample struct {
	likelihood
	size float64
}

// maxSample is the most trials that a sample counts as. Healthy parts differ a little, so however
// many there are, they never pin the background down exactly.
const maxSample = 400

func (s *sample) add(l *likelihood, weight float64) {
	s.likelihood.add(l, weight)
	s.size += weight
}

// background returns what the sample shows of healthy parts.
func (s *sample) background() *mixture {
	m := *backgroundPrior
	(*likelihood)(&m).add(&s.likelihood, maxSample/max(s.size, maxSample))
	m.normalize()
	return &m
}
