package dra

import (
	"context"
	"time"

	"k8s.io/dynamic-resource-allocation/kubeletplugin"
)

// healthInterval is well inside the 30 s after which the kubelet forgets a report.
const healthInterval = 10 * time.Second

// WatchHealthStatus implements [kubeletplugin.DRAPlugin]. The kubelet shows its reports in a pod's status.
func (s *service) WatchHealthStatus(ctx context.Context, reports chan<- kubeletplugin.DeviceHealthReport) error {
	for {
		offers, changed := s.Offers()
		var report kubeletplugin.DeviceHealthReport
		for _, offer := range offers {
			health := kubeletplugin.HealthStatusHealthy
			if offer.Trouble != "" {
				health = kubeletplugin.HealthStatusUnhealthy
			}
			for n := range s.deviceCount(offer) {
				report.Devices = append(report.Devices, kubeletplugin.DeviceHealth{
					PoolName: s.NodeName, DeviceName: offer.Device(n), Health: health, Message: offer.Trouble, LastUpdated: time.Now(),
				})
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case reports <- report:
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-time.After(healthInterval):
		}
	}
}
