package dra

import (
	"maps"
	"path/filepath"
	"slices"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/dynamic-resource-allocation/deviceattribute"
	"k8s.io/dynamic-resource-allocation/resourceslice"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/deviceplugin"
)

// sliceSize is the most devices in a slice that has taints.
const sliceSize = 64

type attributes = map[resourceapi.QualifiedName]resourceapi.DeviceAttribute

// devices returns the shares of each offer. The scheduler takes the first device that fits, so every
// offer's first share comes before any second one, and claims go to idle ports while there are any.
// Where a device can have several claims, the last stands for the rest of the pool's shares.
func (s *service) devices(offers []deviceplugin.Offer) []resourceapi.Device {
	can := *s.current.Load()
	var byShare [][]resourceapi.Device
	for _, offer := range offers {
		common := s.describe(offer)
		for n := range s.deviceCount(offer) {
			device := resourceapi.Device{Name: offer.Device(n), Attributes: maps.Clone(common)}
			if rest := s.poolShares(offer) - n; can.sharing && n == s.deviceCount(offer)-1 && rest > 1 {
				share(&device, rest)
			} else { // only these, since one request can be given a shared device twice
				device.Attributes["share"] = number(int64(n))
			}
			if can.taints && offer.Trouble != "" {
				device.Taints = unhealthyTaints()
			}
			if n == len(byShare) {
				byShare = append(byShare, nil)
			}
			byShare[n] = append(byShare[n], device)
		}
	}
	return slices.Concat(byShare...)
}

func (s *service) poolShares(offer deviceplugin.Offer) int {
	return *s.Settings.Layout.Pool(offer.Ports[0].Status.Pool).Shares
}

func (s *service) deviceCount(offer deviceplugin.Offer) int {
	return min(s.poolShares(offer), s.Settings.DRA.Shares)
}

func (s *service) describe(offer deviceplugin.Offer) attributes {
	port := offer.Ports[0]
	status := port.Status
	described := attributes{
		"pool": text(status.Pool), "transport": text(string(status.Transport)),
		"all": {BoolValue: &offer.Whole}, "healthy": {BoolValue: new(offer.Trouble == "")},
	}
	if offer.Whole {
		described["rails"] = number(int64(len(offer.Ports)))
		return described
	}
	// A selector that reads an absent attribute fails the whole allocation, so these are always there.
	described["rail"], described["bitsPerSecond"] = number(int64(status.Rail)), number(status.BitsPerSecond)
	described["device"], described["port"] = text(status.Device), number(int64(status.Port))

	// The rest is for constraints, which a device without the attribute never meets.
	if status.NUMANode != nil {
		described[deviceattribute.StandardDeviceAttributeNUMANode] = number(int64(*status.NUMANode))
	}
	if root, err := deviceattribute.GetPCIeRootAttributeByPCIBusID(port.Function.Address(), deviceattribute.WithFSFromRoot(filepath.Join(s.Root, "sys"))); err == nil {
		described[root.Name] = root.Value
		described[deviceattribute.StandardDeviceAttributePCIBusID] = text(port.Function.Address())
	}
	return described
}

func text(value string) resourceapi.DeviceAttribute {
	return resourceapi.DeviceAttribute{StringValue: new(value[:min(len(value), resourceapi.DeviceAttributeMaxValueLength)])}
}

func number(value int64) resourceapi.DeviceAttribute {
	return resourceapi.DeviceAttribute{IntValue: &value}
}

// share lets so many claims have the device. Without a default, the first would take it all.
func share(device *resourceapi.Device, claims int) {
	device.AllowMultipleAllocations = new(true)
	device.Capacity = map[resourceapi.QualifiedName]resourceapi.DeviceCapacity{"shares": {
		Value:         *resource.NewQuantity(int64(claims), resource.DecimalSI),
		RequestPolicy: &resourceapi.CapacityRequestPolicy{Default: resource.NewQuantity(1, resource.DecimalSI)},
	}}
}

// unhealthyTaints also hold back claims of a class that does not select by health. They evict nothing.
func unhealthyTaints() []resourceapi.DeviceTaint {
	return []resourceapi.DeviceTaint{{Key: v1alpha1.TaintUnhealthy, Effect: resourceapi.DeviceTaintEffectNoSchedule}}
}

func poolOf(devices []resourceapi.Device) (pool resourceslice.Pool) {
	for chunk := range slices.Chunk(devices, sliceSize) {
		pool.Slices = append(pool.Slices, resourceslice.Slice{Devices: chunk})
	}
	return pool
}
