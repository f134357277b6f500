package fakenode

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// NextGrant gives the first container of pod one of node's ports, in turn after the count that have been given.
func NextGrant(node *v1alpha1.RDMANode, count int, pod *corev1.Pod) v1alpha1.Grant {
	port := node.Status.Ports[count%len(node.Status.Ports)]
	return v1alpha1.Grant{
		Namespace: pod.Namespace, Pod: pod.Name, PodUID: pod.UID, Container: pod.Spec.Containers[0].Name,
		Resource: v1alpha1.PoolResource(port.Pool), Ports: []v1alpha1.PortRef{port.Ref(node.Name)},
	}
}

// Grant gives pod a port of its node, and lists that as a device plugin would.
func Grant(ctx context.Context, api client.Client, pod *corev1.Pod) error {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		seen := &v1alpha1.RDMANode{}
		if err := api.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, seen); err != nil {
			return err
		}
		node := seen.DeepCopy()
		node.Status.Grants = append(node.Status.Grants, NextGrant(node, len(node.Status.Grants), pod))
		return api.Status().Patch(ctx, node, client.MergeFromWithOptions(seen, client.MergeFromWithOptimisticLock{}))
	})
	if err != nil {
		return fmt.Errorf("grant pod %s a port of node %s: %w", pod.Name, pod.Spec.NodeName, err)
	}
	return nil
}
