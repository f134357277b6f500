package scale

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/deviceplugin/grantpacer"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
)

// A publisher writes a node's grants as its device plugin does, and with the same pacer: one write at a time,
// which carries all that came up during the last. A list that is due waits for the node's next pod.
type publisher struct {
	mu     sync.Mutex
	queued []*corev1.Pod

	writing sync.Mutex
	pacer   grantpacer.Pacer
	seen    *v1alpha1.RDMANode
	grants  []v1alpha1.Grant
}

func (p *publisher) grant(ctx context.Context, api client.Client, pod *corev1.Pod) error {
	p.mu.Lock()
	p.queued = append(p.queued, pod)
	p.mu.Unlock()

	p.writing.Lock()
	defer p.writing.Unlock()
	p.mu.Lock()
	pods := p.queued
	p.queued = nil
	p.mu.Unlock()
	if len(pods) == 0 {
		return nil
	}
	if err := p.write(ctx, api, pod.Spec.NodeName, pods); err != nil {
		return fmt.Errorf("grant %d pod(s) a port of node %s: %w", len(pods), pod.Spec.NodeName, err)
	}
	return nil
}

func (p *publisher) write(ctx context.Context, api client.Client, node string, pods []*corev1.Pod) error {
	if p.seen == nil {
		p.pacer = grantpacer.Pacer{Node: node, Create: func(ctx context.Context, grant *v1alpha1.RDMAGrant) error { return api.Create(ctx, grant) }}
		p.seen = &v1alpha1.RDMANode{}
		if err := api.Get(ctx, client.ObjectKey{Name: node}, p.seen); err != nil {
			return err
		}
	}
	for _, pod := range pods {
		p.grants = append(p.grants, fakenode.NextGrant(p.seen, len(p.grants), pod))
	}
	want := p.seen.DeepCopy()
	want.Status.Grants = slices.Clone(p.grants)
	if wait, err := p.pacer.Postpone(ctx, time.Now(), p.seen.Status, want.Status); wait > 0 || err != nil {
		return err
	}
	before := p.seen
	p.seen = want
	return api.Status().Patch(ctx, want, client.MergeFrom(before))
}
