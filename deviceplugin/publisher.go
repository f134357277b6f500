package deviceplugin

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/deviceplugin/grantpacer"
)

const (
	apiTimeout   = 30 * time.Second
	fastestRetry = 100 * time.Millisecond
	slowestRetry = 10 * time.Second
)

// A publisher keeps one RDMANode equal to what the plugin knows. It compares with a watched copy,
// so it writes only heartbeats while idle, and repairs the object when someone edits or deletes it.
type publisher struct {
	node    string
	api     *apiClient
	watch   cache.Controller
	watched cache.Store
	edited  chan struct{}
	events  record.EventRecorder
	pacer   grantpacer.Pacer
	// postponed wakes the publisher when a write that the pacer held back is due.
	postponed *time.Timer
}

func newPublisher(ctx context.Context, config *rest.Config, node string) (*publisher, error) {
	api, err := newAPIClient(config)
	if err != nil {
		return nil, err
	}
	p := &publisher{node: node, api: api, edited: make(chan struct{}, 1)}
	p.pacer = grantpacer.Pacer{Node: node, Create: api.createRDMAGrant}
	p.postponed = time.AfterFunc(0, func() { p.wake(nil) })
	p.watched, p.watch = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: api.watchRDMANode(node),
		ObjectType:    &v1alpha1.RDMANode{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: p.wake, DeleteFunc: p.wake, UpdateFunc: func(_, object any) { p.wake(object) }},
	})
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(eventSink{ctx, api.core})
	p.events = broadcaster.NewRecorder(api.scheme, corev1.EventSource{Component: "kubedapl-device-plugin", Host: node})
	return p, nil
}

// seen returns the watched copy, which the caller must not modify, or nil.
func (p *publisher) seen() *v1alpha1.RDMANode {
	object, _, _ := p.watched.GetByKey(p.node) // a store in memory does not fail
	node, _ := object.(*v1alpha1.RDMANode)
	return node
}

// runtime names the node's container runtime, as in containerd://2.1.4.
func (p *publisher) runtime(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	node, err := p.api.node(ctx, p.node)
	return node.Status.NodeInfo.ContainerRuntimeVersion, err
}

func (p *publisher) wake(any) {
	select {
	case p.edited <- struct{}{}:
	default:
	}
}

// run publishes what plugin knows until ctx ends.
func (p *publisher) run(ctx context.Context, plugin *Plugin) {
	failures := newFailureLog(ctx, "Publish RDMANode "+p.node)
	defer p.postponed.Stop()
	delay := fastestRetry
	for {
		resources, resourcesChanged := plugin.resources.get()
		currentHolders, holdersChanged := plugin.holders.get()
		memlock, memlockChanged := plugin.memlock.get()
		heartbeat, heartbeatChanged := plugin.heartbeat.get()
		var retry <-chan time.Time
		switch err := p.publish(ctx, nodeState{resources, currentHolders, memlock, heartbeat}); {
		case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
			// The watched copy is behind, and wakes us when it catches up.
		case err != nil:
			failures.note(err)
			retry = time.After(wait.Jitter(delay, 1))
			delay = min(2*delay, slowestRetry)
		default:
			failures.note(nil)
			plugin.published.Store(true)
			delay = fastestRetry
		}
		select {
		case <-ctx.Done():
			return
		case <-resourcesChanged:
		case <-holdersChanged:
		case <-memlockChanged:
		case <-heartbeatChanged:
		case <-p.edited:
		case <-retry:
		}
	}
}

func (p *publisher) publish(ctx context.Context, known nodeState) (err error) {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	if !cache.WaitForCacheSync(ctx.Done(), p.watch.HasSynced) {
		return fmt.Errorf("no list of RDMANodes within %s: is the API server reachable, and the CRD installed?", apiTimeout)
	}
	seen := p.seen()
	if seen == nil {
		if seen, err = p.create(ctx); err != nil {
			return err
		}
	}
	want := seen.DeepCopy()
	known.describe(&want.Status, p.node)
	if equality.Semantic.DeepEqual(seen.Status, want.Status) {
		return nil
	}
	delay, err := p.pacer.Postpone(ctx, time.Now(), seen.Status, want.Status)
	if err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Writing the whole list of grants instead")
	}
	if delay > 0 {
		p.postponed.Reset(delay)
		return nil
	}
	if err := p.api.patchStatus(ctx, seen, want.Status); err != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	for _, e := range changes(seen.Status, want.Status) {
		p.events.Event(seen, e.kind, e.reason, e.message)
	}
	return nil
}

func (p *publisher) create(ctx context.Context) (*v1alpha1.RDMANode, error) {
	node, err := p.api.node(ctx, p.node)
	if err != nil {
		return nil, fmt.Errorf("read the Node that will own it: %w", err)
	}
	created, err := p.api.createRDMANode(ctx, &v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{
		Name:            p.node,
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}},
	}})
	if err != nil {
		return nil, fmt.Errorf("create it: %w", err)
	}
	return created, nil
}
