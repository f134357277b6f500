package cli

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// What a bundle keeps of each object is listed here field by field, so that a new field stays out until it is added.

// bareMeta has no labels, annotations or managed fields. The annotation of kubectl apply repeats the whole object.
func bareMeta(meta metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: meta.Name, Namespace: meta.Namespace, CreationTimestamp: meta.CreationTimestamp}
}

// bareTest also leaves out what its author passes on to the runners' pods.
func bareTest(test *v1alpha1.DaplTest) *v1alpha1.DaplTest {
	bare, runner := &v1alpha1.DaplTest{ObjectMeta: bareMeta(test.ObjectMeta), Spec: test.Spec, Status: test.Status}, test.Spec.Runner
	bare.Spec.Runner = v1alpha1.Runner{Image: runner.Image, Interfaces: runner.Interfaces, Resources: runner.Resources, Tolerations: runner.Tolerations}
	return bare
}

// The values of the chart's label for its components, which are also the names of their containers.
const (
	componentLabel    = "app.kubernetes.io/component"
	componentOperator = "operator"
	componentPlugin   = "device-plugin"
	componentMonitor  = "monitor"
)

// podFacts describes one of kubedapl's own pods.
type podFacts struct {
	Name      string          `json:"name"`
	Component string          `json:"component"`
	Node      string          `json:"node,omitempty"`
	Created   time.Time       `json:"created"`
	Phase     corev1.PodPhase `json:"phase"`
	Image     string          `json:"image,omitempty"`
	Running   bool            `json:"running"`
	Ready     bool            `json:"ready"`
	Restarts  int32           `json:"restarts"`
	// Waiting and LastExit are reasons, such as CrashLoopBackOff and OOMKilled.
	Waiting  string `json:"waiting,omitempty"`
	LastExit string `json:"lastExit,omitempty"`
}

func factsOfPod(pod *corev1.Pod) podFacts {
	facts := podFacts{Name: pod.Name, Component: pod.Labels[componentLabel], Node: pod.Spec.NodeName, Created: pod.CreationTimestamp.Time, Phase: pod.Status.Phase}
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name != facts.Component {
			continue
		}
		facts.Image, facts.Running, facts.Ready, facts.Restarts = container.Image, container.State.Running != nil, container.Ready, container.RestartCount
		if waiting := container.State.Waiting; waiting != nil {
			facts.Waiting = waiting.Reason
		}
		if ended := container.LastTerminationState.Terminated; ended != nil {
			facts.LastExit = ended.Reason
		}
	}
	return facts
}

// nodeFacts describes a Node.
type nodeFacts struct {
	Kernel        string                 `json:"kernel"`
	OS            string                 `json:"os"`
	Architecture  string                 `json:"architecture"`
	Runtime       string                 `json:"runtime"`
	Kubelet       string                 `json:"kubelet"`
	Unschedulable bool                   `json:"unschedulable"`
	Taints        []corev1.Taint         `json:"taints,omitempty"`
	Allocatable   corev1.ResourceList    `json:"allocatable,omitempty"`
	Conditions    []corev1.NodeCondition `json:"conditions,omitempty"`
}

func factsOfNode(node *corev1.Node) nodeFacts {
	info := node.Status.NodeInfo
	return nodeFacts{
		Kernel: info.KernelVersion, OS: info.OSImage, Architecture: info.Architecture, Runtime: info.ContainerRuntimeVersion, Kubelet: info.KubeletVersion,
		Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints, Allocatable: node.Status.Allocatable, Conditions: node.Status.Conditions,
	}
}
