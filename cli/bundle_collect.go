package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/bundle"
	"github.com/kubedapl/kubedapl/internal/display"
	"github.com/kubedapl/kubedapl/internal/version"
)

const (
	// parallelNodes bounds the load on the API server, and the memory for parts that are on their way.
	parallelNodes = 16
	// pluginName is that of the device plugin's ConfigMap and ClusterRoleBinding.
	pluginName = "kubedapl-device-plugin"
)

// A collector fills one bundle.
type collector struct {
	*cluster

	core    corev1client.CoreV1Interface
	archive *bundle.Writer
	// system is the namespace that the chart is installed in.
	system string

	mu      sync.Mutex
	missing []bundle.Missing
}

// collectBundle fails only if there is nothing to collect from. Any other trouble is in the manifest.
func collectBundle(ctx context.Context, c *cluster, archive *bundle.Writer, request bundleRequest, note func(string, ...any)) (bundle.Manifest, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, request.timeout, errors.New("time ran out; raise --timeout, or ask for fewer nodes or tests"))
	defer cancel()
	manifest := bundle.Manifest{Created: time.Now().UTC().Truncate(time.Second), Kubedapl: version.String()}
	core, err := corev1client.NewForConfig(c.config)
	if err == nil {
		manifest.Kubernetes, err = serverVersion(ctx, core)
	}
	if err != nil {
		return manifest, fmt.Errorf("connect to %s: %w", c.config.Host, err)
	}
	b := &collector{cluster: c, core: core, archive: archive, system: c.systemNamespace(ctx), missing: []bundle.Missing{}}

	nodes, pods := b.addRDMANodes(ctx), b.addPods(ctx)
	all := candidates(nodes, pods, time.Now())
	if manifest.Nodes, err = request.choose(all); err != nil {
		for _, missing := range b.missing {
			err = fmt.Errorf("%w; also, %s", err, missing.Why)
		}
		return manifest, err
	}
	note("Collecting from %d of %s.", len(manifest.Nodes), display.Plural(len(all), "node"))

	var tasks errgroup.Group
	tasks.SetLimit(parallelNodes)
	start := func(task func()) { tasks.Go(func() error { task(); return nil }) }
	start(func() { manifest.Tests = b.addTests(ctx, request.tests) })
	start(func() { b.addPools(ctx); b.addSettings(ctx) })
	onNode := map[string][]podFacts{}
	for _, pod := range pods {
		switch pod.Component {
		case componentOperator:
			start(func() { b.addLogs(ctx, "operator", pod) })
		case componentPlugin, componentMonitor:
			onNode[pod.Node] = append(onNode[pod.Node], pod)
		}
	}
	for _, node := range manifest.Nodes {
		start(func() { b.addNode(ctx, node.Name, onNode[node.Name]) })
	}
	_ = tasks.Wait() // no task fails
	manifest.Missing = slices.SortedFunc(slices.Values(b.missing), func(a, b bundle.Missing) int { return cmp.Compare(a.Part, b.Part) })
	return manifest, nil
}

func serverVersion(ctx context.Context, core corev1client.CoreV1Interface) (string, error) {
	info, err := discovery.NewDiscoveryClient(core.RESTClient()).ServerVersionWithContext(ctx)
	if err != nil {
		return "", err
	}
	return info.GitVersion, nil
}

// systemNamespace asks an object that only an administrator can write, since any tenant can give a pod kubedapl's labels.
// For a user who may not read that, it is the user's own namespace.
func (c *cluster) systemNamespace(ctx context.Context) string {
	var binding rbacv1.ClusterRoleBinding
	if err := c.Get(ctx, client.ObjectKey{Name: pluginName}, &binding); err != nil || len(binding.Subjects) == 0 {
		return c.namespace
	}
	return cmp.Or(binding.Subjects[0].Namespace, c.namespace)
}

// part lists a part as missing if add fails, and reports whether it succeeded.
func (b *collector) part(ctx context.Context, name string, add func(name string) error) bool {
	err := ctx.Err()
	if err == nil {
		err = add(name)
	}
	switch {
	case err == nil:
		return true
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case meta.IsNoMatchError(err):
		err = fmt.Errorf("%w; install kubedapl's chart in this cluster", err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.missing = append(b.missing, bundle.Missing{Part: name, Why: fmt.Sprintf("%.1000s", display.Line(err.Error()))})
	return false
}

func (b *collector) addRDMANodes(ctx context.Context) []v1alpha1.RDMANode {
	nodes := []v1alpha1.RDMANode{}
	b.part(ctx, "rdmanodes.json", func(part string) error {
		var page v1alpha1.RDMANodeList
		if err := b.listPages(ctx, &page, func() { nodes = append(nodes, page.Items...) }); err != nil {
			return fmt.Errorf("list RDMANodes: %w", err)
		}
		for i := range nodes {
			nodes[i].ObjectMeta = bareMeta(nodes[i].ObjectMeta)
		}
		return b.archive.AddJSON(part, nodes)
	})
	return nodes
}

func (b *collector) addPools(ctx context.Context) {
	b.part(ctx, "rdmapools.json", func(part string) error {
		var pools v1alpha1.RDMAPoolList
		if err := b.List(ctx, &pools); err != nil {
			return fmt.Errorf("list RDMAPools: %w", err)
		}
		for i := range pools.Items {
			pools.Items[i].ObjectMeta = bareMeta(pools.Items[i].ObjectMeta)
		}
		return b.archive.AddJSON(part, pools.Items)
	})
}

func (b *collector) addSettings(ctx context.Context) {
	b.part(ctx, bundle.SettingsPart, func(part string) error {
		var settings corev1.ConfigMap
		if err := b.Get(ctx, client.ObjectKey{Namespace: b.system, Name: pluginName}, &settings); err != nil {
			return fmt.Errorf("read the device plugin's settings in namespace %s: %w", b.system, err)
		}
		return b.archive.AddText(part, []byte(settings.Data["config.json"]))
	})
}

func (b *collector) addPods(ctx context.Context) (pods []podFacts) {
	b.part(ctx, "pods.json", func(part string) error {
		var page corev1.PodList
		err := b.listPages(ctx, &page, func() {
			for i := range page.Items {
				pods = append(pods, factsOfPod(&page.Items[i]))
			}
		}, client.InNamespace(b.system), client.MatchingLabels{"app.kubernetes.io/name": "kubedapl"})
		if err == nil && len(pods) == 0 {
			err = errors.New("there are none")
		}
		if err != nil {
			return fmt.Errorf("list kubedapl's pods in namespace %s (if it is installed in another, give that with -n): %w", b.system, err)
		}
		return b.archive.AddJSON(part, pods)
	})
	return pods
}

// addNode takes the pods that are on the node.
func (b *collector) addNode(ctx context.Context, name string, pods []podFacts) {
	folder := path.Join("nodes", name)
	var node corev1.Node
	b.part(ctx, path.Join(folder, "node.json"), func(part string) error {
		if err := b.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
			return fmt.Errorf("read the Node: %w", err)
		}
		return b.archive.AddJSON(part, factsOfNode(&node))
	})
	// Each call to a node that is off would wait for its timeout, and a rack of them would use up the bundle's.
	if slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
	}) {
		b.part(ctx, bundle.SnapshotPart(name), func(string) error {
			return errors.New("the node's kubelet has stopped reporting, so neither this nor its logs were asked for; check that the node is up")
		})
		return
	}
	b.part(ctx, bundle.SnapshotPart(name), func(string) error { return b.addSnapshot(ctx, name, pods) })
	for _, pod := range pods {
		b.addLogs(ctx, folder, pod)
	}
}
