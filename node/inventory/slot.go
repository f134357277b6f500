package inventory

import (
	"cmp"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// assignSlots gives each port its slot. Software devices on VLANs of one interface share a GUID,
// and so are told apart by name; rxe and siw on one interface share it too, and are by transport.
func assignSlots(ports []*Port) {
	taken := map[string]bool{}
	for _, port := range ports {
		if taken[port.ID()] {
			port.Key += "-" + port.Status.Device
		}
		taken[port.ID()] = true
		port.Status.Slot = port.Key
		if pciAddressOf(port.Key) == "" || port.Status.Software {
			port.Status.Slot = port.ID()
		}
	}
}

// keyOf undoes assignSlots.
func keyOf(slot string, transport v1alpha1.Transport) string {
	return strings.TrimPrefix(slot, string(transport)+"-")
}

// pciAddressOf returns the address that a key begins with, or "".
func pciAddressOf(key string) string {
	if address, _, _ := strings.Cut(key, "-"); strings.Contains(address, ":") {
		return address
	}
	return ""
}

// splitSlot parts a slot such as 0000:18:00.1-p1 into its card, 0000:18:00, and its place on that, 1-p1.
func splitSlot(slot string) (card, place string) {
	card, place, _ = strings.Cut(slot, ".")
	return card, place
}

// Place says which of its card's ports this is. It is empty for one that has no PCI address.
func (p Port) Place() string {
	_, place := splitSlot(p.Key)
	return place
}

// compareRails orders ports by PCI address. Those without one come last, by the names that they first had.
func compareRails(a, b *Port) int {
	aPCI, bPCI := pciAddressOf(a.Key), pciAddressOf(b.Key)
	switch {
	case aPCI == "" && bPCI == "":
		return cmp.Or(compareNumbered(a.firstName, b.firstName), compareKeys(a, b))
	case aPCI == "":
		return 1
	case bPCI == "":
		return -1
	}
	// A PCI domain may have more than four digits.
	return cmp.Or(cmp.Compare(len(aPCI), len(bPCI)), cmp.Compare(aPCI, bPCI), compareKeys(a, b))
}

// compareKeys puts a function's own ports before its subfunctions', and each in numerical order.
func compareKeys(a, b *Port) int {
	aDevice, _, _ := strings.Cut(a.Key, "-p")
	bDevice, _, _ := strings.Cut(b.Key, "-p")
	return cmp.Or(compareNumbered(aDevice, bDevice), cmp.Compare(a.Status.Port, b.Status.Port), cmp.Compare(a.Key, b.Key))
}

// compareNumbered orders names that differ in a number: mlx5_2 comes before mlx5_10.
func compareNumbered(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(
		cmp.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)),
		cmp.Compare(len(a), len(b)),
		cmp.Compare(a, b),
	)
}
