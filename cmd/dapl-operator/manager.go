package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/monitor"
	"github.com/kubedapl/kubedapl/controllers/nodehealth"
	"github.com/kubedapl/kubedapl/controllers/poddatconf"
	"github.com/kubedapl/kubedapl/controllers/podwebhook"
	"github.com/kubedapl/kubedapl/controllers/quarantine"
	"github.com/kubedapl/kubedapl/controllers/rdmanode"
	"github.com/kubedapl/kubedapl/controllers/schedule"
	"github.com/kubedapl/kubedapl/controllers/testrun"
	"github.com/kubedapl/kubedapl/controllers/testwebhook"
)

// The chart fixes these names, and its roles let the operator write no others.
const (
	leaseName                = "kubedapl-operator"
	webhookService           = "kubedapl-webhook"
	webhookSecret            = "kubedapl-webhook-cert"
	webhookConfiguration     = "kubedapl"
	lateWebhookConfiguration = "zzz-kubedapl" // sorts after those of other programs
	runnerKeySecret          = "kubedapl-runner-key"
	publicKeyConfigMap       = "kubedapl-operator-key"
)

// run serves the webhooks and, while it is the leader, reconciles, until ctx ends.
func run(ctx context.Context, cluster *rest.Config, opts options) error {
	certificate := &servingCertificate{namespace: opts.namespace}
	mgr, err := newManager(cluster, opts, certificate.configure)
	if err != nil {
		return fmt.Errorf("create manager: %w", err)
	}
	if err := opts.complete(ctx, mgr); err != nil {
		return err
	}
	testwebhook.Setup(mgr, opts.namespace)
	err = errors.Join(
		certificate.setup(ctx, mgr),
		podwebhook.Setup(ctx, mgr, podwebhook.Pools{Default: opts.tests.DefaultPool, Shares: opts.poolShares}),
		poddatconf.Setup(mgr),
		rdmanode.Setup(mgr),
		testrun.Setup(ctx, mgr, opts.tests),
		monitor.Setup(mgr, opts.monitor),
		nodehealth.Setup(mgr, opts.nodeHealth),
		schedule.Setup(ctx, mgr, opts.namespace),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("webhook", mgr.GetWebhookServer().StartedChecker()),
	)
	if err != nil {
		return fmt.Errorf("set up: %w", err)
	}
	return mgr.Start(ctx)
}

// complete adds the options that are kept in the cluster, or that reconcilers share.
func (o *options) complete(ctx context.Context, mgr manager.Manager) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	updater := &quarantine.Updater{Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Percent: o.quarantinePercent}
	o.tests.Quarantine, o.nodeHealth.Quarantine = updater, updater
	identity, err := loadIdentity(ctx, mgr, client.ObjectKey{Namespace: o.namespace, Name: runnerKeySecret})
	o.tests.Identity, o.monitor.Identity = identity, identity
	if err == nil && o.monitor.Enabled {
		err = publishKey(ctx, mgr, client.ObjectKey{Namespace: o.namespace, Name: publicKeyConfigMap}, identity.Public())
	}
	if err != nil || o.gateConfigMap == "" {
		return err
	}
	var gate corev1.ConfigMap
	if err := mgr.GetAPIReader().Get(ctx, client.ObjectKey{Namespace: o.namespace, Name: o.gateConfigMap}, &gate); err != nil {
		return fmt.Errorf("read ConfigMap %s, which the chart creates: %w", o.gateConfigMap, err)
	}
	o.nodeHealth.GateSince = gate.CreationTimestamp.Time
	return nil
}

func newManager(cluster *rest.Config, opts options, serving func(*tls.Config)) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	ours, err := labels.Parse(v1alpha1.LabelRole)
	if err := errors.Join(err, clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return manager.New(cluster, manager.Options{
		Scheme: scheme,
		Cache: cache.Options{
			DefaultTransform: cache.TransformStripManagedFields(),
			ByObject: map[client.Object]cache.ByObject{
				&corev1.Pod{}:       {Label: ours},
				&corev1.ConfigMap{}: {Label: ours},
				&corev1.Node{}:      {Transform: slimNode},
				&corev1.Secret{}: {
					Namespaces: map[string]cache.Config{opts.namespace: {}},
					Field:      fields.OneTermEqualSelector("metadata.name", webhookSecret),
				},
			},
		},
		WebhookServer:                 webhook.NewServer(webhook.Options{Port: opts.webhookPort, TLSOpts: []func(*tls.Config){serving}}),
		Metrics:                       metricsserver.Options{BindAddress: opts.metricsAddress},
		HealthProbeBindAddress:        opts.healthAddress,
		PprofBindAddress:              opts.pprofAddress,
		LeaderElection:                opts.leaderElect,
		LeaderElectionID:              leaseName,
		LeaderElectionNamespace:       opts.namespace,
		LeaderElectionReleaseOnCancel: true,
		// Long, as losing the lease restarts the process and with it a webhook server.
		LeaseDuration: new(60 * time.Second),
		RenewDeadline: new(40 * time.Second),
		RetryPeriod:   new(5 * time.Second),
	})
}

// slimNode drops the bulk of a cached Node, which is its list of images.
func slimNode(object any) (any, error) {
	if node, ok := object.(*corev1.Node); ok {
		node.ManagedFields = nil
		maps.DeleteFunc(node.Annotations, func(key, _ string) bool { return key != v1alpha1.AnnotationGated })
		node.Status = corev1.NodeStatus{Conditions: node.Status.Conditions, Capacity: node.Status.Capacity}
	}
	return object, nil
}
