package shareddev

import (
	"slices"

	"github.com/kubedapl/kubedapl/node/inventory"
)

// selectors compare exactly. A port must match one value of each list that is not empty.
type selectors struct {
	Vendors   []string
	DeviceIDs []string
	Drivers   []string
	IfNames   []string
	LinkTypes []string
}

func (s selectors) isEmpty() bool {
	return len(s.Vendors)+len(s.DeviceIDs)+len(s.Drivers)+len(s.IfNames)+len(s.LinkTypes) == 0
}

// Selects reports whether the resource grants port. The original knows only whole PCI functions,
// each by its first interface, so both ports of an adapter go together and subfunctions stay out.
func (r Resource) Selects(port inventory.Port) bool {
	s, function := r.selectors, port.Function
	return !function.Borrowed &&
		allows(s.Vendors, function.Vendor) &&
		allows(s.DeviceIDs, function.DeviceID) &&
		allows(s.Drivers, function.Driver) &&
		allows(s.IfNames, func() string { name, _ := firstInterface(port); return name }) &&
		allows(s.LinkTypes, func() string { _, linkType := firstInterface(port); return linkType })
}

func allows(values []string, read func() string) bool {
	return len(values) == 0 || slices.Contains(values, read())
}

func firstInterface(port inventory.Port) (name, linkType string) {
	switch name, ipoib := port.Function.FirstNetdev(); {
	case ipoib:
		return name, "infiniband"
	case name != "":
		return name, "ether"
	case port.Function.Vendor() == "" && port.Status.Netdev != "": // rxe and siw
		return port.Status.Netdev, "ether"
	}
	return "", ""
}
