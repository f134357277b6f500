package fakenode

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// Grant gives one port to the first container of each pod on a node, and lists that as a device plugin would.
func Grant(ctx context.Context, api client.Client, nodeName string, pods ...*corev1.Pod) error {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		seen := &v1alpha1.RDMANode{}
		if err := api.Get(ctx, client.ObjectKey{Name: nodeName}, seen); err != nil {
			return err
		}
		node := seen.DeepCopy()
		for _, pod := range pods {
			port := node.Status.Ports[len(node.Status.Grants)%len(node.Status.Ports)]
			node.Status.Grants = append(node.Status.Grants, v1alpha1.Grant{
				Namespace: pod.Namespace, Pod: pod.Name, PodUID: pod.UID, Container: pod.Spec.Containers[0].Name,
				Resource: v1alpha1.PoolResource(port.Pool), Ports: []v1alpha1.PortRef{port.Ref(node.Name)},
			})
		}
		return api.Status().Patch(ctx, node, client.MergeFromWithOptions(seen, client.MergeFromWithOptimisticLock{}))
	})
	if err != nil {
		return fmt.Errorf("grant %d pod(s) a port of node %s: %w", len(pods), nodeName, err)
	}
	return nil
}
