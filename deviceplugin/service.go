package deviceplugin

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	pluginapi "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"

	"github.com/kubedapl/kubedapl/node/inventory"
)

// service answers the kubelet's calls about one resource.
type service struct {
	pluginapi.UnimplementedDevicePluginServer

	resource  corev1.ResourceName
	resources *latest[resourceSet]
	cdi       *cdiSpec
	// watched is told when the kubelet opens its stream, and when that stream ends.
	watched func(open bool)
}

func pluginOptions() *pluginapi.DevicePluginOptions {
	return &pluginapi.DevicePluginOptions{GetPreferredAllocationAvailable: true}
}

func (*service) GetDevicePluginOptions(context.Context, *pluginapi.Empty) (*pluginapi.DevicePluginOptions, error) {
	return pluginOptions(), nil
}

func (s *service) ListAndWatch(_ *pluginapi.Empty, stream pluginapi.DevicePlugin_ListAndWatchServer) error {
	s.watched(true)
	defer s.watched(false)
	for {
		current, changed := s.resources.get()
		if err := stream.Send(&pluginapi.ListAndWatchResponse{Devices: devices(current.groups[s.resource])}); err != nil {
			return fmt.Errorf("send the devices of %s: %w", s.resource, err)
		}
		select {
		case <-changed:
		case <-stream.Context().Done():
			return nil
		}
	}
}

func devices(groups []group) []*pluginapi.Device {
	var list []*pluginapi.Device
	for _, g := range groups {
		health := pluginapi.Unhealthy
		if g.healthy {
			health = pluginapi.Healthy
		}
		topology := g.topology()
		for share := range g.shares {
			list = append(list, &pluginapi.Device{ID: g.deviceID(share), Health: health, Topology: topology})
		}
	}
	return list
}

// topology is the NUMA node that all of the group's ports are on. A whole pool gives no
// hint: that would bar its pods from the other CPUs of a node that aligns to one NUMA node.
func (g group) topology() *pluginapi.TopologyInfo {
	node := g.ports[0].Status.NUMANode
	if node == nil || g.key == allKey || g.key == sharedKey || slices.ContainsFunc(g.ports, func(port inventory.Port) bool {
		return port.Status.NUMANode == nil || *port.Status.NUMANode != *node
	}) {
		return nil
	}
	return &pluginapi.TopologyInfo{Nodes: []*pluginapi.NUMANode{{ID: int64(*node)}}}
}

func (s *service) GetPreferredAllocation(_ context.Context, req *pluginapi.PreferredAllocationRequest) (*pluginapi.PreferredAllocationResponse, error) {
	current, _ := s.resources.get()
	response := &pluginapi.PreferredAllocationResponse{}
	for _, container := range req.GetContainerRequests() {
		ids := prefer(current.groups[s.resource], container.GetAvailableDeviceIDs(),
			container.GetMustIncludeDeviceIDs(), int(container.GetAllocationSize()))
		response.ContainerResponses = append(response.ContainerResponses, &pluginapi.ContainerPreferredAllocationResponse{DeviceIDs: ids})
	}
	return response, nil
}

func (s *service) Allocate(ctx context.Context, req *pluginapi.AllocateRequest) (*pluginapi.AllocateResponse, error) {
	current, _ := s.resources.get()
	response := &pluginapi.AllocateResponse{}
	for _, container := range req.GetContainerRequests() {
		for _, id := range container.GetDevicesIds() {
			if len(current.granted(s.resource, []string{id})) == 0 {
				return nil, status.Errorf(codes.NotFound,
					"allocate %s: the port behind %q has left this node; see its RDMANode and create the pod again", s.resource, id)
			}
		}
		groups := current.granted(s.resource, container.GetDevicesIds())
		answer := newAllocation(s.resource, groups).response(s.cdi.usable())
		var err error
		if answer.Envs, err = environment(ctx, s.resource, groups); err != nil {
			return nil, err
		}
		response.ContainerResponses = append(response.ContainerResponses, answer)
	}
	return response, nil
}
