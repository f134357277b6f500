// Package poddatconf writes the ConfigMap that holds an annotated pod's dat.conf, once the pod's node
// has said which ports it got. The kubelet starts none of the pod's containers until then.
package poddatconf

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/controllers/internal/reconciling"
	"github.com/kubedapl/kubedapl/internal/podgrant"
	"github.com/kubedapl/kubedapl/internal/podrequest"
)

const (
	// grantTimeout is how long a scheduled pod may lack its grant before that is worth an event.
	grantTimeout = 30 * time.Second
	// retryInterval paces the retries for causes whose end no watch reports, such as a quota.
	retryInterval = 10 * time.Second
	apiTimeout    = 30 * time.Second
	// workers mostly wait for the API server. This many keep up with 50 pods a second even if each write takes a second.
	workers = 64
)

// Setup adds the reconciler to mgr, whose cache needs only the Pods and ConfigMaps that have v1alpha1.LabelRole.
// It runs on every replica, so that no pod waits for a crashed leader's lease to run out. It only ever creates.
func Setup(mgr manager.Manager) error {
	role, options := standby{mgr.Elected()}, reconciling.Options(workers, apiTimeout)
	options.NeedLeaderElection, options.NewQueue = new(false), role.newQueue
	return builder.ControllerManagedBy(mgr).
		Named("pod-dat-conf").
		For(&corev1.Pod{}).
		Owns(&corev1.ConfigMap{}).
		Owns(&v1alpha1.RDMAGrant{}).
		WatchesRawSource(source.Kind(mgr.GetCache(), &v1alpha1.RDMANode{}, onGrants)).
		WithOptions(options).
		Complete(&reconciler{standby: role, client: mgr.GetClient(), api: mgr.GetAPIReader(), events: mgr.GetEventRecorder(v1alpha1.Group + "/dat-conf")})
}

type reconciler struct {
	standby standby
	client  client.Client
	api     client.Reader // sees the ConfigMaps that the cache filters out
	events  events.EventRecorder
}

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	pod := &corev1.Pod{}
	if err := r.client.Get(ctx, req.NamespacedName, pod); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	key := client.ObjectKey{Namespace: pod.Namespace, Name: podrequest.ConfigMapName(pod)}
	if key.Name == "" || !isLive(pod) {
		return reconcile.Result{}, nil
	}
	if owned, err := ownsConfigMap(ctx, r.client, pod, key); owned || err != nil {
		return reconcile.Result{}, err
	}
	node := &v1alpha1.RDMANode{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, node, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, fmt.Errorf("read RDMANode %s: %w", pod.Spec.NodeName, err)
	}
	grants, err := podgrant.Find(ctx, r.client, pod, &node.Status)
	if err != nil {
		return reconcile.Result{}, err
	}

	files, blocked := renderFiles(pod, grants, &node.Status)
	if blocked == nil {
		if blocked, err = r.create(ctx, pod, key, files); blocked == nil {
			return reconcile.Result{}, err
		}
	}
	if r.standby.leads() && (blocked.reason != reasonNoGrant || time.Since(scheduledAt(pod)) >= grantTimeout) {
		r.warn(pod, blocked)
	}
	return reconcile.Result{RequeueAfter: retryInterval}, nil
}

func (r *reconciler) warn(pod *corev1.Pod, warnings ...*warning) {
	for _, w := range warnings {
		r.events.Eventf(pod, nil, corev1.EventTypeWarning, w.reason, "WriteDatConf", "%s", bounded.Message(w.message))
	}
}

func (r *reconciler) create(ctx context.Context, pod *corev1.Pod, key client.ObjectKey, files podFiles) (*warning, error) {
	err := r.client.Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name,
			Labels:          map[string]string{v1alpha1.LabelRole: v1alpha1.RoleDatConf},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID, Controller: new(true)}},
		},
		Immutable: new(true),
		Data:      files.datConfs,
	})
	switch {
	case err == nil:
		r.warn(pod, files.warnings...)
		return nil, nil
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return nil, nil
	case apierrors.IsAlreadyExists(err):
		if owned, err := ownsConfigMap(ctx, r.api, pod, key); owned || err != nil {
			return nil, err
		}
		return newWarning(reasonForeignConfigMap, "ConfigMap %s does not belong to this pod and is left alone; create the pod again to get a new name", key.Name), nil
	case apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		return newWarning(reasonRefused, "The namespace's quota and policies must allow one ConfigMap for each annotated pod: %v", err), nil
	case apierrors.IsInternalError(err):
		return newWarning(reasonRefused, "The API server could not create the pod's ConfigMap; check the admission webhooks for ConfigMaps: %v", err), nil
	}
	return nil, fmt.Errorf("create ConfigMap %s: %w", key, err)
}

func ownsConfigMap(ctx context.Context, reader client.Reader, pod *corev1.Pod, key client.ObjectKey) (bool, error) {
	configMap := &corev1.ConfigMap{}
	if err := reader.Get(ctx, key, configMap); client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("read ConfigMap %s: %w", key, err)
	}
	return metav1.IsControlledBy(configMap, pod), nil
}

// isLive reports whether a kubelet may yet start one of the pod's containers.
func isLive(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil &&
		pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

func scheduledAt(pod *corev1.Pod) time.Time {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled {
			return condition.LastTransitionTime.Time
		}
	}
	return pod.CreationTimestamp.Time
}
