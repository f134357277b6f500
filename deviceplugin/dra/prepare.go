package dra

import (
	"context"
	"fmt"
	"slices"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/kubeletplugin"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/podrequest"
)

type result = resourceapi.DeviceRequestAllocationResult

// PrepareResourceClaims implements [kubeletplugin.DRAPlugin]. The kubelet calls it only as a pod
// starts, and again until it succeeds, so a refusal takes nothing from a pod that runs.
func (s *service) PrepareResourceClaims(ctx context.Context, claims []*resourceapi.ResourceClaim) (map[types.UID]kubeletplugin.PrepareResult, error) {
	defer s.ExpectHolders()
	grants, err := s.Grants(ctx)
	if err != nil {
		return nil, err
	}
	prepared := map[types.UID]kubeletplugin.PrepareResult{}
	for _, claim := range claims {
		devices, err := s.prepare(ctx, claim, grants)
		if err != nil {
			err = fmt.Errorf("claim %s on node %s: %w", claim.Name, s.NodeName, err)
		}
		prepared[claim.UID] = kubeletplugin.PrepareResult{Devices: devices, Err: err}
	}
	return prepared, nil
}

// prepare gives each of the claim's requests all of its ports, since they have one dat.conf and one set of variables.
func (s *service) prepare(ctx context.Context, claim *resourceapi.ResourceClaim, grants []v1alpha1.Grant) ([]kubeletplugin.Device, error) {
	results := slices.DeleteFunc(slices.Clone(claim.Status.Allocation.Devices.Results), func(r result) bool { return r.Driver != v1alpha1.Driver })
	request, err := parseConfig(claim.Status.Allocation.Devices.Config, results)
	if err != nil {
		return nil, fmt.Errorf("%w; correct the claim or its template, and create the pod again", err)
	}
	offers, _ := s.Offers()
	if err := check(claim, results, offers, grants); err != nil {
		return nil, err
	}
	names := make([]string, len(results))
	for i, r := range results {
		names[i] = r.Device
	}
	access, err := s.Open(ctx, names)
	if err != nil {
		return nil, err
	}
	if err := request.CheckTransport(access.Ports[0].Transport); err != nil {
		return nil, err
	}
	datConf, err := podrequest.Render(request, access.Ports)
	if err != nil {
		return nil, err
	}
	own, err := s.writeFiles(claim.UID, names, request.Path, datConf, access.Variables)
	if err != nil {
		return nil, err
	}
	devices := make([]kubeletplugin.Device, len(results))
	for i, r := range results {
		devices[i] = kubeletplugin.Device{
			Requests: []string{r.Request}, PoolName: r.Pool, DeviceName: r.Device, ShareID: r.ShareID,
			CDIDeviceIDs: append([]string{own[i]}, access.CDIDevices...),
		}
	}
	return devices, nil
}

// UnprepareResourceClaims implements [kubeletplugin.DRAPlugin].
func (s *service) UnprepareResourceClaims(_ context.Context, claims []kubeletplugin.NamespacedObject) (map[types.UID]error, error) {
	defer s.ExpectHolders()
	errs := map[types.UID]error{}
	for _, claim := range claims {
		errs[claim.UID] = s.removeFiles(claim.UID)
	}
	return errs, nil
}
