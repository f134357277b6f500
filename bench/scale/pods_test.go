package scale

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"

	"github.com/kubedapl/kubedapl/bench/internal/measure"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

const (
	podCount      = 10000
	podsPerSecond = 50
)

// annotatedPods fills a cluster with pods at a steady rate. Each run is one stretch of them.
type annotatedPods struct {
	operator program
	nodes    int

	webhook, handOver, memory measure.Series
}

func newAnnotatedPods(operator program, nodes int) *annotatedPods {
	return &annotatedPods{operator: operator, nodes: nodes}
}

func (a *annotatedPods) experiment() experiment {
	return experiment{fmt.Sprint("annotated-pods-", a.nodes), a.run, []*measure.Series{&a.webhook, &a.handOver, &a.memory}}
}

func (a *annotatedPods) rows() []measure.Row {
	name := func(what string) string { return fmt.Sprintf("Annotated pods, %d nodes: %s", a.nodes, what) }
	return []measure.Row{
		{Name: name("webhook p99"), Unit: "ms", Ours: &a.webhook, Target: measure.AtMost(10)},
		{Name: name("grant to ConfigMap p99"), Unit: "ms", Ours: &a.handOver, Target: measure.AtMost(200)},
		{Name: name("operator's peak memory"), Unit: "MiB", Ours: &a.memory},
	}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func (a *annotatedPods) run(b *testing.B) {
	c, nodes := startCluster(b, a.nodes)
	operator := startOperator(b, c, a.operator)
	webhook, written := newWebhookCaller(b, c), watchConfigMaps(b, c, metav1.NamespaceDefault)
	admissions, handOvers := make(measure.Sample, podCount), make(measure.Sample, podCount)
	plugins := make([]publisher, len(nodes))

	// A pod is due whether or not the earlier ones are done, so that a stall counts for every pod that it delays.
	pods, ctx := errgroup.WithContext(b.Context())
	start := time.Now()
	for i := 0; i < podCount && ctx.Err() == nil; i++ {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / podsPerSecond)))
		pods.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
			defer cancel()
			pod := sim.Pod(metav1.NamespaceDefault, fmt.Sprint("pod-", i), "1")
			pod.Spec.NodeName = nodes[i%len(nodes)]
			admission, err := webhook.time(ctx, pod)
			if err != nil {
				return err
			}
			handOver, err := timeHandOver(ctx, c, pod, &plugins[i%len(nodes)], written)
			admissions[i], handOvers[i] = milliseconds(admission), milliseconds(handOver)
			return err
		})
	}
	must(b, pods.Wait())

	stretch := (podCount + plan.Runs - 1) / plan.Runs
	for sample := range slices.Chunk(admissions, stretch) {
		record(&a.webhook, fmt.Sprintf("webhook, median %s ms, p99", measure.Format(sample.Median())), sample.Quantile(0.99))
	}
	for sample := range slices.Chunk(handOvers, stretch) {
		record(&a.handOver, fmt.Sprintf("grant to ConfigMap, median %s ms, p99", measure.Format(sample.Median())), sample.Quantile(0.99))
	}
	record(&a.memory, fmt.Sprintf("after %.1f CPU seconds, peak MiB", cpuTime(b, operator.Process).Seconds()), peakMiB(b, operator.Process))
}

// timeHandOver creates pod, and times it from before its grant is written until its ConfigMap is seen.
func timeHandOver(ctx context.Context, c *sim.Cluster, pod *corev1.Pod, plugin *publisher, written *arrivals) (time.Duration, error) {
	if err := c.Create(ctx, pod); err != nil {
		return 0, err
	}
	granted := time.Now()
	if err := plugin.grant(ctx, c, pod); err != nil {
		return 0, err
	}
	select {
	case seen := <-written.of(pod.Spec.Volumes[0].ConfigMap.Name):
		return seen.Sub(granted), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("await the ConfigMap of %s: %w", pod.Name, ctx.Err())
	}
}

// arrivals says, by name, when each ConfigMap was first seen.
type arrivals struct{ times sync.Map }

func (a *arrivals) of(name string) chan time.Time {
	arrival, _ := a.times.LoadOrStore(name, make(chan time.Time, 1))
	return arrival.(chan time.Time)
}

func watchConfigMaps(b *testing.B, c *sim.Cluster, namespace string) *arrivals {
	b.Helper()
	written := &arrivals{}
	configMaps := metadatainformer.NewFilteredMetadataInformer(metadata.NewForConfigOrDie(c.Config),
		corev1.SchemeGroupVersion.WithResource("configmaps"), namespace, 0, nil, nil).Informer()
	_, err := configMaps.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(configMap any) {
		written.of(configMap.(metav1.Object).GetName()) <- time.Now()
	}})
	must(b, err)
	testenv.Background(b, func(ctx context.Context) error {
		configMaps.RunWithContext(ctx)
		return nil
	})
	return written
}
