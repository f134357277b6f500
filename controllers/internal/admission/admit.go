// Package admission decides when a DaplTest starts. Tests of one pool that share a node run one at a time:
// administrators' before tenants', and then oldest first. An administrator's test preempts a tenant's.
package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
)

const (
	// pluginRecheck is how often a new test looks for the reports of device plugins.
	pluginRecheck = 2 * time.Second
	// headRecheck is how often a test that is next in line is planned again, in case it no longer needs a node that is held.
	headRecheck = time.Minute
	// preemptionRecheck is how often a test is told again to stop, as a revision of its plan replaces its claim.
	preemptionRecheck = 2 * time.Second
	// maxTenantTests bounds the memory that one namespace can take of the operator, which holds each running test's results.
	maxTenantTests = 4
)

// Action is what is to happen to a test that has not started.
type Action int

// The actions.
const (
	// Start means that the test now holds the nodes of its plan.
	Start Action = iota
	Wait
	// Refuse is for a spec that cannot be planned.
	Refuse
	// NothingToRun is for a plan with no ports.
	NothingToRun
)

// Decision is the answer to a test that asks to start.
type Decision struct {
	Action Action
	// Plan is nil with Refuse.
	Plan *planner.Plan
	// Why explains any action but Start. With Wait it follows the word "Waiting".
	Why string
	// Recheck is when to ask again, if that is not left to the queue.
	Recheck time.Duration
}

// Admit decides about a test that has no stored plan.
func (q *Queue) Admit(ctx context.Context, test *v1alpha1.DaplTest, now time.Time) (Decision, error) {
	cluster, err := planner.Observe(ctx, q.Cache, q.Settings, now)
	if err != nil {
		return Decision{}, err
	}
	cluster.UnderTest = q.underTest(test)
	decision := q.check(test, cluster, now)
	own := q.newClaim(test, decision.Plan)

	q.mu.Lock()
	defer q.mu.Unlock()
	defer q.put(own)
	if decision.Action != Start {
		return decision, nil
	}
	if err := q.learnOthers(ctx, own, cluster); err != nil {
		return Decision{}, err
	}
	ahead, preemptible := q.ahead(own)
	switch oldest := q.atLimit(own); {
	case ahead != nil:
		decision.Why = fmt.Sprintf("for test %s, which comes first on node %s", ahead.test, own.conflict(ahead))
		if ahead.started {
			decision.Recheck = headRecheck
		}
	case len(preemptible) > 0:
		ahead = slices.MinFunc(preemptible, func(a, b *claim) int { return strings.Compare(a.test.String(), b.test.String()) })
		decision.Why = fmt.Sprintf("for test %s, a tenant's on node %s, to end or be stopped", ahead.test, own.conflict(ahead))
		if decision.Recheck = own.created.Add(q.PreemptAfter).Sub(now); decision.Recheck <= 0 {
			decision.Recheck = preemptionRecheck
			for _, other := range preemptible {
				other.preemptedBy = &own.test
				q.Wake(other.test)
			}
		}
	case oldest != nil:
		ahead, decision.Recheck = oldest, headRecheck
		decision.Why = fmt.Sprintf("for test %s, or another of the %d that a tenant's namespace may run at once", ahead.test, maxTenantTests)
	default:
		own.started, own.portOffset = true, q.freePortOffset(own)
		decision.Plan.PortOffset = own.portOffset
		return decision, nil
	}
	own.waitsFor, decision.Action = ahead.test, Wait
	return decision, nil
}

// check decides as if there were no other tests.
func (q *Queue) check(test *v1alpha1.DaplTest, cluster *planner.Cluster, now time.Time) Decision {
	p, err := cluster.Plan(&test.Spec)
	if err != nil {
		return Decision{Action: Refuse, Why: err.Error()}
	}
	// A test applied together with the chart comes before the device plugins' first reports.
	early := now.Before(test.CreationTimestamp.Add(q.PluginTimeout))
	switch node := cluster.YetToReport(p); {
	case len(p.Ports) == 0 && early:
		return Decision{Wait, p, "because " + p.WhyEmpty(), pluginRecheck}
	case len(p.Ports) == 0:
		return Decision{Action: NothingToRun, Plan: p, Why: p.WhyEmpty()}
	case node != "" && early && now.Before(cluster.LastJoined.Add(q.PluginTimeout)):
		return Decision{Wait, p, "because device plugins are starting, and that of " + node + " has not reported", pluginRecheck}
	}
	return Decision{Action: Start, Plan: p}
}
