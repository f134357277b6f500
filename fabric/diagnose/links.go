package diagnose

import (
	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// blameDownLinks blames each port that reported its link down, which needs no partner.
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
