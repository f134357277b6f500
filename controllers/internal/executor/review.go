package executor

import (
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/runnerpod"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// Review is what an attempt that has ended calls for.
type Review int

// The reviews.
const (
	// Complete means that the outcomes stand.
	Complete Review = iota
	// AwaitRunners means that runners which were lost may yet be replaced.
	AwaitRunners
	// RunAgain means that some pairs lacked a runner that may now answer.
	RunAgain
)

// Review looks at the attempt that has ended. A runner that stopped answering has until notice after it to show
// as ended. If it does not, and there was any notice, it is called once more: a NetworkPolicy may be slow to admit a new pod.
func (r *Round) Review(runners map[string]runnerpod.Runner, now time.Time, notice time.Duration) Review {
	noticed, redial := now.After(r.ended.Load().Add(notice)), notice > 0 && !r.redialled
	r.due = nil
	silent := false
	for _, pair := range r.pairs {
		if !pair.interrupted() {
			continue
		}
		again, ready := false, true
		for _, node := range []string{pair.A.Node, pair.B.Node} {
			switch then, current := pair.runners[node], runners[node]; {
			case !current.Ready() && then.Ready() && now.Before(current.WaitUntil):
				return AwaitRunners
			case !current.Ready():
				ready = false
			case current.Pod != then.Pod:
				again = true
			case pair.lacked(node) && !noticed:
				return AwaitRunners
			case pair.lacked(node) && redial:
				again, silent = true, true
			}
		}
		if again && ready {
			r.due = append(r.due, pair)
		}
	}
	if len(r.due) == 0 {
		return Complete
	}
	r.redialled = r.redialled || silent
	return RunAgain
}

// interrupted reports whether the pair lacks results only because a runner was absent. Running it
// again replaces all of its results, so one that has shown trouble is left as it is.
func (p *pairRun) interrupted() bool {
	canceled := func(r v1alpha1.Result) bool { return r.Cause == cause.Canceled }
	return !slices.ContainsFunc(p.Results, showsTrouble) && (len(p.Skipped) > 0 || slices.ContainsFunc(p.Results, canceled))
}

// showsTrouble reports whether a run failed or was slow, other than because its runner was told to stop.
func showsTrouble(r v1alpha1.Result) bool {
	return r.Outcome == v1alpha1.OutcomeSlow || r.Outcome == v1alpha1.OutcomeFailed && r.Cause != cause.Canceled
}
