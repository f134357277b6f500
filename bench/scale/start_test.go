//go:build lab

package scale

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/bench/internal/measure"
	"github.com/kubedapl/kubedapl/e2e/lab"
)

// labTimeout bounds each wait on the lab's emulated nodes.
const labTimeout = 6 * time.Minute

// podStarts starts examples/pod.yaml with and without its annotation, in turns, on each node of the lab.
type podStarts struct {
	annotated, plain, failedMounts measure.Series

	api     kubernetes.Interface
	example corev1.Pod
}

// BenchmarkPodStart needs -benchtime=1x and root. With LAB_ATTACH=1 it uses the running cluster.
func BenchmarkPodStart(b *testing.B) {
	s := &podStarts{plain: measure.Series{Name: "plain pod"}}
	runExperiments(b, []measure.Row{
		{Name: "Pod start in the lab", Unit: "s", Ours: &s.annotated, Peer: &s.plain, Target: measure.AtMost(1.15)},
		{Name: "Pod start in the lab: with a FailedMount event", Unit: "% of pods", Ours: &s.failedMounts, Target: measure.AtMost(50)},
	}, experiment{"lab", s.run, []*measure.Series{&s.annotated, &s.plain, &s.failedMounts}})
}

func (s *podStarts) run(b *testing.B) {
	cluster := s.connect(b)
	var annotated []*corev1.Pod
	for run := range plan.Runs + 1 {
		for i, node := range cluster.Guests {
			turns := []*measure.Series{&s.annotated, &s.plain}
			if (run+i)%2 == 1 {
				slices.Reverse(turns)
			}
			for _, series := range turns {
				pod, took := s.start(b, node.Name, series == &s.annotated)
				if run == 0 {
					continue // a node's first pods read the image from its disk
				}
				record(series, pod.Name+" seconds", took.Seconds())
				if series == &s.annotated {
					annotated = append(annotated, pod)
				}
			}
		}
	}

	events, err := s.api.CoreV1().Events(s.example.Namespace).List(b.Context(), metav1.ListOptions{FieldSelector: "reason=FailedMount"})
	must(b, err)
	failed := 0
	for _, pod := range annotated {
		if slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return e.InvolvedObject.UID == pod.UID }) {
			failed++
		}
	}
	record(&s.failedMounts, fmt.Sprintf("%d of %d had a FailedMount event, in %%", failed, len(annotated)), 100*float64(failed)/float64(len(annotated)))
}

func (s *podStarts) connect(b *testing.B) *lab.Cluster {
	connect := lab.StartCluster
	if os.Getenv("LAB_ATTACH") == "1" {
		connect = lab.Attach
	}
	cluster, err := connect(b.Context(), os.Stderr)
	must(b, err)
	b.Cleanup(func() { cluster.Close() })
	if out, err := cluster.Command(b.Context(), "helm", "upgrade", "--install", "kubedapl", "charts/kubedapl", "--namespace=kubedapl",
		"--create-namespace", "--reuse-values", "--wait", "--timeout="+labTimeout.String()).CombinedOutput(); err != nil {
		b.Fatalf("install the chart: %v\n%s", err, out)
	}
	config, err := clientcmd.BuildConfigFromFlags("", cluster.Kubeconfig())
	must(b, err)
	config.QPS = -1
	s.api, err = kubernetes.NewForConfig(config)
	must(b, err)
	example, err := os.ReadFile(filepath.Join(cluster.Checkout, "examples", "pod.yaml"))
	must(b, err)
	must(b, yaml.UnmarshalStrict(example, &s.example))
	s.example.Namespace = metav1.NamespaceDefault
	return cluster
}

// start times a pod from before its creation until it is seen running, and returns once it has gone again.
func (s *podStarts) start(b *testing.B, node string, annotated bool) (*corev1.Pod, time.Duration) {
	ctx, cancel := context.WithTimeout(b.Context(), labTimeout)
	defer cancel()
	pod, pods := s.example.DeepCopy(), s.api.CoreV1().Pods(s.example.Namespace)
	pod.Name, pod.GenerateName, pod.Spec.NodeSelector = "", "annotated-"+node+"-", map[string]string{corev1.LabelHostname: node}
	if !annotated {
		pod.GenerateName = "plain-" + node + "-"
		delete(pod.Annotations, v1alpha1.AnnotationRDMA)
	}
	start := time.Now()
	pod, err := pods.Create(ctx, pod, metav1.CreateOptions{})
	must(b, err)
	await := func(what string, reached func(watch.Event) bool) {
		changes, err := pods.Watch(ctx, metav1.SingleObject(pod.ObjectMeta))
		must(b, err)
		if _, err := watchtools.UntilWithoutRetry(ctx, changes, func(e watch.Event) (bool, error) { return reached(e), nil }); err != nil {
			b.Fatalf("wait for pod %s to %s: %v", pod.Name, what, err)
		}
	}
	await("run", func(e watch.Event) bool {
		now, ok := e.Object.(*corev1.Pod)
		return ok && now.Status.Phase == corev1.PodRunning
	})
	took := time.Since(start)
	must(b, pods.Delete(ctx, pod.Name, metav1.DeleteOptions{}))
	await("go", func(e watch.Event) bool { return e.Type == watch.Deleted })
	return pod, took
}
