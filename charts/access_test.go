package charts

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/deviceplugin"
	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

const pluginAccount = "kubedapl-device-plugin"

// serviceAccount signs in with a real token, which is bound to pod as a kubelet's would be.
func (c cluster) serviceAccount(t *testing.T, name string, pod *corev1.Pod) *rest.Config {
	t.Helper()
	request := &authenticationv1.TokenRequest{}
	if pod != nil {
		request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	must(t, c.admin.SubResource("token").Create(t.Context(), account, request))
	config := rest.AnonymousClientConfig(c.config)
	config.BearerToken = request.Status.Token
	return config
}

func plainPod() *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "pod-"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "image"}}},
	}
}

func rdmaNode(name string) *v1alpha1.RDMANode {
	return &v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func (c cluster) ownNodePolicy(t *testing.T) {
	const denied = "only the RDMANode of the node that it runs on"
	must(t, c.admin.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node-a"}}))
	pod := plainPod()
	pod.Spec.NodeName, pod.Spec.ServiceAccountName = "node-a", pluginAccount
	must(t, c.admin.Create(t.Context(), pod))
	config := c.serviceAccount(t, pluginAccount, pod)
	onNodeA, unbound := testenv.Client(t, config), testenv.Client(t, c.serviceAccount(t, pluginAccount, nil))
	testenv.Eventually(t, func() error {
		return refusal(onNodeA.Create(t.Context(), rdmaNode("node-b"), client.DryRunAll), denied)
	})

	kubeletDir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(kubeletDir, "device-plugins"), 0o750))
	plugin, err := deviceplugin.New(deviceplugin.Config{NodeName: "node-a", Root: sysfstest.New(t).Root, KubeletDir: kubeletDir, API: config})
	must(t, err)
	testenv.Background(t, plugin.Run)
	own := rdmaNode("node-a")
	testenv.Eventually(t, func() error {
		if err := c.admin.Get(t.Context(), client.ObjectKeyFromObject(own), own); err != nil || own.Status.Summary == "soft 1/1" {
			return err
		}
		return fmt.Errorf("the status is %+v", own.Status)
	})

	must(t, c.admin.Create(t.Context(), rdmaNode("node-b")))
	patch := client.RawPatch(types.MergePatchType, []byte(`{"status": {"summary": "wrong"}}`))
	must(t, refusal(onNodeA.Status().Patch(t.Context(), rdmaNode("node-b"), patch), denied))
	must(t, refusal(unbound.Status().Patch(t.Context(), own, patch), denied))

	grant := v1alpha1.Grant{Namespace: namespace, Pod: pod.Name, PodUID: pod.UID, Container: "main", Resource: "kubedapl.io/soft"}
	testenv.Eventually(t, func() error {
		return refusal(onNodeA.Create(t.Context(), v1alpha1.NewRDMAGrant("node-b", grant), client.DryRunAll), "only for the node that it runs on")
	})
	must(t, onNodeA.Create(t.Context(), v1alpha1.NewRDMAGrant("node-a", grant)))

	t.Log("what the operator could not decode would stop its watch of every node")
	for fields, want := range map[string]string{
		`"ports": [{"device": "a", "port": 4294967296}]`:                              "2147483647",
		`"conditions": [{"type": "A", "lastTransitionTime": "2026-01-01t00:00:00z"}]`: "lastTransitionTime in body should match",
	} {
		must(t, refusal(onNodeA.Status().Patch(t.Context(), own, client.RawPatch(types.MergePatchType, []byte(`{"status": {`+fields+`}}`))), want))
	}

	t.Log("the last test and the spec are not the plugin's to write, and do not hinder it")
	merge := func(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }
	lastTest := merge(`{"status": {"lastTest": {"namespace": "a", "name": "b", "phase": "Passed", "time": "2026-01-01T00:00:00Z"}}}`)
	must(t, refusal(onNodeA.Status().Patch(t.Context(), own, lastTest), "may not write status.lastTest"))
	must(t, c.admin.Status().Patch(t.Context(), own, lastTest))
	must(t, refusal(onNodeA.Status().Patch(t.Context(), own, merge(`{"status": {"lastTest": null}}`)), "may not write status.lastTest"))
	pools := merge(`{"status": {"pools": [{"namespace": "a", "name": "b", "pool": "ib", "phase": "Failed", "time": "2026-01-01T00:00:00Z"}]}}`)
	must(t, refusal(onNodeA.Status().Patch(t.Context(), own, pools), "may not write status.pools"))
	must(t, c.admin.Status().Patch(t.Context(), own, pools))
	must(t, refusal(onNodeA.Status().Patch(t.Context(), own, merge(`{"status": {"pools": null}}`)), "may not write status.pools"))
	for field, value := range map[string]string{"monitor": `[{"slot": "a", "state": "Healthy"}]`, "history": `[{"slot": "a"}]`} {
		must(t, refusal(onNodeA.Status().Patch(t.Context(), own, merge(`{"status": {"`+field+`": `+value+`}}`)), "may not write status."+field))
	}
	must(t, c.admin.Patch(t.Context(), own, merge(`{"spec": {"quarantine": [{"device": "mlx5_0", "port": 1, "reason": "cable"}]}}`)))
	must(t, onNodeA.Status().Patch(t.Context(), own, patch))
	withSpec := rdmaNode("node-a")
	withSpec.Spec = own.Spec
	must(t, refusal(onNodeA.Create(t.Context(), withSpec), "may not write spec"))
}

