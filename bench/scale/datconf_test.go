package scale

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/kubedapl/kubedapl/bench/internal/measure"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/kubelettest"
	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
)

const (
	pluginNodes = 25
	podsPerNode = 100
	// podsPerStage is how many pods each node gains between two measurements.
	podsPerStage = 20
	// podNamespace is the one in which the fake kubelet lists its pods.
	podNamespace = "jobs"
)

// datConfs fills nodes that run the real device plugin, and compares their first pods with their last.
type datConfs struct {
	operator, plugin program

	first, last stageCosts
}

// stageCosts is what a pod costs while the nodes fill from one level to the next.
type stageCosts struct{ latency, apiCPU measure.Series }

func (d *datConfs) experiment() experiment {
	return experiment{"dat-conf", d.run, []*measure.Series{&d.first.latency, &d.first.apiCPU, &d.last.latency, &d.last.apiCPU}}
}

func (d *datConfs) rows() []measure.Row {
	rows := func(costs *stageCosts, from int) []measure.Row {
		name := fmt.Sprintf("dat.conf, pods %d to %d of a node: ", from+1, from+podsPerStage)
		return []measure.Row{
			{Name: name + "allocation to ConfigMap p99", Unit: "ms", Ours: &costs.latency, Target: measure.AtMost(200)},
			{Name: name + "API server's CPU", Unit: "ms a pod", Ours: &costs.apiCPU},
		}
	}
	return append(rows(&d.first, 0), rows(&d.last, podsPerNode-podsPerStage)...)
}

func (d *datConfs) run(b *testing.B) {
	for range plan.Runs {
		if !b.Run("cluster", d.fillCluster) {
			b.FailNow()
		}
	}
}

func (d *datConfs) fillCluster(b *testing.B) {
	c := sim.Start(b)
	must(b, c.Create(b.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: podNamespace}}))
	nodes := make([]*pluginNode, pluginNodes)
	for i := range nodes {
		nodes[i] = startPluginNode(b, c, d.plugin, fmt.Sprint("node", i))
	}
	startOperator(b, c, d.operator)
	written := watchConfigMaps(b, c, podNamespace)

	for level := 0; level < podsPerNode; level += podsPerStage {
		costs := &stageCosts{}
		switch level {
		case 0:
			costs = &d.first
		case podsPerNode - podsPerStage:
			costs = &d.last
		}
		before := apiServerCPU(b, c)
		latencies := addPods(b, c, nodes, written)
		record(&costs.latency, fmt.Sprintf("from %d pods a node, median %s ms, p99", level, measure.Format(latencies.Median())), latencies.Quantile(0.99))
		record(&costs.apiCPU, "API server's CPU, ms a pod", milliseconds(apiServerCPU(b, c)-before)/float64(len(latencies)))
	}
}

// addPods gives each node podsPerStage more, and returns the milliseconds from each pod's allocation to its ConfigMap.
// A pod is due whether or not the earlier ones are done.
func addPods(b *testing.B, c *sim.Cluster, nodes []*pluginNode, written *arrivals) measure.Sample {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
	defer cancel()
	pods, ctx := errgroup.WithContext(ctx)
	latencies, start := make(measure.Sample, len(nodes)*podsPerStage), time.Now()
	for i := range latencies {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / podsPerSecond)))
		pods.Go(func() error {
			node, pod := nodes[i%len(nodes)], sim.Pod(podNamespace, "", "1")
			pod.GenerateName, pod.Spec.NodeName = "pod-", node.name
			if err := c.Create(ctx, pod); err != nil {
				return err
			}
			allocated := time.Now()
			node.allocate(pod)
			select {
			case seen := <-written.of(pod.Spec.Volumes[0].ConfigMap.Name):
				latencies[i] = milliseconds(seen.Sub(allocated))
				return nil
			case <-ctx.Done():
				return fmt.Errorf("await the ConfigMap of %s: %w", pod.Name, ctx.Err())
			}
		})
	}
	must(b, pods.Wait())
	return latencies
}

// A pluginNode is a real device plugin under a fake kubelet.
type pluginNode struct {
	name    string
	kubelet *kubelettest.Kubelet

	mu   sync.Mutex
	pods []kubelettest.HeldDevice
}

func startPluginNode(b *testing.B, c *sim.Cluster, plugin program, name string) *pluginNode {
	b.Helper()
	node, tree, kubelet := fakenode.ReadyNode(name), sysfstest.New(b), kubelettest.New(b)
	must(b, c.Create(b.Context(), &node))
	for rail := range portsPerNode {
		tree.Add(sysfstest.Device{Name: fmt.Sprint("mlx5_", rail), Parent: railSlot(rail), Driver: "mlx5_core", Ports: []sysfstest.Files{sysfstest.IB()}})
	}
	startPlugin(b, c, plugin, name, tree, kubelet)
	return &pluginNode{name: name, kubelet: kubelet}
}

func (n *pluginNode) allocate(pod *corev1.Pod) {
	n.mu.Lock()
	defer n.mu.Unlock()
	id := fmt.Sprintf("%s-p1/%d", railSlot(len(n.pods)%portsPerNode), len(n.pods)/portsPerNode)
	n.pods = append(n.pods, kubelettest.HeldDevice{Pod: pod.Name, UID: string(pod.UID), Resource: "kubedapl.io/ib", ID: id})
	n.kubelet.SetPods(n.pods...)
}

func apiServerCPU(b *testing.B, c *sim.Cluster) time.Duration {
	b.Helper()
	metrics, err := discovery.NewDiscoveryClientForConfigOrDie(c.Config).RESTClient().Get().AbsPath("/metrics").DoRaw(b.Context())
	must(b, err)
	return time.Duration(numberAfter(b, "\nprocess_cpu_seconds_total", metrics) * float64(time.Second))
}
