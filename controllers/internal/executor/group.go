package executor

import (
	"context"
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
)

// busyPause is how long a burn-in leaves a busy port alone, which also lets its runner judge it afresh.
const busyPause = 10 * time.Second

// A group is the pairs of a round that are linked by their nodes: most often all rails between two nodes.
// It runs each test on all of them together, so that a node's bandwidth is measured with every rail loaded.
// Groups share no runner, and so do not wait for each other.
type group struct {
	*attempt

	peers map[string]*peer
}

// groupsOf returns the connected components of pairs, with nodes as the vertices.
func groupsOf(pairs []*pairRun) [][]*pairRun {
	byNode := map[string][]*pairRun{}
	for _, pair := range pairs {
		byNode[pair.A.Node] = append(byNode[pair.A.Node], pair)
		byNode[pair.B.Node] = append(byNode[pair.B.Node], pair)
	}
	var groups [][]*pairRun
	placed := make(map[*pairRun]bool, len(pairs))
	for _, first := range pairs {
		if placed[first] {
			continue
		}
		placed[first] = true
		linked := []*pairRun{first}
		for i := 0; i < len(linked); i++ {
			for _, node := range []string{linked[i].A.Node, linked[i].B.Node} {
				for _, pair := range byNode[node] {
					if !placed[pair] {
						placed[pair], linked = true, append(linked, pair)
					}
				}
				delete(byNode, node)
			}
		}
		groups = append(groups, linked)
	}
	return groups
}

// runGroup sets the outcome of each pair.
func (a *attempt) runGroup(ctx context.Context, pairs []*pairRun) {
	g := &group{attempt: a, peers: map[string]*peer{}}
	defer g.disconnect()
	g.connect(ctx, pairs)
	g.runTests(ctx, pairs)
	if a.plan.Duration > 0 {
		g.burnIn(ctx, pairs)
	}
}

// burnIn repeats pairs, which have run once, until the round's time is up. Each stops when something goes wrong with it.
func (g *group) burnIn(ctx context.Context, pairs []*pairRun) {
	sums, resume := map[*pairRun][]repeats{}, map[*pairRun]time.Time{}
	for _, pair := range pairs {
		sums[pair] = make([]repeats, len(pair.Results))
	}
	going, ran := slices.Clone(pairs), pairs
	for {
		for _, pair := range ran {
			busy, wrong := false, false
			for i, result := range pair.Results {
				sums[pair][i].add(result)
				if g.StopAtTrouble && showsTrouble(result) {
					g.stopRepeating()
				}
				busy = busy || diagnose.SkippedAsBusy(&result)
				wrong = wrong || result.Outcome != v1alpha1.OutcomePassed && !diagnose.SkippedAsBusy(&result)
			}
			if wrong {
				going = slices.DeleteFunc(going, func(other *pairRun) bool { return other == pair })
			} else if busy {
				resume[pair] = g.executor.Clock.Now().Add(busyPause)
			}
		}
		if ran = g.awaitDue(going, resume); len(ran) == 0 {
			break
		}
		g.runTests(ctx, ran)
	}
	for pair, sum := range sums {
		for i := range sum {
			pair.Results[i] = sum[i].result()
		}
	}
}

// awaitDue returns the pairs that are not pausing, once there are any. It returns none when the round is over.
func (g *group) awaitDue(pairs []*pairRun, resume map[*pairRun]time.Time) []*pairRun {
	if len(pairs) == 0 {
		return nil
	}
	earliest := g.Until
	for _, pair := range pairs {
		if resume[pair].Before(earliest) {
			earliest = resume[pair]
		}
	}
	g.sleepUntil(earliest)
	now := g.executor.Clock.Now()
	if g.repeating.Err() != nil || !now.Before(g.Until) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(pairs), func(pair *pairRun) bool { return resume[pair].After(now) })
}
