// Package fakenode fakes, for tests and benchmarks, what an API server alone lacks to carry out a
// DaplTest: nodes, a scheduler and kubelets for runner pods, and the fabric between them.
package fakenode

import (
	"context"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner/runnertest"
)

// parallelWrites is how many calls to the API server are made at once.
const parallelWrites = 16

// Kubelets binds and runs runner pods. Each gets a fake runner on a loopback address of its own. Set its fields before Start.
type Kubelets struct {
	runnertest.Fabric

	// Namespace is the only one whose pods are run, or empty for all.
	Namespace string
	// Taint, if it has a key, fails the test of a pod that does not tolerate it.
	Taint corev1.Taint
	// Stuck holds, by node, the status of a runner that never starts.
	Stuck map[string]corev1.PodStatus
	// Dapltest returns the command that is run on a node in place of the fake runner.
	Dapltest func(node string) []string

	t       testing.TB
	api     client.Client
	writing chan struct{}

	mu      sync.Mutex
	runners map[types.UID]*runner
	lost    map[string]bool
}

// Start runs the runner pods of the cluster at config until t ends.
func (k *Kubelets) Start(t testing.TB, config *rest.Config) {
	t.Helper()
	k.t, k.api, k.writing = t, testenv.Client(t, config), make(chan struct{}, parallelWrites)
	k.runners, k.lost = map[types.UID]*runner{}, map[string]bool{}
	pods, err := cache.New(config, cache.Options{
		DefaultNamespaces:    map[string]cache.Config{k.Namespace: {}},
		DefaultLabelSelector: labels.SelectorFromSet(labels.Set{v1alpha1.LabelRole: v1alpha1.RoleRunner}),
	})
	if err != nil {
		t.Fatalf("watch runner pods: %v", err)
	}
	testenv.Background(t, func(ctx context.Context) error {
		var running sync.WaitGroup
		defer running.Wait()
		changed := func(object any) {
			if pod, ok := object.(*corev1.Pod); ok {
				k.sync(ctx, pod, &running)
			}
		}
		informer, err := pods.GetInformer(ctx, &corev1.Pod{})
		if err != nil {
			return err
		}
		if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: changed, UpdateFunc: func(_, object any) { changed(object) }, DeleteFunc: k.forget,
		}); err != nil {
			return err
		}
		return pods.Start(ctx)
	})
}

// sync starts a pod that is new, and stops one that is being deleted.
func (k *Kubelets) sync(ctx context.Context, pod *corev1.Pod, running *sync.WaitGroup) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r := k.runners[pod.UID]
	if r == nil && len(pod.Spec.SchedulingGates) > 0 {
		return
	}
	if r == nil {
		r = &runner{Kubelets: k, pod: pod, node: nodeOf(pod)}
		r.wanted, r.remove = context.WithCancel(ctx)
		r.alive, r.kill = context.WithCancel(r.wanted)
		k.runners[pod.UID] = r
		running.Go(func() { r.run(ctx) })
	}
	if pod.DeletionTimestamp != nil {
		r.remove()
	}
}

func (k *Kubelets) forget(object any) {
	if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if pod, ok := object.(*corev1.Pod); ok && k.runners[pod.UID] != nil {
		k.runners[pod.UID].remove()
		delete(k.runners, pod.UID)
	}
}

// Kill ends the runners on node at once, and then shows their pods as failed.
func (k *Kubelets) Kill(node string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, r := range k.runners {
		if r.node == node {
			r.kill()
		}
	}
}

// Lose silences node for good: its runners neither answer nor close their connections, and its pods stay as they are.
func (k *Kubelets) Lose(node string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.lost[node] = true
}

func (k *Kubelets) isLost(node string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.lost[node]
}
