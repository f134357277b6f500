// Package deviceplugin offers a node's RDMA ports to its kubelet, and publishes them and the containers
// that hold them in the node's RDMANode.
package deviceplugin

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// startTimeout is how long a new plugin waits for the API server and the runtime before it serves the kubelet without them.
const startTimeout = 10 * time.Second

// Config says where a Plugin runs.
type Config struct {
	// NodeName is the name of the Node, and so of its RDMANode.
	NodeName string
	// Root is the folder that holds the host's sys/, dev/, proc/net/ and var/lib/kubedapl/.
	Root string
	// KubeletDir holds the kubelet's device-plugins/ and pod-resources/.
	KubeletDir string
	// API reaches the API server.
	API *rest.Config
	// NRISocket is the runtime's, through which limits on locked memory are lifted. Empty turns that off.
	NRISocket string
	// CDIDir is a folder where the runtime looks for CDI files. Empty turns CDI off.
	CDIDir string
	// DRADir is the kubelet's root on the host. Its plugins/ and plugins_registry/ must have the same paths here.
	DRADir string
	// Driver is run if the settings enable DRA.
	Driver   Driver
	Settings Settings
}

func (c Config) servesClaims() bool { return c.Settings.DRA.Enabled && c.Driver != nil }

// Plugin is the device plugin of one node.
type Plugin struct {
	config    Config
	resources *latest[resourceSet]
	holders   *latest[holders]
	memlock   *latest[metav1.Condition]
	heartbeat *latest[time.Time]
	cdi       *cdiSpec
	published atomic.Bool
	// claimsChanged makes the plugin ask the kubelet for its pods.
	claimsChanged chan struct{}
	// standingBy is set while this plugin could take over from the one that still serves the kubelet.
	standingBy atomic.Bool

	// observer belongs to the goroutine that scans. historyErr says why it began without the node's history.
	observer   *observer
	historyErr error

	mu        sync.Mutex
	endpoints map[corev1.ResourceName]*endpoint
}

// New takes the first snapshot of the node.
func New(config Config) (*Plugin, error) {
	if config.servesClaims() && config.CDIDir == "" {
		return nil, errors.New("the settings enable DRA, which needs --cdi-dir")
	}
	p := &Plugin{
		claimsChanged: make(chan struct{}, 1),
		config:        config,
		resources:     newLatest(resourceSet{}),
		holders:       newLatest(holders{}),
		memlock:       newLatest(metav1.Condition{}),
		heartbeat:     newLatest(time.Time{}),
		endpoints:     map[corev1.ResourceName]*endpoint{},
	}
	p.cdi = &cdiSpec{dir: config.CDIDir, resources: p.resources}
	p.observer, p.historyErr = newObserver(config.Root, config.Settings)
	if err := p.refresh(nil); err != nil {
		return nil, err
	}
	return p, nil
}

// Run works until ctx ends, and logs to its logger. It outlasts restarts of the kubelet and the API server.
func (p *Plugin) Run(ctx context.Context) error {
	publisher, err := newPublisher(ctx, p.config.API, p.config.NodeName)
	if err != nil {
		return err
	}
	if p.historyErr != nil {
		logr.FromContextOrDiscard(ctx).Error(p.historyErr, "Rebuilding the ports' history from the RDMANode")
	}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return p.trackHolders(ctx) })
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { publisher.watch.RunWithContext(ctx) })
	loops.Go(func() { p.liftMemlock(ctx) })
	var runtimeKnown atomic.Bool
	loops.Go(func() {
		p.learnRuntime(ctx, publisher)
		runtimeKnown.Store(true)
	})

	// The first pods should neither get a port that is quarantined or that a claim holds, nor miss their limit.
	_ = wait.PollUntilContextTimeout(ctx, fastestPoll, startTimeout, true, func(context.Context) (bool, error) {
		memlock, _ := p.memlock.get()
		held, _ := p.holders.get()
		return publisher.watch.HasSynced() && runtimeKnown.Load() && memlock.Type != "" && (held.known() || !p.config.Settings.hasExclusivePool()), nil
	})
	_ = p.refresh(publisher.seen()) // scan reports a failure that lasts
	// From here on, each adapter has a last answer for a scan to go on with.
	p.observer.scanner.Wait = adapterWait
	if !p.awaitPredecessor(ctx, publisher.watch.HasSynced, publisher.seen) {
		return tasks.Wait()
	}
	loops.Go(func() { p.scan(ctx, publisher.seen) })
	loops.Go(func() { p.serve(ctx) })
	loops.Go(func() { publisher.run(ctx, p) })
	if p.config.servesClaims() {
		loops.Go(func() { p.serveClaims(ctx) })
	} else if p.config.Settings.DRA.Enabled { // as for an old pod that restarts with the new ConfigMap
		logr.FromContextOrDiscard(ctx).Info("Not serving DRA, which needs the program dapl-device-plugin-dra")
	}
	return tasks.Wait()
}

// learnRuntime returns once it is known whether the runtime has CDI.
func (p *Plugin) learnRuntime(ctx context.Context, publisher *publisher) {
	if p.config.CDIDir == "" {
		return
	}
	failures := newFailureLog(ctx, "Read the Node's container runtime")
	_ = wait.PollUntilContextCancel(ctx, slowestRetry, true, func(ctx context.Context) (bool, error) {
		runtime, err := publisher.runtime(ctx)
		failures.note(err)
		p.cdi.supported.Store(hasCDI(runtime))
		return err == nil, nil
	})
}

// Ready says what keeps a pod with ports from starting on this node, or returns nil.
// A plugin that stands by is ready, which is what makes a rollout stop its predecessor.
func (p *Plugin) Ready() error {
	if held, _ := p.holders.get(); !held.known() {
		return errors.New("the kubelet has not yet listed its pods")
	}
	if p.standingBy.Load() {
		return nil
	}
	current, _ := p.resources.get()
	p.mu.Lock()
	defer p.mu.Unlock()
	for resource := range current.groups {
		if e := p.endpoints[resource]; e == nil || !e.watched.Load() {
			return fmt.Errorf("%s is not registered with the kubelet", resource)
		}
	}
	if !p.published.Load() {
		return fmt.Errorf("RDMANode %s is not published", p.config.NodeName)
	}
	if p.config.servesClaims() {
		return p.config.Driver.Ready()
	}
	return nil
}

func (p *Plugin) pluginDir() string {
	return filepath.Join(p.config.KubeletDir, "device-plugins")
}

// serve gives each resource an endpoint when it first appears. One whose ports have all gone stays, empty.
func (p *Plugin) serve(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	cdiFailures := newFailureLog(ctx, "Write the CDI file, without which containers get device paths")
	for {
		current, changed := p.resources.get()
		cdiFailures.note(p.cdi.write())
		logPorts(logr.FromContextOrDiscard(ctx), current.inventory.Statuses())
		p.mu.Lock()
		for resource := range current.groups {
			if p.endpoints[resource] == nil {
				e := &endpoint{resource: resource, dir: p.pluginDir(), resources: p.resources, cdi: p.cdi}
				p.endpoints[resource] = e
				running.Go(func() { e.run(ctx) })
			}
		}
		p.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

func logPorts(log logr.Logger, ports []v1alpha1.Port) {
	log.Info("Offering ports", "healthy", summarize(ports))
	for _, port := range ports {
		if !port.Healthy {
			log.Info("Port is unhealthy", "device", port.Device, "port", port.Port, "reason", port.Reason)
		}
	}
}
