package scale

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
)

// A publisher lists a node's grants as its device plugin does: in one write at a time, which
// carries all that came up during the last.
type publisher struct {
	writing sync.Mutex

	mu      sync.Mutex
	waiting []*corev1.Pod
}

func (p *publisher) grant(ctx context.Context, api client.Client, pod *corev1.Pod) error {
	p.mu.Lock()
	p.waiting = append(p.waiting, pod)
	p.mu.Unlock()

	p.writing.Lock()
	defer p.writing.Unlock()
	p.mu.Lock()
	pods := p.waiting
	p.waiting = nil
	p.mu.Unlock()
	if len(pods) == 0 {
		return nil
	}
	return fakenode.Grant(ctx, api, pod.Spec.NodeName, pods...)
}
