package mesh

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
)

const (
	// maxSuspects is how many ports one diagnosis follows back in time.
	maxSuspects = 256
	// backgroundTrials is about how many trials of the other ports it takes, if their pairs are fewer.
	backgroundTrials = 1000
)

type pool struct {
	mesh  *Mesh
	name  string
	ports []*port
	pairs []*pair
	// stale marks the rails whose ports have changed since they were paired.
	stale map[int32]bool
	wide  []*wideFault
	// probed counts the rounds in which there was any evidence.
	probed int
}

func (in *pool) rails() []int32 {
	var rails []int32
	for _, p := range in.ports {
		if !slices.Contains(rails, p.rail) {
			rails = append(rails, p.rail)
		}
	}
	slices.Sort(rails)
	return rails
}

func (in *pool) advance() {
	round := in.mesh.round
	probed := false
	for _, p := range in.ports {
		p.review(round)
		probed = probed || p.lastEvidence == round
	}
	if probed {
		in.probed++
	}
	in.removePairs(func(p *pair) bool {
		if p.retestUntil == round {
			p.stop()
		}
		return p.retestUntil > 0 && round-p.retestUntil >= window
	})
	in.pairRails()
	in.locateSilence()
	if round%lossRounds == 0 {
		in.locateLoss()
	}
	in.closeWideFaults()
	for _, p := range in.ports {
		p.updateState(round)
	}
}

// A trial is one pair over some rounds, as a diagnosis takes it. An empty outcome is no evidence.
type trial struct {
	*pair

	outcomes [sizes]v1alpha1.Outcome
}

// backgroundDepth is how many trials to take of each pair that has no suspect, out of most.
func (in *pool) backgroundDepth(most int) int {
	return min(max(backgroundTrials/max(len(in.pairs), 1), 1), most)
}

func locate(trials []trial) *diagnose.Diagnosis {
	results := make([]v1alpha1.Result, 0, sizes*len(trials))
	for _, t := range trials {
		for size, outcome := range t.outcomes {
			if outcome != "" {
				results = append(results, t.result(size, outcome))
			}
		}
	}
	return diagnose.InPlace(results, len(results))
}

func (p *pair) result(size int, outcome v1alpha1.Outcome) v1alpha1.Result {
	result := v1alpha1.Result{Client: p.client.ref, Server: p.server.ref, Transport: p.client.transport, Outcome: outcome}
	result.Test, result.Traffic = "small", v1alpha1.TrafficSmall
	if size == full {
		result.Test, result.Traffic = "full", v1alpha1.TrafficLarge
	}
	if outcome == v1alpha1.OutcomeFailed {
		result.Stage, result.Cause = cause.StageTransfer, cause.Timeout
	}
	if p.retestUntil > 0 {
		result.Retest = 1
	}
	result.ClientPort = v1alpha1.PortFacts{Rail: &p.client.rail, Group: p.client.group}
	result.ServerPort = v1alpha1.PortFacts{Rail: &p.server.rail, Group: p.server.group}
	return result
}

// retest starts the pairs that a diagnosis asks for, in both directions. A port has one such peer at a time.
func (in *pool) retest(d *diagnose.Diagnosis, rounds int) {
	var free []plan.Port
	for _, p := range in.ports {
		if p.steady(in.mesh.round) && !slices.ContainsFunc(p.pairs, func(pair *pair) bool { return pair.running && pair.retestUntil > 0 }) {
			free = append(free, plan.Port{PortRef: p.ref, Rail: p.rail})
		}
	}
	pairs, _ := d.Retest(free)
	for _, asked := range pairs {
		a, b := in.port(asked.A.PortRef), in.port(asked.B.PortRef)
		in.addPair(a, b, in.mesh.round+rounds)
		in.addPair(b, a, in.mesh.round+rounds)
	}
}

// port returns the one that a diagnosis has named.
func (in *pool) port(ref v1alpha1.PortRef) *port {
	ports := in.mesh.nodes[ref.Node].ports
	return ports[slices.IndexFunc(ports, func(p *port) bool { return p.ref == ref })]
}

func blamesPorts(f diagnose.Finding) bool {
	return f.Kind == v1alpha1.FindingPortFault || f.Kind == v1alpha1.FindingNodeFault
}
