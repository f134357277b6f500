// Package monitor is the operator's end of the monitor. It calls the agents each round, hands their reports
// to package mesh, and writes what that finds to the RDMANodes and RDMAPools.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/podtoken"
	"github.com/kubedapl/kubedapl/fabric/mesh"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// Options configures the monitor.
type Options struct {
	// Enabled is false to only remove what an earlier monitor has written.
	Enabled bool
	// Identity is the key that agents trust.
	Identity runnerapi.Identity
	// Namespace is that of the agents' pods.
	Namespace string
	// TopologyKey is a node label whose values are groups, such as leaf switches, or empty.
	TopologyKey string
}

// Setup adds the monitor to mgr, whose cache must hold the pods labelled v1alpha1.RoleMonitor.
func Setup(mgr manager.Manager, opts Options) error {
	dialer, err := runnerapi.NewDialer(opts.Identity)
	if err != nil {
		return fmt.Errorf("prepare to call the monitor's agents: %w", err)
	}
	m := &monitor{
		Options: opts, client: mgr.GetClient(), ready: make(chan struct{}),
		agents: agents{client: mgr.GetClient(), dialer: dialer, tokens: podtoken.NewReviewer(mgr.GetClient()), sessions: map[string]*session{}},
	}
	events := mgr.GetEventRecorder(v1alpha1.Group + "/monitor")
	return errors.Join(m.setupNodes(mgr, events), m.setupPools(mgr, events), mgr.Add(m))
}

type monitor struct {
	Options

	client client.Client
	agents agents
	// ready is closed once the mesh has what an earlier leader stored. Until then nothing is written.
	ready                  chan struct{}
	nodeWrites, poolWrites queue

	mu   sync.Mutex
	mesh mesh.Mesh
}

// Start runs the rounds while this operator leads.
func (m *monitor) Start(ctx context.Context) error {
	if !m.Enabled {
		close(m.ready)
		return nil
	}
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithName("monitor"))
	if err := m.restore(ctx); err != nil {
		return fmt.Errorf("start the monitor: %w", err)
	}
	close(m.ready)
	if err := metrics.Registry.Register(m); err != nil {
		return fmt.Errorf("register the monitor's metrics: %w", err)
	}
	defer metrics.Registry.Unregister(m)
	defer m.agents.stop()
	for {
		// A round that began late does not shorten the next, in which one loss would look like silence.
		next := time.After(monitorapi.Round)
		if err := m.runRound(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Skipped a monitor round")
		}
		select {
		case <-ctx.Done():
			return nil
		case <-next:
		}
	}
}

func (m *monitor) restore(ctx context.Context) error {
	var pools v1alpha1.RDMAPoolList
	if err := errors.Join(m.followNodes(ctx), m.client.List(ctx, &pools)); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range pools.Items {
		m.mesh.RestoreFaults(&pools.Items[i])
	}
	return nil
}

func (m *monitor) runRound(ctx context.Context) error {
	var pods corev1.PodList
	err := m.client.List(ctx, &pods, client.InNamespace(m.Namespace), client.MatchingLabels{v1alpha1.LabelRole: v1alpha1.RoleMonitor}, client.UnsafeDisableDeepCopy)
	pools := m.pools() // one that loses its last port has its RDMAPool deleted
	if err := errors.Join(err, m.followNodes(ctx)); err != nil {
		return err
	}
	m.agents.follow(ctx, pods.Items)
	reports := m.agents.collect(ctx, monitorapi.Round*3/5)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.mesh.Advance(reports)
	m.agents.assign(&m.mesh)
	m.nodeWrites.add(m.mesh.Changed()...)
	m.poolWrites.add(append(pools, m.mesh.Pools()...)...)
	return nil
}

func (m *monitor) pools() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.mesh.Pools()
}

// followNodes gives the mesh the ports of the nodes that exist.
func (m *monitor) followNodes(ctx context.Context) error {
	var nodes corev1.NodeList
	var rdmaNodes v1alpha1.RDMANodeList
	err := errors.Join(m.client.List(ctx, &nodes, client.UnsafeDisableDeepCopy), m.client.List(ctx, &rdmaNodes, client.UnsafeDisableDeepCopy))
	if err != nil {
		return fmt.Errorf("list nodes: %w", err)
	}
	groups := make(map[string]string, len(nodes.Items))
	for i := range nodes.Items {
		groups[nodes.Items[i].Name] = nodes.Items[i].Labels[m.TopologyKey]
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now, listed := time.Now(), make(map[string]bool, len(groups))
	for i := range rdmaNodes.Items {
		node := &rdmaNodes.Items[i]
		if group, exists := groups[node.Name]; exists {
			m.mesh.SetNode(node, group, now)
			listed[node.Name] = true
		}
	}
	m.mesh.KeepNodes(func(name string) bool { return listed[name] })
	return nil
}

// awaitReady returns an error if ctx ends first.
func (m *monitor) awaitReady(ctx context.Context) error {
	select {
	case <-m.ready:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("wait for the monitor to read the nodes: %w", ctx.Err())
	}
}