func (c cluster) probePolicy(t *testing.T) {
	const denied = "kept for the runners of a DaplTest"
	limit := func(name corev1.ResourceName) corev1.ResourceRequirements {
		return corev1.ResourceRequirements{Limits: corev1.ResourceList{name: resource.MustParse("1")}}
	}
	main, initial, other := plainPod(), plainPod(), plainPod()
	main.Spec.Containers[0].Resources = limit(v1alpha1.ResourceProbe)
	initial.Spec.InitContainers = []corev1.Container{{Name: "init", Image: "image", Resources: limit(v1alpha1.ResourceProbe)}}
	other.Spec.Containers[0].Resources = limit(v1alpha1.PoolAllResource(v1alpha1.PoolIB))

	testenv.Eventually(t, func() error { return refusal(c.admin.Create(t.Context(), main.DeepCopy(), client.DryRunAll), denied) })
	must(t, refusal(c.admin.Create(t.Context(), initial), denied))
	must(t, c.admin.Create(t.Context(), other))
	must(t, c.admin.Create(t.Context(), plainPod()))
	must(t, testenv.Client(t, c.serviceAccount(t, "kubedapl-operator", nil)).Create(t.Context(), main.DeepCopy()))
	main.Spec.ServiceAccountName = "kubedapl-monitor"
	must(t, c.admin.Create(t.Context(), main.DeepCopy()))
	main.Namespace = "default"
	must(t, refusal(c.admin.Create(t.Context(), main), denied))
}

func (c cluster) nodesPolicy(t *testing.T) {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "node-c", Labels: map[string]string{"a": "b"}, Annotations: map[string]string{"a": "b"}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	must(t, c.admin.Create(t.Context(), node))
	operator := testenv.Client(t, c.serviceAccount(t, "kubedapl-operator", nil))
	patch := func(text string) error {
		patch := client.RawPatch(types.StrategicMergePatchType, []byte(text))
		if strings.HasPrefix(text, `{"status"`) {
			return operator.Status().Patch(t.Context(), node.DeepCopy(), patch, client.DryRunAll)
		}
		return operator.Patch(t.Context(), node.DeepCopy(), patch, client.DryRunAll)
	}
	taints := func(key, effect string) string {
		return `{"spec": {"taints": [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}, {"key": "` + key + `", "effect": "` + effect + `"}]}}`
	}
	for _, text := range []string{
		`{"metadata": {"labels": {"a": "c"}}}`, `{"metadata": {"labels": null}}`, `{"metadata": {"annotations": null}}`,
		`{"metadata": {"annotations": {"c": "d"}}}`, `{"metadata": {"finalizers": ["a/b"]}}`, `{"spec": {"unschedulable": true}}`,
		`{"spec": {"taints": null}}`, taints("other", "NoSchedule"), taints(v1alpha1.TaintUnhealthy, "NoExecute"),
		`{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`, `{"status": {"capacity": {"cpu": "1"}}}`,
	} {
		testenv.Eventually(t, func() error { return refusal(patch(text), "only its own condition and taints") })
	}
	must(t, patch(taints(v1alpha1.TaintUnhealthy, "NoSchedule")))
	must(t, patch(`{"metadata": {"annotations": {"`+v1alpha1.AnnotationGated+`": "true"}}}`))
	must(t, patch(`{"status": {"conditions": [{"type": "RDMAHealthy", "status": "False"}]}}`))
}

