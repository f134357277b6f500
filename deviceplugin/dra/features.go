package dra

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

const detectTimeout = 30 * time.Second

// features are the fields of a device that the API server keeps. It drops those whose gate is off, without an error.
type features struct{ sharing, taints bool }

func (s *service) detectFeatures(ctx context.Context, api kubernetes.Interface) error {
	ctx, cancel := context.WithTimeout(ctx, detectTimeout)
	defer cancel()
	device := resourceapi.Device{Name: "probe", Taints: unhealthyTaints()}
	share(&device, 1)
	kept, err := api.ResourceV1().ResourceSlices().Create(ctx, &resourceapi.ResourceSlice{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"},
		Spec: resourceapi.ResourceSliceSpec{
			Driver: v1alpha1.Driver, NodeName: &s.NodeName, Devices: []resourceapi.Device{device},
			Pool: resourceapi.ResourcePool{Name: s.NodeName, ResourceSliceCount: 1},
		},
	}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return fmt.Errorf("try a ResourceSlice (does the API server have resource.k8s.io/v1?): %w", err)
	}
	device = kept.Spec.Devices[0]
	found := features{sharing: device.AllowMultipleAllocations != nil, taints: len(device.Taints) > 0}
	if before := s.current.Swap(&found); before == nil || *before != found {
		logr.FromContextOrDiscard(ctx).Info("Serving DRA", "sharing", found.sharing, "taints", found.taints)
	}
	return nil
}
