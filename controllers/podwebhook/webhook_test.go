package podwebhook

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/podrequest"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// startWebhook serves the webhook to an API server that has the chart's own configuration for it.
func startWebhook(t *testing.T) (api client.Client, stop func()) {
	t.Helper()
	rendered, err := exec.CommandContext(t.Context(), testenv.Binary(t, "helm"),
		"template", testenv.Path("charts", "kubedapl"), "--show-only", "templates/webhooks.yaml").Output()
	must(t, err)
	path := filepath.Join(t.TempDir(), "webhooks.yaml")
	must(t, os.WriteFile(path, rendered, 0o600))
	env := &envtest.Environment{
		CRDDirectoryPaths:     []string{testenv.Path("config", "crd")},
		WebhookInstallOptions: envtest.WebhookInstallOptions{Paths: []string{path}},
	}
	config := testenv.StartWith(t, env)
	serving := env.WebhookInstallOptions
	mgr, err := manager.New(config, manager.Options{
		Scheme: testenv.Scheme(), Metrics: metrics.Options{BindAddress: "0"},
		WebhookServer: webhook.NewServer(webhook.Options{Host: serving.LocalServingHost, Port: serving.LocalServingPort, CertDir: serving.LocalServingCertDir}),
	})
	must(t, err)
	must(t, Setup(t.Context(), mgr, Pools{}))
	return testenv.Client(t, config), testenv.Background(t, mgr.Start)
}

func TestAdmissionInARestrictedNamespace(t *testing.T) {
	admin, stop := startWebhook(t)
	must(t, admin.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: "jobs", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}))
	api := client.NewNamespacedClient(admin, "jobs")
	refused := func(annotations, want string) error {
		if err := api.Create(t.Context(), newPod(t, annotations, "")); !strings.Contains(fmt.Sprint(err), want) {
			return errors.Join(fmt.Errorf("{%s}: want a refusal with %q", annotations, want), err)
		}
		return nil
	}

	t.Log("soft is never a fallback")
	node := &v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{Name: "node-a"}}
	must(t, admin.Create(t.Context(), node))
	offer := func(transport v1alpha1.Transport) { // each is faster than the last
		rate := int64(len(node.Status.Ports)) * 100e9
		node.Status.Ports = append(node.Status.Ports, v1alpha1.Port{Transport: transport, Pool: string(transport), Healthy: true, BitsPerSecond: rate})
		must(t, admin.Status().Update(t.Context(), node))
	}
	offer("soft")
	testenv.Eventually(t, func() error { return refused(`@rdma: "1"`, "no node has an RDMA port") })
	must(t, refused(`@rdma: "yes"`, `"yes" is not one of: 1, 2, 4, 8`))

	t.Log("the default pool is the one with the most bandwidth")
	var pod *corev1.Pod
	for _, pool := range []v1alpha1.Transport{"ib", "iwarp", "roce"} {
		offer(pool)
		testenv.Eventually(t, func() error {
			pod = newPod(t, `@rdma: "1"`, "")
			if err := api.Create(t.Context(), pod); err != nil {
				return err
			}
			if got := additions(pod); got != "a:"+string(pool)+"=1/1 "+file("a") || pod.Labels[v1alpha1.LabelRole] != v1alpha1.RoleWorkload {
				return fmt.Errorf("the pod has %s and labels %v", got, pod.Labels)
			}
			return nil
		})
	}

	t.Log("a copy gets a ConfigMap of its own")
	duplicate := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "copy", Annotations: pod.Annotations}, Spec: *pod.Spec.DeepCopy()}
	duplicate.Annotations[v1alpha1.AnnotationDatConfPath] = "/moved"
	must(t, api.Create(t.Context(), duplicate))
	if name := podrequest.ConfigMapName(duplicate); name == "" || name == podrequest.ConfigMapName(pod) || len(duplicate.Spec.Volumes) != 1 {
		t.Errorf("the copy has volumes %v, and the original %v", duplicate.Spec.Volumes, pod.Spec.Volumes)
	}
	if got := additions(duplicate); got != "a:roce=1/1 a>/moved DAT_OVERRIDE=/moved" {
		t.Errorf("the copy has %s", got)
	}

	t.Log("an outage blocks only annotated pods")
	stop()
	must(t, refused(`@rdma: "1"`, "failed calling webhook"))
	must(t, api.Create(t.Context(), newPod(t, "", "")))
	mirror := newPod(t, `@rdma: "1", kubernetes.io/config.mirror: hash`, "")
	mirror.Spec.NodeName = node.Name
	must(t, api.Create(t.Context(), mirror))
	must(t, api.Update(t.Context(), pod))
}
