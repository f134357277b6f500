package main

import (
	"bytes"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"testing"
	"time"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

const webhookName = "kubedapl-webhook." + sim.Namespace + ".svc"

// served returns the webhooks' certificate, if every webhook trusts it and the API server can call them.
func (i *installation) served(t *testing.T) (*x509.Certificate, error) {
	var mutating admissionv1.MutatingWebhookConfiguration
	var validating admissionv1.ValidatingWebhookConfiguration
	key := client.ObjectKey{Name: "kubedapl"}
	must(t, errors.Join(i.Get(t.Context(), key, &mutating), i.Get(t.Context(), key, &validating)))
	bundle := mutating.Webhooks[0].ClientConfig.CABundle
	for _, webhook := range validating.Webhooks {
		if !bytes.Equal(webhook.ClientConfig.CABundle, bundle) {
			return nil, errors.New(webhook.Name + " has another caBundle")
		}
	}
	dialer := tls.Dialer{Config: &tls.Config{ServerName: webhookName, RootCAs: x509.NewCertPool()}}
	dialer.Config.RootCAs.AppendCertsFromPEM(bundle)
	conn, err := dialer.DialContext(t.Context(), "tcp", i.WebhookAddress().String())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates[0], errors.Join(
		i.Create(t.Context(), sim.Pod("default", "trial", "1"), client.DryRunAll),
		i.Create(t.Context(), manifest(t, "DaplTest", team, "trial", ""), client.DryRunAll))
}

// expireSoon replaces the certificate in secret with one from the same CA that has a day left.
func expireSoon(t *testing.T, secret *corev1.Secret) {
	t.Helper()
	ca, err := tls.X509KeyPair(secret.Data["ca.crt"], secret.Data["ca.key"])
	must(t, err)
	issuer := rotator.CertRotator{DNSName: webhookName, ExtKeyUsages: &[]x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey], err = issuer.CreateCertPEM(
		&rotator.KeyPairArtifacts{Cert: ca.Leaf, Key: ca.PrivateKey.(*rsa.PrivateKey)}, time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour))
	must(t, err)
}

func (i *installation) rotation(t *testing.T) {
	current, err := i.served(t)
	must(t, err)
	awaitNew := func() (sameCA bool) {
		t.Helper()
		old := current
		testenv.Eventually(t, func() (err error) {
			if current, err = i.served(t); err == nil && (current.Equal(old) || time.Until(current.NotAfter) < 300*24*time.Hour) {
				err = errors.New("the certificate has not been renewed")
			}
			return err
		})
		return bytes.Equal(old.AuthorityKeyId, current.AuthorityKeyId)
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: sim.Namespace, Name: "kubedapl-webhook-cert"}}
	empty := secret.DeepCopy()

	t.Log("one that is about to expire is renewed")
	must(t, i.Get(t.Context(), client.ObjectKeyFromObject(secret), secret))
	expireSoon(t, secret)
	must(t, i.Update(t.Context(), secret))
	if !awaitNew() {
		t.Error("the CA has changed")
	}

	t.Log("emptying the Secret replaces the CA")
	must(t, i.Patch(t.Context(), secret, merge(t, "data: null")))
	if awaitNew() {
		t.Error("the CA is the same")
	}

	t.Log("a caBundle that a GitOps tool removes comes back")
	mutating := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "kubedapl"}}
	must(t, i.Patch(t.Context(), mutating, client.RawPatch(types.JSONPatchType, []byte(`[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]`))))
	testenv.Eventually(t, func() error { _, err := i.served(t); return err })

	t.Log("while the Secret is gone the last certificate serves, until the chart is applied again")
	must(t, i.Delete(t.Context(), secret))
	for range 10 { // to outlast the operator's watch
		_, err := i.served(t)
		must(t, err)
	}
	must(t, i.Create(t.Context(), empty))
	awaitNew()
}

func (i *installation) withoutOperator(t *testing.T) {
	i.operator.Kill()
	must(t, outcome(i.Create(t.Context(), sim.Pod("default", "annotated", "1")), "pods.kubedapl.io"))
	must(t, outcome(i.Create(t.Context(), manifest(t, "DaplTest", team, "unchecked", "")), "dapltests.kubedapl.io"))
	must(t, outcome(i.Create(t.Context(), manifest(t, "DaplTestSchedule", team, "unchecked", scheduleOf("{}"))), "dapltestschedules.kubedapl.io"))

	// Its name ends as a UUID does, which is close to how a runner's ends.
	plain := sim.Pod("default", "job-7b1c0e52-3f4a-4c1d-9a77-0123456789ab", "")
	plain.Annotations = map[string]string{"example.com/rdma": "1"}
	must(t, i.Create(t.Context(), plain))
	for way, err := range i.intrusions(t, root, plain) {
		if err != nil {
			t.Errorf("%s: %v", way, err)
		}
	}
}
