package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// servingCertificate serves the webhooks' certificate straight from the watched Secret. A mounted
// one would lag a minute or more behind its creation and each rotation.
type servingCertificate struct {
	namespace string
	secrets   client.Reader
	// last keeps the webhooks up while the Secret is empty or gone.
	last atomic.Pointer[tls.Certificate]
}

func (c *servingCertificate) secret() client.ObjectKey {
	return client.ObjectKey{Namespace: c.namespace, Name: webhookSecret}
}

func (c *servingCertificate) configure(config *tls.Config) {
	config.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		err := c.load(hello.Context())
		if last := c.last.Load(); last != nil {
			return last, nil
		}
		return nil, err
	}
}

func (c *servingCertificate) load(ctx context.Context) error {
	var secret corev1.Secret
	if err := c.secrets.Get(ctx, c.secret(), &secret); err != nil {
		return fmt.Errorf("get Secret %s: %w", c.secret(), err)
	}
	certificate, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return fmt.Errorf("load the certificate in Secret %s: %w", c.secret(), err)
	}
	c.last.Store(&certificate)
	return nil
}

// setup has cert-controller issue and rotate the certificate, and keeps the replica unready until
// the API server has been told to trust it.
func (c *servingCertificate) setup(ctx context.Context, mgr manager.Manager) error {
	c.secrets = mgr.GetCache()
	if _, err := mgr.GetCache().GetInformer(ctx, &corev1.Secret{}); err != nil {
		return fmt.Errorf("watch Secret %s: %w", c.secret(), err)
	}
	// cert-controller insists on seeing the mounted file, though it never reads it.
	dir := filepath.Join(os.TempDir(), "dapl-operator")
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, corev1.TLSCertKey), nil, 0o600)); err != nil {
		return fmt.Errorf("prepare for cert-controller (the temporary folder must be writable): %w", err)
	}
	trusted := make(chan struct{})
	return errors.Join(
		rotator.AddRotator(mgr, &rotator.CertRotator{
			SecretKey:      c.secret(),
			CertDir:        dir,
			CAName:         "kubedapl-ca",
			CAOrganization: "kubedapl",
			DNSName:        webhookService + "." + c.namespace + ".svc",
			IsReady:        trusted,
			Webhooks: []rotator.WebhookInfo{
				{Type: rotator.Mutating, Name: webhookConfiguration},
				{Type: rotator.Mutating, Name: lateWebhookConfiguration},
				{Type: rotator.Validating, Name: webhookConfiguration},
			},
		}),
		mgr.AddReadyzCheck("certificate", func(*http.Request) error {
			select {
			case <-trusted:
				return nil
			default:
				return errors.New("the webhook configurations do not yet trust the certificate")
			}
		}),
	)
}
