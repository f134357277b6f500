package main

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const (
	identityField  = "identity"
	publicKeyField = "key"
)

// loadIdentity returns the key that runners trust. The first replica to find the Secret empty fills it.
func loadIdentity(ctx context.Context, mgr manager.Manager, key client.ObjectKey) (runnerapi.Identity, error) {
	var secret corev1.Secret
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		secret = corev1.Secret{}
		if err := mgr.GetAPIReader().Get(ctx, key, &secret); err != nil || secret.Data[identityField] != nil {
			return err
		}
		secret.Data = map[string][]byte{identityField: []byte(runnerapi.NewIdentity().Encode())}
		return mgr.GetClient().Update(ctx, &secret)
	})
	if err != nil {
		return runnerapi.Identity{}, fmt.Errorf("load the runner key from Secret %s, which the chart creates: %w", key, err)
	}
	identity, err := runnerapi.ParseIdentity(string(secret.Data[identityField]))
	if err != nil {
		return runnerapi.Identity{}, fmt.Errorf("read the runner key in Secret %s (remove its data to get a new one): %w", key, err)
	}
	return identity, nil
}

// publishKey puts the public key where the monitor's agents mount it. To mount the Secret would let every kubelet read the private one.
func publishKey(ctx context.Context, mgr manager.Manager, key client.ObjectKey, public runnerapi.PublicKey) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var published corev1.ConfigMap
		if err := mgr.GetAPIReader().Get(ctx, key, &published); err != nil || published.Data[publicKeyField] == public.Encode() {
			return err
		}
		published.Data = map[string]string{publicKeyField: public.Encode()}
		return mgr.GetClient().Update(ctx, &published)
	})
	if err != nil {
		return fmt.Errorf("publish the operator's key in ConfigMap %s, which the chart creates: %w", key, err)
	}
	return nil
}
