package testrun

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

const (
	testIndex      = "dapltest"
	parallelWrites = 16
	// maxReplacements is how many times one operator replaces the runner of one node in one test.
	maxReplacements = 3
)

func testOf(pod client.Object) []string {
	if uid := pod.GetLabels()[v1alpha1.LabelTestUID]; uid != "" {
		return []string{uid}
	}
	return nil
}

// request is the operator's attempts to create one pod.
type request struct {
	first, last time.Time
	err         error
}

// podHistory is the runner pods that one node has had.
type podHistory struct {
	latest types.UID
	// count leaves out those that exited after their idle timeout.
	count int
	// retired is set once the latest has been counted as ended.
	retired bool
}

func (h podHistory) mayReplace() bool { return h.count <= maxReplacements }

// runnerPods returns test's pods by name. They belong to the cache and must not be changed.
func (r *reconciler) runnerPods(ctx context.Context, test *v1alpha1.DaplTest) (map[string]*corev1.Pod, error) {
	var list corev1.PodList
	err := r.client.List(ctx, &list, client.InNamespace(test.Namespace),
		client.MatchingFields{testIndex: string(test.UID)}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, fmt.Errorf("list runners: %w", err)
	}
	pods := make(map[string]*corev1.Pod, len(list.Items))
	for i := range list.Items {
		if pod := &list.Items[i]; metav1.IsControlledBy(pod, test) {
			pods[pod.Name] = pod
		}
	}
	return pods, nil
}

// syncRunners asks for the runners that are missing, deletes those that are to be replaced or are not in
// the plan, and returns the state of each node's.
func (r *reconciler) syncRunners(ctx context.Context, test *v1alpha1.DaplTest, run *run, now time.Time) (map[string]runner, error) {
	unwanted, err := r.runnerPods(ctx, test)
	if err != nil {
		return nil, err
	}
	rec := run.record
	runners := make(map[string]runner, len(rec.nodes))
	var missing []string
	for _, node := range rec.nodes {
		name := ownedName(test, runnerSuffix(node))
		switch pod, history := unwanted[name], run.pods[node]; {
		case pod != nil:
			var replace bool
			if runners[node], replace = r.observeRunner(test, run, node, pod, now); !replace {
				delete(unwanted, name)
			}
		case history.mayReplace():
			missing = append(missing, node)
		default:
			runners[node] = crashed(node, fmt.Sprintf("pod %s was deleted, and had been replaced %d times; see its events", name, maxReplacements), now)
		}
	}
	if now.Before(rec.plan.deadline(test)) {
		r.createRunners(ctx, test, run, missing, now)
		err = r.deletePods(ctx, slices.Collect(maps.Values(unwanted)))
	}
	for _, node := range missing {
		runners[node] = runnerAskedFor(run.requests[node], node, r.opts.Patience)
	}
	return runners, err
}

// observeRunner returns the state of the runner in pod, and whether to replace the pod.
func (r *reconciler) observeRunner(test *v1alpha1.DaplTest, run *run, node string, pod *corev1.Pod, now time.Time) (state runner, replace bool) {
	history := run.pods[node]
	defer func() { run.pods[node] = history }()
	if history.latest != pod.UID {
		history = podHistory{latest: pod.UID, count: history.count + 1}
	}
	delete(run.requests, node)

	state = runnerIn(pod, node, now, r.opts.Patience)
	switch {
	case idledOut(pod, now):
		if !history.retired {
			history.retired, history.count = true, history.count-1
		}
		return state, true
	case !state.ended:
		return state, false
	case !history.mayReplace():
		return crashed(node, fmt.Sprintf("after %d replacements, %s", maxReplacements, state.skipped.Message), now), false
	}
	if !history.retired {
		history.retired = true
		r.event(test, about(v1alpha1.PortRef{Node: node}), corev1.EventTypeWarning, eventRunnerReplaced, "Node "+node+": "+state.skipped.Message)
	}
	return starting(node, state.skipped.Message, now.Add(r.opts.Patience)), true
}

// createRunners notes each outcome in run.requests. It tries a refused pod again, since a new
// namespace's service account may be on its way, or an earlier test's runner may still hold the quota.
func (r *reconciler) createRunners(ctx context.Context, test *v1alpha1.DaplTest, run *run, nodes []string, now time.Time) {
	requests := make([]request, len(nodes))
	var writes errgroup.Group
	writes.SetLimit(parallelWrites)
	for i, node := range nodes {
		req := &requests[i]
		if *req = run.requests[node]; now.Sub(req.last) < pollInterval {
			continue
		}
		if req.last = now; req.first.IsZero() {
			req.first = now
		}
		writes.Go(func() error {
			req.err = r.createRunner(ctx, test, run.record.plan, node)
			return nil
		})
	}
	_ = writes.Wait() // the errors are in requests
	for i, node := range nodes {
		run.requests[node] = requests[i]
	}
}

func (r *reconciler) createRunner(ctx context.Context, test *v1alpha1.DaplTest, p *testPlan, name string) error {
	var node corev1.Node
	if err := r.client.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
		return fmt.Errorf("read the node's taints: %w", err)
	}
	return client.IgnoreAlreadyExists(r.client.Create(ctx, runnerPod(test, p, &node, r.opts)))
}

func (r *reconciler) removeRunners(ctx context.Context, test *v1alpha1.DaplTest) error {
	pods, err := r.runnerPods(ctx, test)
	if err != nil {
		return err
	}
	return r.deletePods(ctx, slices.Collect(maps.Values(pods)))
}

func (r *reconciler) deletePods(ctx context.Context, pods []*corev1.Pod) error {
	var writes errgroup.Group
	writes.SetLimit(parallelWrites)
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil {
			continue
		}
		writes.Go(func() error {
			err := r.client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID})
			if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
				return fmt.Errorf("delete runner %s: %w", pod.Name, err)
			}
			return nil
		})
	}
	return writes.Wait()
}