func (c cluster) leastRights(t *testing.T) {
	const operator = "kubedapl-operator"
	for _, right := range []struct {
		account, verbs, resource, namespace, name string
		allowed                                   bool
	}{
		{operator, "create", "configmaps", "default", "", true},
		{operator, "update patch delete", "configmaps", "default", "", false},
		{operator, "get list watch create update", "secrets", "default", "", false},
		{operator, "update", "secrets", namespace, "kubedapl-runner-key", true},
		{operator, "create update patch delete", "secrets", namespace, "someone-else", false},
		{operator, "update patch", "pods", "default", "", false},
		{operator, "get create", "pods/exec", "default", "", false},
		{operator, "create update delete", "nodes", "", "", false},
		{"kubedapl-monitor", "get list watch", "rdmanodes.kubedapl.io", "", "", false},
		{operator, "update", "mutatingwebhookconfigurations.admissionregistration.k8s.io", "", "kubedapl", true},
		{operator, "create update patch delete", "mutatingwebhookconfigurations.admissionregistration.k8s.io", "", "someone-else", false},
		{operator, "create update patch delete", "dapltestschedules.kubedapl.io", "default", "", false},

		{pluginAccount, "watch", "rdmanodes.kubedapl.io", "", "", true},
		{pluginAccount, "update patch delete", "rdmanodes.kubedapl.io", "", "", false},
		{pluginAccount, "update patch", "nodes", "", "", false},
		{pluginAccount, "get list create", "pods", namespace, "", false},
		{pluginAccount, "get list watch", "secrets", namespace, "", false},
		{pluginAccount, "get create", "dapltests.kubedapl.io", namespace, "", false},
	} {
		action := authorizationv1.ResourceAttributes{Namespace: right.namespace, Name: right.name}
		action.Resource, action.Group, _ = strings.Cut(right.resource, ".")
		action.Resource, action.Subresource, _ = strings.Cut(action.Resource, "/")
		for action.Verb = range strings.FieldsSeq(right.verbs) {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User: "system:serviceaccount:" + namespace + ":" + right.account, ResourceAttributes: action.DeepCopy(),
			}}
			must(t, c.admin.Create(t.Context(), review))
			if review.Status.Allowed != right.allowed {
				t.Errorf("%s may %s %s: %t, want %t", right.account, action.Verb, right.resource, review.Status.Allowed, right.allowed)
			}
		}
	}
}

// leastPrivilege has Pod Security judge the pods, the plugin's without the three things that it cannot do
// without, and the monitor's without the host's network and its ports.
func (c cluster) leastPrivilege(t *testing.T) {
	must(t, c.admin.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: "strict", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}))
	var operator appsv1.Deployment
	var daemons, agents appsv1.DaemonSet
	must(t, c.admin.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "kubedapl-monitor"}, &agents))
	must(t, c.admin.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "kubedapl-operator"}, &operator))
	must(t, c.admin.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: pluginAccount}, &daemons))

	plugin := daemons.Spec.Template.Spec
	plugin.SecurityContext.RunAsUser, plugin.SecurityContext.RunAsNonRoot = nil, new(true)
	plugin.SecurityContext.SELinuxOptions = nil
	for i := range plugin.Volumes {
		plugin.Volumes[i].VolumeSource = corev1.VolumeSource{}
	}
	agent := agents.Spec.Template.Spec
	agent.HostNetwork, agent.Containers[0].Ports, agent.Containers[0].Resources = false, nil, corev1.ResourceRequirements{}
	for writable, spec := range map[string]corev1.PodSpec{"[]": agent, "[tmp]": operator.Spec.Template.Spec, "[device-plugins history cdi]": plugin} {
		must(t, c.admin.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "strict", Name: "trial"}, Spec: spec}, client.DryRunAll))
		var got []string
		for _, container := range spec.Containers {
			if !*container.SecurityContext.ReadOnlyRootFilesystem {
				got = append(got, "/")
			}
			for _, mount := range container.VolumeMounts {
				if !mount.ReadOnly {
					got = append(got, mount.Name)
				}
			}
		}
		if fmt.Sprint(got) != writable {
			t.Errorf("%s may write to %v, want %s", spec.Containers[0].Name, got, writable)
		}
	}
}
