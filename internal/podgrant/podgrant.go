// Package podgrant finds the grants that belong to a pod, for the operator and kubectl dapl alike.
package podgrant

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/podrequest"
)

// Find returns the grant of each of the pod's containers that has one from a pool. node is the status of its RDMANode.
func Find(ctx context.Context, api client.Reader, pod *corev1.Pod, node *v1alpha1.RDMANodeStatus) ([]v1alpha1.Grant, error) {
	var named, grants []v1alpha1.Grant
	for _, grant := range node.Grants {
		// A container may also hold a resource of the shared device plugin.
		if grant.Namespace == pod.Namespace && grant.Pod == pod.Name && v1alpha1.ResourcePool(grant.Resource) != "" {
			named = append(named, grant)
		}
	}
	for _, container := range podrequest.Containers(pod) {
		candidates := slices.DeleteFunc(slices.Clone(named), func(g v1alpha1.Grant) bool { return g.Container != container.Name })
		if i := slices.IndexFunc(candidates, func(g v1alpha1.Grant) bool { return g.PodUID == pod.UID }); i >= 0 {
			grants = append(grants, candidates[i])
			continue
		}
		if podrequest.MountIndex(container) < 0 {
			continue
		}
		ahead := &v1alpha1.RDMAGrant{}
		err := api.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: v1alpha1.RDMAGrantName(pod.UID, container.Name)}, ahead)
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("read the RDMAGrant of container %s in pod %s: %w", container.Name, pod.Name, err)
		}
		if err == nil && ahead.Node == pod.Spec.NodeName {
			grants = append(grants, ahead.Grant)
		} else if len(candidates) == 1 && nameSuffices(pod, node) {
			grants = append(grants, candidates[0])
		}
	}
	return grants, nil
}

// nameSuffices reports whether a grant with the pod's name but not its UID can no longer be a predecessor's.
// The plugin reads UIDs from a private file of the kubelet, which a new release may change, or leave behind outdated.
func nameSuffices(pod *corev1.Pod, node *v1alpha1.RDMANodeStatus) bool {
	// Once the kubelet has admitted the pod, it no longer lists the predecessor. Both times are of the node's clock.
	admitted := pod.Status.StartTime
	return admitted != nil && admitted.Before(node.GrantsTime)
}

// OfClaims returns the grants that the pod has through ResourceClaims. The kubelet gives only the name of their pod.
func OfClaims(pod *corev1.Pod, node *v1alpha1.RDMANodeStatus) []v1alpha1.Grant {
	return slices.DeleteFunc(slices.Clone(node.Grants), func(g v1alpha1.Grant) bool {
		return g.Claim == "" || g.Namespace != pod.Namespace || g.Pod != pod.Name
	})
}
