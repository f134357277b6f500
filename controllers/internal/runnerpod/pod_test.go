package runnerpod

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRunnerResources(t *testing.T) {
	words := func(list corev1.ResourceList) (all []string) {
		for _, name := range slices.Sorted(maps.Keys(list)) {
			all = append(all, fmt.Sprintf("%s=%s", name, new(list[name])))
		}
		return all
	}
	for _, c := range []struct {
		ports             int
		test, chart, want string
	}{
		{1, "", "", "[cpu=100m memory=96Mi] []"},
		{8, "", "", "[cpu=450m memory=320Mi] []"},
		{8, "limits: {cpu: 200m, memory: 1Gi}", "", "[cpu=200m memory=320Mi] [cpu=200m memory=1Gi]"},
		{8, "requests: {cpu: 0}", "", "[cpu=0 memory=320Mi] []"},
		{8, "", "requests: {cpu: 4}, limits: {memory: 256Mi}", "[cpu=4 memory=256Mi] [memory=256Mi]"},
		{8, "limits: {cpu: 1}", "requests: {cpu: 4, memory: 1Gi}", "[cpu=450m memory=1Gi] [cpu=1]"},
		{8, "requests: {memory: 2Gi}", "limits: {memory: 1Gi, example.com/vf: 1}", "[cpu=450m memory=2Gi] [example.com/vf=1]"},
	} {
		var test, chart corev1.ResourceRequirements
		must(t, yaml.UnmarshalStrict([]byte("{"+c.test+"}"), &test))
		must(t, yaml.UnmarshalStrict([]byte("{"+c.chart+"}"), &chart))
		merged := runnerResources(test, chart, c.ports)
		if got := fmt.Sprint(words(merged.Requests), words(merged.Limits)); got != c.want {
			t.Errorf("%d ports, {%s} over {%s}: got %s, want %s", c.ports, c.test, c.chart, got, c.want)
		}
	}
}

func TestRunnersTolerateTheirOwnNodesWorkloadTaints(t *testing.T) {
	defaults, err := ParseDefaults(`{"tolerations": [{"key": "chart"}], "imagePullSecrets": [{"name": "both"}, {"name": "chart"}]}`)
	must(t, err)
	test := &v1alpha1.DaplTest{Spec: v1alpha1.DaplTestSpec{NodeNames: []string{"named"}, Runner: v1alpha1.Runner{
		Tolerations: []corev1.Toleration{{Key: "test"}}, ImagePullSecrets: []corev1.LocalObjectReference{{Name: "test"}, {Name: "both"}},
	}}}
	for name, want := range map[string]string{
		"named":   "test chart node.kubernetes.io/unschedulable nvidia.com/gpu",
		"partner": "test chart nvidia.com/gpu",
	} {
		node := fakenode.ReadyNode(name)
		for _, key := range []string{"nvidia.com/gpu", corev1.TaintNodeUnschedulable, corev1.TaintNodeNotReady, "karpenter.sh/disrupted"} {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
		}
		pod := (&Config{Defaults: defaults}).pod(test, &planner.Plan{Pool: "ib"}, &node, 1).Spec
		var keys []string
		for _, toleration := range pod.Tolerations {
			keys = append(keys, toleration.Key)
		}
		if got := strings.Join(keys, " "); got != want {
			t.Errorf("%s tolerates %s, want %s", name, got, want)
		}
		if got := fmt.Sprint(pod.ImagePullSecrets); got != "[{test} {both} {chart}]" {
			t.Errorf("the pull secrets are %s", got)
		}
	}
}

func TestOnlyRunnersOfHardwareHoldPorts(t *testing.T) {
	for pool, want := range map[string]bool{"ib": true, "soft": false} {
		pod := new(Config).pod(&v1alpha1.DaplTest{}, &planner.Plan{Pool: pool}, &corev1.Node{}, 1)
		if _, got := pod.Spec.Containers[0].Resources.Limits[v1alpha1.ResourceProbe]; got != want {
			t.Errorf("pool %s: got %t", pool, got)
		}
	}
}

func TestOnlyATestsOwnImageGetsAFixedUser(t *testing.T) {
	for _, c := range []struct {
		image           string
		assigned, fixed bool
	}{{"", false, false}, {"mine", false, true}, {"mine", true, false}} {
		test, node := &v1alpha1.DaplTest{Spec: v1alpha1.DaplTestSpec{Runner: v1alpha1.Runner{Image: c.image}}}, fakenode.ReadyNode("a")
		security := (&Config{AssignedUIDs: c.assigned}).pod(test, &planner.Plan{}, &node, 1).Spec.SecurityContext
		if (security.RunAsUser != nil) != c.fixed || (security.RunAsGroup != nil) != c.fixed || !*security.RunAsNonRoot {
			t.Errorf("%+v: got %v", c, security)
		}
	}
}

func TestRunnersKeepMeshesAndAutoscalersAway(t *testing.T) {
	node := fakenode.ReadyNode("a")
	pod := (&Config{Port: 61900}).pod(&v1alpha1.DaplTest{}, &planner.Plan{PortOffset: 2}, &node, 1)
	got := fmt.Sprintln(pod.Labels["sidecar.istio.io/inject"], pod.Annotations["linkerd.io/inject"],
		pod.Annotations["karpenter.sh/do-not-disrupt"], pod.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"], pod.Spec.Containers[0].Ports[0].ContainerPort)
	if got != "false disabled true false 61902\n" {
		t.Errorf("got %s", got)
	}
}
