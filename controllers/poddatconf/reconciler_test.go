package poddatconf

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/podcheck"
	"github.com/kubedapl/kubedapl/internal/podrequest"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a namespace and a node of the same name, with two RoCE ports.
type fixture struct {
	*testing.T
	api  client.Client
	node *v1alpha1.RDMANode
}

func newFixture(t *testing.T, api client.Client) fixture {
	t.Helper()
	named := metav1.ObjectMeta{Name: "test-" + rand.String(8)}
	s := fixture{T: t, api: api, node: &v1alpha1.RDMANode{ObjectMeta: named}}
	must(t, api.Create(t.Context(), &corev1.Namespace{ObjectMeta: named}))
	must(t, api.Create(t.Context(), s.node))
	s.node.Status.Ports = fakenode.Ports(v1alpha1.TransportRoCE, 2)
	return s
}

// addPod creates a scheduled pod as the webhook leaves it.
func (s fixture) addPod(containers ...string) *corev1.Pod {
	return s.addPodWithProvider("go", containers...)
}

func (s fixture) addPodWithProvider(provider string, containers ...string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.node.Name, Name: "worker-0", Labels: map[string]string{v1alpha1.LabelRole: v1alpha1.RoleWorkload},
			Annotations: map[string]string{v1alpha1.AnnotationRDMA: "1", v1alpha1.AnnotationProvider: provider},
		},
		Spec: corev1.PodSpec{
			NodeName:   s.node.Name,
			Containers: []corev1.Container{{Name: "plain", Image: "image"}},
			Volumes: []corev1.Volume{{Name: v1alpha1.DatConfVolume, VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
				LocalObjectReference: corev1.LocalObjectReference{Name: podrequest.ConfigMapPrefix + rand.String(16)},
			}}}},
		},
	}
	for _, name := range containers {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{
			Name: name, Image: "image", VolumeMounts: []corev1.VolumeMount{{Name: v1alpha1.DatConfVolume, MountPath: "/etc/dat.conf", SubPath: name}},
		})
	}
	must(s.T, s.api.Create(s.Context(), pod))
	return pod
}

func (s fixture) grant(pod *corev1.Pod, container string, devices ...string) {
	grant := v1alpha1.Grant{Namespace: pod.Namespace, Pod: pod.Name, PodUID: pod.UID, Container: container, Resource: "kubedapl.io/roce"}
	for _, device := range devices {
		grant.Ports = append(grant.Ports, v1alpha1.PortRef{Node: s.node.Name, Device: device, Port: 1})
	}
	s.node.Status.Grants = append(s.node.Status.Grants, grant)
	s.publish()
}

func (s fixture) publish() { must(s.T, s.api.Status().Update(s.Context(), s.node)) }

func (s fixture) awaitConfigMap(pod *corev1.Pod) *corev1.ConfigMap {
	s.Helper()
	configMap := &corev1.ConfigMap{}
	testenv.Eventually(s, func() error {
		return s.api.Get(s.Context(), client.ObjectKey{Namespace: pod.Namespace, Name: podrequest.ConfigMapName(pod)}, configMap)
	})
	return configMap
}

func (s fixture) expectEntries(pod *corev1.Pod, container string, want ...string) {
	s.Helper()
	if got := entriesOf(s.T, s.awaitConfigMap(pod).Data[container]); !slices.Equal(got, want) {
		s.Errorf("container %s has entries %q, want %q", container, got, want)
	}
}

func (s fixture) awaitEvent(reason, text string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		var events corev1.EventList
		must(s.T, s.api.List(s.Context(), &events, client.InNamespace(s.node.Name)))
		if !slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return e.Reason == reason && strings.Contains(e.Message, text) }) {
			return fmt.Errorf("no %s event with %q in %v", reason, text, events.Items)
		}
		return nil
	})
}

func TestReconciler(t *testing.T) {
	rest := testenv.Start(t)
	labelled, err := labels.Parse(v1alpha1.LabelRole)
	must(t, err)
	mgr, err := manager.New(rest, manager.Options{
		Scheme: testenv.Scheme(), Metrics: metrics.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
		Cache: cache.Options{ByObject: map[client.Object]cache.ByObject{&corev1.Pod{}: {Label: labelled}, &corev1.ConfigMap{}: {Label: labelled}}},
	})
	must(t, err)
	must(t, Setup(mgr))
	testenv.Background(t, mgr.Start)
	api := testenv.Client(t, rest)

	for name, test := range map[string]func(fixture){
		"each container gets its own ports, again after a deletion": writesAndRewrites,
		"a successor does not get its predecessor's grant":          ignoresAnOldGrant,
		"a pod waits for a healthy port and gets only those":        waitsForHealth,
		"a foreign ConfigMap is left alone":                         leavesAForeignConfigMap,
		"a full quota is reported, and waited for":                  waitsForQuota,
		"annotations are checked again after admission":             checksEditedAnnotations,
		"a grant need not wait for its node's list":                 usesAnRDMAGrant,
		"a pod that will fail starts, with events that say why":     warnsAtTheStart,
	} {
		t.Run(name, func(t *testing.T) { test(newFixture(t, api)) })
	}
}

func writesAndRewrites(s fixture) {
	pod := s.addPod("a", "b")
	s.grant(pod, "a", "mlx5_1")
	s.grant(pod, "b", "mlx5_0")
	configMap := s.awaitConfigMap(pod)
	if !metav1.IsControlledBy(configMap, pod) || !*configMap.Immutable || len(configMap.Data) != 2 {
		s.Errorf("want an immutable ConfigMap with two keys that the pod owns, got %v", configMap)
	}
	must(s.T, s.api.Delete(s.Context(), configMap))
	s.expectEntries(pod, "a", "dapl0 go mlx5_1 1 cm=rdma", "rail1 go mlx5_1 1 cm=rdma")
	s.expectEntries(pod, "b", "dapl0 go mlx5_0 1 cm=rdma", "rail0 go mlx5_0 1 cm=rdma")
}

