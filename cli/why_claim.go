package cli

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/podrequest"
)

// A portClaim is a ResourceClaim that asks for one of the chart's DeviceClasses, or has been given ports.
type portClaim struct {
	name, inPod, pool string
	resource          corev1.ResourceName // the class
	whole             bool
}

// portClaim returns the pod's first, or nil.
func (c *cluster) portClaim(ctx context.Context, pod *corev1.Pod) (found *portClaim, err error) {
	for i := 0; i < len(pod.Spec.ResourceClaims) && found == nil; i++ {
		name, _, err := resourceclaim.Name(pod, &pod.Spec.ResourceClaims[i])
		if err != nil {
			return nil, fmt.Errorf("find claim %s (does its template exist?): %w", pod.Spec.ResourceClaims[i].Name, err)
		}
		if name == nil {
			continue
		}
		var claim resourceapi.ResourceClaim
		if err := c.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: *name}, &claim); err != nil {
			return nil, fmt.Errorf("read claim %s: %s", *name, err.Error()) // one that is absent must be reported too
		}
		if a := claim.Status.Allocation; a != nil && slices.ContainsFunc(a.Devices.Results, func(r resourceapi.DeviceRequestAllocationResult) bool { return r.Driver == v1alpha1.Driver }) {
			found = &portClaim{name: *name, inPod: pod.Spec.ResourceClaims[i].Name, resource: v1alpha1.Driver} // by a class of the user's own
		}
		for _, class := range slices.Backward(classesOf(&claim)) {
			if pool, whole := v1alpha1.ClassPool(class); pool != "" {
				found = &portClaim{*name, pod.Spec.ResourceClaims[i].Name, pool, corev1.ResourceName(class), whole}
			}
		}
	}
	return found, nil
}

func classesOf(claim *resourceapi.ResourceClaim) (classes []string) {
	for _, request := range claim.Spec.Devices.Requests {
		if request.Exactly != nil {
			classes = append(classes, request.Exactly.DeviceClassName)
		}
		for _, alternative := range request.FirstAvailable {
			classes = append(classes, alternative.DeviceClassName)
		}
	}
	return classes
}

// frontEnd finds a pod that asks for an exclusive pool in the way that the pool is not given to.
func (s *podState) frontEnd(port v1alpha1.Port) []obstacle {
	switch {
	case s.claim == nil && port.ClaimsOnly:
		return blocked("use a ResourceClaim in place of the annotation", "pod %s needs pool %s, which is in dra.exclusivePools", s.pod.Name, port.Pool)
	case s.claim != nil && port.Exclusive && !port.ClaimsOnly:
		return blocked("use the annotation "+v1alpha1.AnnotationRDMA+", or add the pool to the chart's dra.exclusivePools",
			"pod %s claims pool %s, which is exclusive and goes to annotated pods", s.pod.Name, port.Pool)
	}
	return nil
}

func (s *podState) preparing() []obstacle {
	if s.claim == nil {
		return nil
	}
	if !slices.ContainsFunc(podrequest.Containers(s.pod), func(c *corev1.Container) bool {
		return slices.ContainsFunc(c.Resources.Claims, func(used corev1.ResourceClaim) bool { return used.Name == s.claim.inPod })
	}) {
		return blocked("name it under a container's resources.claims, and create the pod again", "no container of pod %s uses claim %s", s.pod.Name, s.claim.inPod)
	}
	if !slices.ContainsFunc(s.events, func(e corev1.Event) bool { return e.Reason == "FailedPrepareDynamicResources" }) {
		return nil
	}
	return blocked("follow the event below; the kubelet tries again by itself", "node %s has not prepared claim %s of pod %s", s.pod.Spec.NodeName, s.claim.name, s.pod.Name)
}
