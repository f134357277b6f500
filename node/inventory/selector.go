package inventory

import (
	"errors"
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
	// Slots are patterns for a port's slot, such as 0000:18:00.0-p1, or for the PCI address in it.
	Slots []string `json:"slots"`
	// BoardIDs are the adapter's board_id: MT_0000000838.
	BoardIDs []string `json:"boardIDs"`
}

// A list is one field of a Selector that is not empty.
type list struct {
	name    string
	matches func(*Port) bool
}

func appendList[T any](lists []list, name string, values []T, match func(T, *Port) bool) []list {
	if len(values) == 0 {
		return lists
	}
	return append(lists, list{name, func(port *Port) bool {
		return slices.ContainsFunc(values, func(value T) bool { return match(value, port) })
	}})
}

// lists puts those last that have to read sysfs.
func (s Selector) lists() []list {
	lists := appendList(nil, "transports", s.Transports, func(t v1alpha1.Transport, p *Port) bool { return t == p.Status.Transport })
	lists = appendList(lists, "ports", s.Ports, func(n int32, p *Port) bool { return n == p.Status.Port })
	lists = appendList(lists, "devices", s.Devices, func(pattern string, p *Port) bool { return glob(pattern, p.Status.Device) })
	lists = appendList(lists, "netdevs", s.Netdevs, func(pattern string, p *Port) bool { return glob(pattern, p.Status.Netdev) })
	lists = appendList(lists, "slots", s.Slots, func(pattern string, p *Port) bool {
		pattern = strings.ToLower(pattern)
		return glob(pattern, strings.ToLower(p.Status.Slot)) || glob(pattern, pciAddressOf(p.Key))
	})
	lists = appendList(lists, "drivers", s.Drivers, func(driver string, p *Port) bool { return driver == p.Function.Driver() })
	lists = appendList(lists, "vendors", s.Vendors, func(id string, p *Port) bool { return plainID(id) == p.Function.Vendor() })
	lists = appendList(lists, "deviceIDs", s.DeviceIDs, func(id string, p *Port) bool { return plainID(id) == p.Function.DeviceID() })
	return appendList(lists, "boardIDs", s.BoardIDs, func(id string, p *Port) bool { return strings.EqualFold(id, p.Status.Model) })
}

func (s Selector) isEmpty() bool { return len(s.lists()) == 0 }

func (s Selector) matches(port *Port) bool {
	return !slices.ContainsFunc(s.lists(), func(l list) bool { return !l.matches(port) })
}

// unmatched adds to the name of a selector that took none of ports those of its lists that match none.
func (s Selector) unmatched(name string, ports []*Port) string {
	var idle []string
	for _, l := range s.lists() {
		if !slices.ContainsFunc(ports, l.matches) {
			idle = append(idle, l.name)
		}
	}
	switch {
	case len(idle) > 0:
		return fmt.Sprintf("%s (no port matches its %s)", name, strings.Join(idle, " or its "))
	case s.isEmpty():
		return name
	case slices.ContainsFunc(ports, s.matches):
		return name + " (its ports are skipped or in another pool)"
	}
	return name + " (no port matches all of its lists)"
}

func glob(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched && name != ""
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
	for _, pattern := range slices.Concat(s.Devices, s.Netdevs, s.Slots) {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%.80q is not a name or a pattern such as mlx5_[0-3]: %w", pattern, err)
		}
	}
	for _, id := range slices.Concat(s.Vendors, s.DeviceIDs) {
		if !pciID.MatchString(id) {
			return fmt.Errorf("%.40q is not a PCI ID of four hexadecimal digits, such as 15b3", id)
		}
	}
	if slices.Contains(s.BoardIDs, "") {
		return errors.New("a board ID is empty; discover -o json shows each port's as its model")
	}
	if len(s.Ports) > 0 && slices.Min(s.Ports) < 1 {
		return fmt.Errorf("there is no port %d: they count from 1", slices.Min(s.Ports))
	}
	return nil
}
