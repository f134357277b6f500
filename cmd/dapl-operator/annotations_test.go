package main

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"testing"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// annotateBy installs a webhook with this name, which gives the pods that have it as a label these annotations.
func (i *installation) annotateBy(t *testing.T, name string, annotations map[string]string) {
	t.Helper()
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
		return admission.Patched("", jsonpatch.NewOperation("add", "/metadata/annotations", annotations))
	})})
	t.Cleanup(server.Close)
	i.keep(t, i, &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}, Webhooks: []admissionv1.MutatingWebhook{{
		Name: "annotate.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
		ClientConfig:   admissionv1.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
		ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{name: ""}},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
		}},
	}}})
}

func (i *installation) lateAnnotations(t *testing.T) {
	const tooLate = "too late"
	for _, c := range []struct{ webhook, own, rdma, pool, refusal string }{
		{"kyverno", "", "1", "Soft", ""},
		{"pool-chooser", "1", "1", "soft", tooLate},
		{"size-chooser", "1", "all", "ib", tooLate},
		{"size-doubler", "2", "4", "ib", tooLate},
		{"zzzz", "", "1", "soft", tooLate},
	} {
		i.annotateBy(t, c.webhook, map[string]string{v1alpha1.AnnotationRDMA: c.rdma, v1alpha1.AnnotationPool: c.pool})
		testenv.Eventually(t, func() error {
			pod := sim.Pod("default", "late", c.own)
			pod.Labels = map[string]string{c.webhook: ""}
			err := i.Create(t.Context(), pod, client.DryRunAll)
			if limits := pod.Spec.Containers[0].Resources.Limits; err == nil && limits.Name("kubedapl.io/soft", "").IsZero() {
				return fmt.Errorf("after %s the pod is admitted with %v", c.webhook, limits)
			}
			return outcome(err, c.refusal)
		})
	}

	for _, amount := range []string{"1", "2", "8", " ALL ", "external"} {
		must(t, i.Create(t.Context(), sim.Pod("default", "in-time", amount), client.DryRunAll))
	}

	plain, annotated := sim.Pod("default", "plain", ""), sim.Pod("default", "has-one", "1")
	for _, pod := range []*corev1.Pod{plain, annotated} {
		i.keep(t, i, pod)
		must(t, outcome(i.Patch(t.Context(), pod, merge(t, "metadata: {annotations: {kubedapl.io/rdma: all}}")), "when it is created"))
		must(t, i.Patch(t.Context(), pod, merge(t, "metadata: {annotations: {note: edited}}")))
	}
}
