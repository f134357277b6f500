package sim

import (
	"bytes"
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// installChart applies the chart, and leads the webhooks to a loopback port.
func (c *Cluster) installChart(t testing.TB, values []string) {
	t.Helper()
	c.webhookPort = FreeAddress(t).Port()
	must(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}}))
	helm := exec.CommandContext(t.Context(), testenv.Binary(t, "helm"), "template", "kubedapl", testenv.Path("charts", "kubedapl"),
		"--namespace="+Namespace, "--kube-version=1.34.0", "--no-hooks", "--set="+strings.Join(values, ","))
	helm.Stderr = t.Output()
	chart, err := helm.Output()
	must(t, err)
	c.createAll(t, chart, c.webhookPort)

	var operator appsv1.Deployment
	must(t, c.Get(t.Context(), client.ObjectKey{Namespace: Namespace, Name: OperatorAccount}, &operator))
	c.operatorArgs = operator.Spec.Template.Spec.Containers[0].Args
}

// createAll creates the objects in manifests but for CRDs, and leads their Service and webhooks to a loopback port.
func (c *Cluster) createAll(t testing.TB, manifests []byte, webhookPort uint16) {
	t.Helper()
	for objects := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifests)); ; {
		var object unstructured.Unstructured
		err := objects.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return
		}
		must(t, err)
		switch object.GetKind() {
		case "", "CustomResourceDefinition":
			continue
		case "Service":
			object.Object["spec"] = map[string]any{"type": "ExternalName", "externalName": "localhost"}
		}
		webhooks, _ := object.Object["webhooks"].([]any)
		for _, webhook := range webhooks {
			must(t, unstructured.SetNestedField(webhook.(map[string]any), int64(webhookPort), "clientConfig", "service", "port"))
		}
		must(t, c.Create(t.Context(), &object))
	}
}
