package plan

import (
	"fmt"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// Result starts the result of running a test in direction d, with what the plan knows of its ports.
func (d Direction) Result(test string, traffic v1alpha1.Traffic, outcome v1alpha1.Outcome) v1alpha1.Result {
	return v1alpha1.Result{
		Client:    d.Client.PortRef,
		Server:    d.Server.PortRef,
		Test:      test,
		Traffic:   traffic,
		Outcome:   outcome,
		Transport: d.Client.Transport,
		Loopback:  d.Client.Node == d.Server.Node,

		Circumstances: v1alpha1.Circumstances{ClientPort: d.Client.facts(), ServerPort: d.Server.facts()},
	}
}

func (p Port) facts() v1alpha1.PortFacts {
	facts := v1alpha1.PortFacts{Group: p.Group, Partner: p.Role == PartnerOnly, LinkBitsPerSecond: p.LinkBitsPerSecond}
	if !p.Partial {
		facts.Rail = new(p.Rail)
	}
	return facts
}

// Skip says why a test should be left out, given the earlier results in the same direction: it would
// only wait as long to fail in the same way. The cause is empty if the test should run.
func Skip(traffic v1alpha1.Traffic, earlier []v1alpha1.Result) (why cause.Cause, message string) {
	for i, result := range earlier {
		if result.Outcome != v1alpha1.OutcomeFailed {
			continue
		}
		message = fmt.Sprintf("test %s failed at stage %s", result.Test, result.Stage)
		if i == 0 && (result.Stage == cause.StageResolve || result.Stage == cause.StageConnect) {
			return cause.NoConnection, message
		}
		if traffic == v1alpha1.TrafficLineRate && result.Traffic != v1alpha1.TrafficLineRate {
			return cause.EarlierFailure, message
		}
	}
	return "", ""
}
