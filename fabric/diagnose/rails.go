package diagnose

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// blameUnjoinedRails finds the pairs of rails that each work, but have no route to each other.
func (f *fabric) blameUnjoinedRails() {
	works := map[int32]bool{}
	crossing := filter(f.trials, func(t *trial) bool {
		if t.a.rail == t.b.rail && f.grade(failing, t) == clean {
			works[t.a.rail] = true
		}
		return t.fault == nil && t.a.rail != t.b.rail && f.grade(failing, t) != unobserved
	})
	found := &fault{kind: v1alpha1.FindingFabricFault, symptom: failing, cause: cause.RailsNotJoined}
	for _, trials := range groupBy(crossing, func(t *trial) [2]int32 { return [2]int32{min(t.a.rail, t.b.rail), max(t.a.rail, t.b.rail)} }) {
		completed := func(t *trial) bool { return slices.ContainsFunc(t.runs, (*run).completed) }
		if works[trials[0].a.rail] && works[trials[0].b.rail] && !slices.ContainsFunc(trials, completed) {
			found.trials = append(found.trials, trials...)
		}
	}
	// A few such trials may be those of one dead port, which fails along its rail too.
	found.ports = portsOf(found.trials)
	if working := filter(found.trials, func(t *trial) bool { return t.a.proof.reached && t.b.proof.reached }); len(working) > 1 && 4*len(found.trials) >= len(crossing) {
		f.blame(found)
	}
}