func ignoresAnOldGrant(s fixture) {
	first := s.addPod("a")
	s.grant(first, "a", "mlx5_0")
	s.awaitConfigMap(first)
	must(s.T, s.api.Delete(s.Context(), first, client.GracePeriodSeconds(0)))

	second := s.addPod("a")
	second.Status.Conditions = []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(time.Now().Add(-grantTimeout)),
	}}
	must(s.T, s.api.Status().Update(s.Context(), second))
	s.awaitEvent(reasonNoGrant, "kubedapl-device-plugin")
	s.grant(second, "a", "mlx5_1")
	s.expectEntries(second, "a", "dapl0 go mlx5_1 1 cm=rdma", "rail1 go mlx5_1 1 cm=rdma")
}

func waitsForHealth(s fixture) {
	pod := s.addPod("a")
	for i := range s.node.Status.Ports {
		s.node.Status.Ports[i].Healthy, s.node.Status.Ports[i].Reason = false, "the link is DOWN"
	}
	s.grant(pod, "a", "mlx5_0", "mlx5_1")
	s.awaitEvent(reasonNoUsablePort, "the link is DOWN")
	s.node.Status.Ports[1].Healthy = true
	s.publish()
	s.expectEntries(pod, "a", "dapl0 go mlx5_1 1 cm=rdma", "rail1 go mlx5_1 1 cm=rdma")
}

func usesAnRDMAGrant(s fixture) {
	s.publish()
	pod := s.addPod("a")
	must(s.T, s.api.Create(s.Context(), v1alpha1.NewRDMAGrant(s.node.Name, v1alpha1.Grant{
		Namespace: pod.Namespace, Pod: pod.Name, PodUID: pod.UID, Container: "a", Resource: "kubedapl.io/roce",
		Ports: []v1alpha1.PortRef{s.node.Status.Ports[1].Ref(s.node.Name)},
	})))
	s.expectEntries(pod, "a", "dapl0 go mlx5_1 1 cm=rdma", "rail1 go mlx5_1 1 cm=rdma")
}

func warnsAtTheStart(s fixture) {
	pod := s.addPodWithProvider("cma", "a")
	s.node.Status.Ports[0].Healthy, s.node.Status.Ports[0].Reason = false, "the link is DOWN"
	s.node.Status.Ports[1].Params = "sl=3"
	meta.SetStatusCondition(&s.node.Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionMemlockLifted, Status: metav1.ConditionFalse, Reason: "NoNRI"})
	s.grant(pod, "a", "mlx5_0", "mlx5_1")
	s.awaitConfigMap(pod)
	s.awaitEvent(string(podcheck.CannotConnect), "set hostNetwork: true")
	s.awaitEvent(string(podcheck.MemlockLimited), "container a of pod worker-0")
	s.awaitEvent(reasonPortsLeftOut, "1 of the pod's 2 ports")
	s.awaitEvent(reasonParamsIgnored, "cannot honour sl=3")
}

func leavesAForeignConfigMap(s fixture) {
	pod := s.addPod("a")
	foreign := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: podrequest.ConfigMapName(pod)}}
	must(s.T, s.api.Create(s.Context(), foreign))
	s.grant(pod, "a", "mlx5_0")
	s.awaitEvent(reasonForeignConfigMap, foreign.Name)
	if got := s.awaitConfigMap(pod); got.ResourceVersion != foreign.ResourceVersion {
		s.Errorf("the ConfigMap was changed to %v", got)
	}
}

func waitsForQuota(s fixture) {
	none := corev1.ResourceList{corev1.ResourceConfigMaps: resource.MustParse("0")}
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: s.node.Name, Name: "tight"}, Spec: corev1.ResourceQuotaSpec{Hard: none}}
	must(s.T, s.api.Create(s.Context(), quota))
	quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none}
	must(s.T, s.api.Status().Update(s.Context(), quota))
	testenv.Eventually(s, func() error {
		err := s.api.Create(s.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: quota.Namespace, Name: "trial"}}, client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), "exceeded quota") {
			return fmt.Errorf("the quota is not in force: %w", err)
		}
		return nil
	})
	pod := s.addPod("a")
	s.grant(pod, "a", "mlx5_0")
	s.awaitEvent(reasonRefused, "exceeded quota: tight")
	must(s.T, s.api.Delete(s.Context(), quota))
	s.awaitConfigMap(pod)
}

func checksEditedAnnotations(s fixture) {
	pod := s.addPod("a")
	pod.Annotations[v1alpha1.AnnotationAliases] = "a\nb"
	must(s.T, s.api.Update(s.Context(), pod))
	s.awaitEvent(reasonBadAnnotation, "kubedapl.io/aliases")

	pod.Annotations = map[string]string{v1alpha1.AnnotationRDMA: "external", v1alpha1.AnnotationInterfaces: "net1"}
	must(s.T, s.api.Update(s.Context(), pod))
	s.expectEntries(pod, "a", "dapl0 go net1 0 cm=rdma", "dapl0 cma net1 0")
}

// entriesOf reads a file back as "name provider params".
func entriesOf(t *testing.T, text string) (entries []string) {
	t.Helper()
	file, err := datconf.Parse("dat.conf", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range file.Entries {
		entries = append(entries, fmt.Sprint(entry.Name, " ", entry.Provider(), " ", entry.IAParams))
	}
	return entries
}
