package inventory

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

var (
	pciID      = regexp.MustCompile(`^(?i)(0x)?[0-9a-f]{4}$`)
	transports = []v1alpha1.Transport{v1alpha1.TransportIB, v1alpha1.TransportRoCE, v1alpha1.TransportIWARP}
)

// A Selector picks the ports that match one value of each list that is not empty.
type Selector struct {
	Transports []v1alpha1.Transport `json:"transports"`
	// Devices and Netdevs are patterns for [path.Match].
	Devices []string `json:"devices"`
	Netdevs []string `json:"netdevs"`
	Ports   []int32  `json:"ports"`
	// Drivers, Vendors and DeviceIDs are those of the PCI function: mlx5_core, 15b3, 1017.
	Drivers   []string `json:"drivers"`
	Vendors   []string `json:"vendors"`
	DeviceIDs []string `json:"deviceIDs"`
}

func (s Selector) isEmpty() bool {
	return len(s.Transports)+len(s.Devices)+len(s.Netdevs)+len(s.Ports)+len(s.Drivers)+len(s.Vendors)+len(s.DeviceIDs) == 0
}

func (s Selector) matches(port Port) bool {
	status := port.Status
	return allows(s.Transports, func(t v1alpha1.Transport) bool { return t == status.Transport }) &&
		allows(s.Ports, func(n int32) bool { return n == status.Port }) &&
		allows(s.Devices, globOf(status.Device)) &&
		allows(s.Netdevs, globOf(status.Netdev)) &&
		allows(s.Drivers, func(driver string) bool { return driver == port.Function.Driver() }) &&
		allows(s.Vendors, func(id string) bool { return plainID(id) == port.Function.Vendor() }) &&
		allows(s.DeviceIDs, func(id string) bool { return plainID(id) == port.Function.DeviceID() })
}

func allows[T any](values []T, match func(T) bool) bool {
	return len(values) == 0 || slices.ContainsFunc(values, match)
}

func globOf(name string) func(pattern string) bool {
	return func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched && name != ""
	}
}

func plainID(id string) string {
	return strings.TrimPrefix(strings.ToLower(id), "0x")
}

func (s Selector) validate() error {
	for _, transport := range s.Transports {
		if !slices.Contains(transports, transport) {
			return fmt.Errorf("transport %.40q is not one of: ib, roce, iwarp", transport)
		}
	}
	for _, pattern := range slices.Concat(s.Devices, s.Netdevs) {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%.80q is not a name or a pattern such as mlx5_[0-3]: %w", pattern, err)
		}
	}
	for _, id := range slices.Concat(s.Vendors, s.DeviceIDs) {
		if !pciID.MatchString(id) {
			return fmt.Errorf("%.40q is not a PCI ID of four hexadecimal digits, such as 15b3", id)
		}
	}
	if len(s.Ports) > 0 && slices.Min(s.Ports) < 1 {
		return fmt.Errorf("there is no port %d: they count from 1", slices.Min(s.Ports))
	}
	return nil
}
