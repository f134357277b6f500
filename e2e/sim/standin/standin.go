// Package standin plays, for tests and benchmarks, what an API server alone lacks to carry out a
// DaplTest: nodes, a scheduler and kubelets for runner pods, and the fabric between them.
package standin

import (
	"context"
	"net/netip"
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
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// parallelWrites is how many calls to the API server are made at once.
const parallelWrites = 16

// StandIn gives each runner pod a real runnerapi.Server on a loopback address of its own, with an
// engine that moves no data. Set its fields before Start.
type StandIn struct {
	// Namespace is the only one whose pods are run, or empty for all.
	Namespace string
	// Behave decides how a run ends for its client and its server. Nil means that all pass at once.
	Behave func(ctx context.Context, run Run) (runnerapi.Reply, *runnerapi.Failure)
	// Busy reports whether a port carries other traffic. Nil means that none does.
	Busy func(node, device string) bool
	// Stuck holds, by node, the status of a runner that never starts.
	Stuck map[string]corev1.PodStatus
	// Program is run as dapltest in place of that server, which only pool soft allows.
	Program string

	t       testing.TB
	api     client.Client
	writing chan struct{}

	mu       sync.Mutex
	runners  map[types.UID]*runner
	lost     map[string]bool
	servers  map[netip.AddrPort]server
	lastPort uint16
}

// Start runs the runner pods of the cluster at config until t ends.
func (s *StandIn) Start(t testing.TB, config *rest.Config) {
	t.Helper()
	s.t, s.api, s.writing = t, testenv.Client(t, config), make(chan struct{}, parallelWrites)
	s.runners, s.lost, s.servers = map[types.UID]*runner{}, map[string]bool{}, map[netip.AddrPort]server{}
	pods, err := cache.New(config, cache.Options{
		DefaultNamespaces:    map[string]cache.Config{s.Namespace: {}},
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
				s.sync(ctx, pod, &running)
			}
		}
		informer, err := pods.GetInformer(ctx, &corev1.Pod{})
		if err != nil {
			return err
		}
		if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: changed, UpdateFunc: func(_, object any) { changed(object) }, DeleteFunc: s.forget,
		}); err != nil {
			return err
		}
		return pods.Start(ctx)
	})
}

// sync starts a pod that is new, and stops one that is being deleted.
func (s *StandIn) sync(ctx context.Context, pod *corev1.Pod, running *sync.WaitGroup) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.runners[pod.UID]
	if r == nil {
		r = &runner{StandIn: s, pod: pod, node: nodeOf(pod)}
		r.wanted, r.unwant = context.WithCancel(ctx)
		r.alive, r.kill = context.WithCancel(r.wanted)
		s.runners[pod.UID] = r
		running.Go(func() { r.tend(ctx) })
	}
	if pod.DeletionTimestamp != nil {
		r.unwant()
	}
}

func (s *StandIn) forget(object any) {
	if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if pod, ok := object.(*corev1.Pod); ok && s.runners[pod.UID] != nil {
		s.runners[pod.UID].unwant()
		delete(s.runners, pod.UID)
	}
}

// Kill ends the runners on node at once, and then shows their pods as failed.
func (s *StandIn) Kill(node string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.runners {
		if r.node == node {
			r.kill()
		}
	}
}

// Lose silences node for good: its runners neither answer nor hang up, and its pods stay as they are.
func (s *StandIn) Lose(node string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lost[node] = true
}

func (s *StandIn) isLost(node string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lost[node]
}
