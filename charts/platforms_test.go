package charts

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/controllers/testrun"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// The cluster has GKE's rule for critical pods, OpenShift's API, and no node without a taint of its owner's choosing.
func TestLockedDownCluster(t *testing.T) {
	env := &envtest.Environment{CRDDirectoryPaths: []string{"testdata/scc-crd.yaml"}}
	env.ControlPlane.GetAPIServer().Configure().Set("admission-control-config-file", testenv.Path("charts", "testdata", "gke-admission.yaml"))
	c := newCluster(t, env)
	sim.StartKubernetes(t, c.config, "kube-scheduler")
	sim.StartKubernetes(t, c.config, "kube-controller-manager",
		"--controllers=deployment-controller,replicaset-controller,daemonset-controller,resourcequota-controller")
	const dedicated = "example.com/dedicated"
	c.addNode(t, "big", "64", nil, dedicated)
	c.addNode(t, "small", "1", nil, dedicated)
	c.addNode(t, "full", "0", nil, dedicated)
	c.addNode(t, "cordoned", "64", nil, corev1.TaintNodeUnschedulable)
	c.addNode(t, "in-repair", "64", map[string]string{"network.nvidia.com/operator.mofed.wait": "true"}, dedicated, "example.com/repair")
	critical := plainPod()
	critical.Namespace, critical.Spec.PriorityClassName = "default", "system-node-critical"
	must(t, refusal(c.admin.Create(t.Context(), critical), "insufficient quota to match these scopes"))

	c.helm(t, "install", "kubedapl", c.chart, "--create-namespace")
	operator := c.awaitPods(t, "operator", "big", "small")
	plugin := c.awaitPods(t, "device-plugin", "big", "cordoned", "full", "small")
	t.Run("the operator suits GKE and OpenShift", func(t *testing.T) {
		container, security := operator.Containers[0], operator.SecurityContext
		if security.RunAsUser != nil || security.RunAsGroup != nil || !slices.Contains(container.Args, "--assigned-uids") ||
			container.Ports[0].ContainerPort != 10250 || *operator.Priority < 2e9 {
			t.Errorf("got %+v", operator)
		}
	})
	t.Run("the SCC is the plugin's alone, and allows its volumes", func(t *testing.T) {
		scc := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "security.openshift.io/v1", "kind": "SecurityContextConstraints"}}
		must(t, c.admin.Get(t.Context(), client.ObjectKey{Name: pluginAccount}, scc))
		got := fmt.Sprint(scc.Object["users"], scc.Object["groups"], scc.Object["allowPrivilegedContainer"], scc.Object["volumes"])
		if want := "[system:serviceaccount:" + namespace + ":" + plugin.ServiceAccountName + "] <nil> false [configMap hostPath projected]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if slices.ContainsFunc(plugin.Volumes, func(v corev1.Volume) bool { return v.ConfigMap == nil && v.HostPath == nil && v.Projected == nil }) {
			t.Errorf("the volumes are %+v", plugin.Volumes)
		}
	})
	t.Run("every value arrives", c.everyValue)
}

func (c cluster) addNode(t *testing.T, name, cpus string, more labels.Set, taints ...string) {
	t.Helper()
	node := fakenode.ReadyNode(name)
	node.Labels = labels.Merge(more, labels.Set{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"})
	node.Status.Capacity = corev1.ResourceList{"cpu": resource.MustParse(cpus), "memory": resource.MustParse(cpus + "Gi"), "pods": resource.MustParse("110")}
	must(t, c.admin.Create(t.Context(), &node))
	node.Spec.Taints = nil // admission adds not-ready, and no node controller runs here
	for _, key := range taints {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: "yes", Effect: corev1.TaintEffectNoSchedule})
	}
	must(t, c.admin.Update(t.Context(), &node))
}

// awaitPods waits until the component has one pod on each of these sorted nodes, and returns the spec of one.
func (c cluster) awaitPods(t *testing.T, component string, nodes ...string) corev1.PodSpec {
	t.Helper()
	var pods corev1.PodList
	testenv.Eventually(t, func() error {
		must(t, c.admin.List(t.Context(), &pods, client.MatchingLabels{"app.kubernetes.io/component": component, "sidecar.istio.io/inject": "false"}))
		var got []string
		for _, pod := range pods.Items {
			got = append(got, pod.Spec.NodeName)
		}
		if slices.Sort(got); !slices.Equal(got, nodes) {
			return fmt.Errorf("the pods of %s are on %q, want %q", component, got, nodes)
		}
		return nil
	})
	return pods.Items[0].Spec
}

func (c cluster) everyValue(t *testing.T) {
	c.helm(t, "upgrade", "kubedapl", c.chart, "--values=testdata/every-value.yaml")
	var operator appsv1.Deployment
	var plugin appsv1.DaemonSet
	var runners networkingv1.NetworkPolicy
	must(t, errors.Join(
		c.admin.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "kubedapl-operator"}, &operator),
		c.admin.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: pluginAccount}, &plugin),
		c.admin.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "kubedapl-runners"}, &runners),
	))
	both := []string{"hostNetwork: true", "team: fabric", "podAntiAffinity: {}"}
	for object, wants := range map[client.Object][]string{
		&operator: append(both, "tier: one", "note: one", "--webhook-port=9443", "containerPort: 9180", "--health-address=:9181",
			"--runner-port=40000", "--preempt-after=5m", "maxUnavailable: 2"),
		&plugin:  append(both, "tier: two", "note: two", "--health-address=:9182", "path: /run/cdi", "--kubelet-dir", "maxSurge: 0"),
		&runners: {"port: 40000", fmt.Sprint("endPort: ", 40000+testrun.RunnerPorts-1), "endPort: 65500"},
	} {
		text, err := yaml.Marshal(object)
		must(t, err)
		for _, want := range wants {
			if !strings.Contains(string(text), want) {
				t.Errorf("%s lacks %q", object.GetName(), want)
			}
		}
	}
}
