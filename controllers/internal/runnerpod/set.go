// Package runnerpod creates, watches, replaces and deletes the runner pods of DaplTests.
package runnerpod

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/owned"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
)

const (
	// maxReplacements is how many times one operator replaces the runner of one node in one test.
	maxReplacements = 3
	// RetryInterval is how often a pod that was refused is asked for again.
	RetryInterval = 2 * time.Second
)

// Set is the runners of one test. Only Verify may be called concurrently.
type Set struct {
	manager *Manager
	// plan is the one that members follows.
	plan    *planner.Plan
	members map[string]*member
	// verified holds the runnerapi.PublicKey of each pod, by UID, that has proved who it is.
	verified sync.Map
}

// member is one node of the plan, and the pods that it has had.
type member struct {
	node, pod string
	ports     int
	// request is for a pod that has been asked for, but not seen.
	request request

	latest types.UID
	// count leaves out the pods that exited after their idle timeout.
	count int
	// retired is set once the latest has been counted as ended.
	retired bool
}

// request is the operator's attempts to create one pod.
type request struct {
	first, last time.Time
	err         error
}

func (m *member) mayReplace() bool { return m.count <= maxReplacements }

// Sync asks for the runners that p lacks, and deletes those that are to be replaced or are not in p.
// It returns the state of each node's, and why those that it has begun to replace ended.
func (s *Set) Sync(
	ctx context.Context, test *v1alpha1.DaplTest, p *planner.Plan, now time.Time,
) (runners map[string]Runner, replaced []v1alpha1.NotTested, err error) {
	unwanted, err := s.manager.pods(ctx, test)
	if err != nil {
		return nil, nil, err
	}
	s.follow(test, p)
	blockedTimeout := s.manager.config.BlockedTimeout
	runners = make(map[string]Runner, len(s.members))
	var missing []*member
	for node, member := range s.members {
		pod := unwanted[member.pod]
		switch {
		case pod != nil:
			runner, action := member.observe(pod, now, blockedTimeout)
			runners[node] = runner
			if action == keep {
				delete(unwanted, member.pod)
			}
			if action == replaceCrashed {
				replaced = append(replaced, runner.Skipped)
			}
		case member.mayReplace():
			missing = append(missing, member)
		default:
			runners[node] = crashed(node, fmt.Sprintf("pod %s was deleted, and had been replaced %d times; see its events", member.pod, maxReplacements), now)
		}
	}
	if now.Before(p.Deadline(&test.Spec)) {
		s.create(ctx, test, missing, now)
		err = s.manager.delete(ctx, slices.Collect(maps.Values(unwanted)))
	}
	for _, member := range missing {
		runners[member.node] = runnerAskedFor(member.request, member.node, blockedTimeout)
	}
	return runners, replaced, err
}

// follow makes the members those of p's nodes. A revised plan has some of the first one's.
func (s *Set) follow(test *v1alpha1.DaplTest, p *planner.Plan) {
	if s.plan == p {
		return
	}
	ports := map[string]int{}
	for i := range p.Ports {
		ports[p.Ports[i].Node]++
	}
	maps.DeleteFunc(s.members, func(node string, _ *member) bool { return ports[node] == 0 })
	for node, count := range ports {
		if s.members[node] == nil {
			s.members[node] = &member{node: node, pod: owned.Name(test, runnerSuffix(node)), ports: count}
		}
	}
	s.plan = p
}

// action is what to do with a pod.
type action int

const (
	keep action = iota
	replace
	// replaceCrashed is replace, the first time that a pod is seen to have crashed.
	replaceCrashed
)

func (m *member) observe(pod *corev1.Pod, now time.Time, blockedTimeout time.Duration) (Runner, action) {
	if m.request = (request{}); m.latest != pod.UID {
		m.latest, m.count, m.retired = pod.UID, m.count+1, false
	}
	runner := runnerIn(pod, m.node, now, blockedTimeout)
	switch {
	case idledOut(pod, now):
		if !m.retired {
			m.retired, m.count = true, m.count-1
		}
		return runner, replace
	case !runner.ended:
		return runner, keep
	case !m.mayReplace():
		return crashed(m.node, fmt.Sprintf("after %d replacements, %s", maxReplacements, runner.Skipped.Message), now), keep
	}
	runner = starting(m.node, runner.Skipped.Message, now.Add(blockedTimeout))
	if m.retired {
		return runner, replace
	}
	m.retired = true
	return runner, replaceCrashed
}

// create notes each outcome in its member. It tries a refused pod again, since a new namespace's
// service account may be on its way, or an earlier test's runner may still hold the quota.
func (s *Set) create(ctx context.Context, test *v1alpha1.DaplTest, members []*member, now time.Time) {
	accountSecrets := sync.OnceValues(func() ([]corev1.LocalObjectReference, error) { return s.manager.accountSecrets(ctx, test.Namespace) })
	var writes errgroup.Group
	writes.SetLimit(owned.ParallelWrites)
	for _, member := range members {
		req := &member.request
		if now.Sub(req.last) < RetryInterval {
			continue
		}
		if req.last = now; req.first.IsZero() {
			req.first = now
		}
		writes.Go(func() error {
			req.err = s.createPod(ctx, test, member, accountSecrets)
			return nil
		})
	}
	_ = writes.Wait() // the errors are in the members
}
