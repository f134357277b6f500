package runnerpod

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// A runner's limit on memory, where its namespace demands one, is a base and an amount for each port.
const baseMemoryLimit, portMemoryLimit = 512 << 20, 256 << 20

func (s *Set) createPod(ctx context.Context, test *v1alpha1.DaplTest, member *member, accountSecrets func() ([]corev1.LocalObjectReference, error)) error {
	m := s.manager
	var node corev1.Node
	if err := m.client.Get(ctx, client.ObjectKey{Name: member.node}, &node); err != nil {
		return fmt.Errorf("read the node's taints: %w", err)
	}
	pod := m.config.pod(test, s.plan, &node, member.ports)
	// The API server adds the service account's pull secrets only to a pod that names none.
	if len(pod.Spec.ImagePullSecrets) > 0 {
		secrets, err := accountSecrets()
		if err != nil {
			return err
		}
		pod.Spec.ImagePullSecrets = union(pod.Spec.ImagePullSecrets, secrets)
	}
	for {
		err := m.client.Create(ctx, pod)
		if !addDemandedLimits(pod.Spec.Containers[0].Resources, member.ports, err) {
			return client.IgnoreAlreadyExists(err)
		}
	}
}

func (m *Manager) accountSecrets(ctx context.Context, namespace string) ([]corev1.LocalObjectReference, error) {
	var account corev1.ServiceAccount
	if err := m.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: serviceAccount}, &account); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the pull secrets of service account %s: %w", serviceAccount, err)
	}
	return account.ImagePullSecrets, nil
}

// addDemandedLimits adds the limits without which a runner was refused, and reports whether there were any: a ResourceQuota
// may demand one, or a LimitRange's default be below the request. These leave a processor for each port, so nothing is throttled.
func addDemandedLimits(resources corev1.ResourceRequirements, ports int, refusal error) (added bool) {
	if !apierrors.IsForbidden(refusal) && !apierrors.IsInvalid(refusal) {
		return false
	}
	_, unspecified, _ := strings.Cut(refusal.Error(), "must specify")
	for name, limit := range (corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(int64(ports)+1, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(baseMemoryLimit+portMemoryLimit*int64(ports), resource.BinarySI),
	}) {
		demanded := strings.Contains(unspecified, "limits."+string(name)) || strings.Contains(refusal.Error(), "less than or equal to "+string(name)+" limit")
		if _, limited := resources.Limits[name]; limited || !demanded {
			continue
		}
		if request := resources.Requests[name]; request.Cmp(limit) > 0 {
			limit = request
		}
		resources.Limits[name], added = limit, true
	}
	return added
}
