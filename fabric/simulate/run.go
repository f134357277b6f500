package simulate

import (
	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// quick is the tests of the default suite.
var quick = []struct {
	name    string
	traffic v1alpha1.Traffic
}{{"validate", v1alpha1.TrafficLarge}, {"bandwidth", v1alpha1.TrafficLineRate}, {"latency", v1alpha1.TrafficSmall}}

// Plan pairs the fabric's ports. It panics if the plan is too large.
func (f *Fabric) Plan(opts plan.Options) []plan.Round {
	opts.Tests = len(quick)
	rounds, err := plan.Rounds(f.Ports, opts)
	if err != nil {
		panic(err)
	}
	return rounds
}

// Run runs the quick suite in each of rounds.
func (f *Fabric) Run(rounds []plan.Round) []v1alpha1.Result {
	var results []v1alpha1.Result
	for _, round := range rounds {
		results = append(results, f.RunRound(round, 0)...)
	}
	return results
}

// Retest adds the retests that results call for, among the ports that they have, and returns the last diagnosis.
func (f *Fabric) Retest(results []v1alpha1.Result) *diagnose.Diagnosis {
	for {
		d := diagnose.Diagnose(results)
		round, number := d.Retest(f.Ports)
		if len(round) == 0 {
			return d
		}
		results = append(results, f.RunRound(round, number)...)
	}
}

// Test runs a test with default settings.
func (f *Fabric) Test() *diagnose.Diagnosis {
	return f.Retest(f.Run(f.Plan(plan.Options{Peers: plan.DefaultPeers})))
}

// RunRound runs all pairs at once, first in one direction and then in the other.
func (f *Fabric) RunRound(round plan.Round, retest int32) []v1alpha1.Result {
	f.disturb()
	var results []v1alpha1.Result
	for turn := range 2 {
		var directions []plan.Direction
		var pairs []plan.Pair
		for _, pair := range round {
			if both := pair.Directions(); turn < len(both) {
				directions, pairs = append(directions, both[turn]), append(pairs, pair)
			}
		}
		for i, rate := range f.share(directions) {
			first := len(results)
			for _, test := range quick {
				if !pairs[i].Wants(test.traffic) {
					continue
				}
				result := directions[i].Result(test.name, test.traffic, v1alpha1.OutcomeNotRun)
				result.Retest = retest
				if result.Cause, result.Message = plan.Skip(test.traffic, results[first:]); result.Cause == "" {
					f.run(&result, rate)
				}
				results = append(results, result)
			}
		}
	}
	return results
}

// unnoticed is the chance that a job is silent while a runner looks at its port's counters.
const unnoticed = 0.02

// run fills in r, given the bandwidth that the switches leave for it.
func (f *Fabric) run(r *v1alpha1.Result, switches float64) {
	client, server := f.ports[r.Client], f.ports[r.Server]
	f.describe(client, &r.ClientPort)
	f.describe(server, &r.ServerPort)
	if r.Traffic == v1alpha1.TrafficLineRate && (r.ClientPort.Busy || r.ServerPort.Busy) {
		r.Cause = cause.Busy
		return
	}

	e := effect{client: 1, server: 1, path: 1}
	for _, fault := range f.Faults {
		fault.apply(r, &e)
	}
	switch backgroundRate := f.Loss * (1 - f.Bursts) * (client.loss + server.loss) / 2; {
	case client.facts.State != "":
		r.RaisedBy, e.stage = v1alpha1.RoleClient, cause.StageOpen
	case server.facts.State != "":
		r.RaisedBy, e.stage = v1alpha1.RoleServer, cause.StageOpen
	case client.silent || server.silent || f.chance(backgroundRate/3):
		e.stage = cause.StageConnect
	case e.stage == "" && f.chance(backgroundRate*2/3):
		e.stage = cause.StageTransfer
	}
	if e.stage != "" {
		r.Outcome, r.Stage, r.Cause = v1alpha1.OutcomeFailed, e.stage, cause.Timeout
		if e.stage == cause.StageOpen {
			r.Cause = cause.LinkDown
		}
		return
	}

	rate := min(client.rate()*e.client, server.rate()*e.server, switches) * e.path
	if client.busy || server.busy {
		rate /= 2
	}
	hops := 1.0
	if client.leaf != server.leaf {
		hops = 2
	}
	switch r.Traffic {
	case v1alpha1.TrafficSmall:
		rate = 1.6e7 / hops * (1 - client.stall)
	case v1alpha1.TrafficLarge:
		rate = min(rate, 4e9/hops*(1-client.stall))
	case v1alpha1.TrafficLineRate:
	}
	r.Outcome, r.BitsPerSecond, r.LatencyNanoseconds.P50 = v1alpha1.OutcomePassed, int64(rate*f.noise()), int64(2000*hops)
}

func (f *Fabric) describe(p *port, facts *v1alpha1.PortFacts) {
	facts.Model, facts.Software, facts.State = p.facts.Model, p.facts.Software, p.facts.State
	facts.LinkBitsPerSecond, facts.PCIe = p.facts.LinkBitsPerSecond, p.facts.PCIe
	facts.Busy = p.busy && !f.chance(unnoticed)
}
