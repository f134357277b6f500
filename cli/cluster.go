package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

const (
	requestTimeout = time.Minute
	objectsPerPage = 250
)

// cluster is a connection, with the namespace that the user's flags and context choose.
type cluster struct {
	client.Client

	config    *rest.Config
	namespace string
}

func (p *plugin) connect() (*cluster, error) {
	// Given no configuration at all, ToRESTConfig would try localhost:8080.
	loader := p.flags.ToRawKubeConfigLoader()
	if raw, err := loader.RawConfig(); err == nil && len(raw.Clusters) == 0 && *p.flags.APIServer == "" {
		if _, err := rest.InClusterConfig(); err != nil {
			return nil, errors.New("no cluster is configured; set KUBECONFIG or give --kubeconfig")
		}
	}
	config, err := p.flags.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	config.QPS = -1 // each command bounds how many of its requests are under way
	config.WarningHandler = rest.NewWarningWriter(p.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), rbacv1.AddToScheme(scheme), resourceapi.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	c, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	return &cluster{c, config, namespace}, nil
}

// listPages calls visit each time that it has read another page into list.
func (c *cluster) listPages(ctx context.Context, list client.ObjectList, visit func(), options ...client.ListOption) error {
	for next, more := "", true; more; more = next != "" {
		// Decoding into the last page's items would mix the two.
		if err := meta.SetList(list, nil); err != nil {
			return err
		}
		list.SetContinue("")
		if err := c.List(ctx, list, append([]client.ListOption{client.Limit(objectsPerPage), client.Continue(next)}, options...)...); err != nil {
			return err
		}
		visit()
		next = list.GetContinue()
	}
	return nil
}
