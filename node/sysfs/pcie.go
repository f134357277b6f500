package sysfs

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A PCIeLink is one link between an adapter and the processor. Its rates are of payload, in one direction.
type PCIeLink struct {
	// Slot is the PCI address of the link's lower end without its function, as in 0000:3b:00.
	// Devices whose paths have the same slot share that link.
	Slot string
	// BitsPerSecond is at the speed and width at which the link came up.
	BitsPerSecond int64
	// MaxBitsPerSecond is at the best that both ends have. It equals BitsPerSecond if an end does not say.
	MaxBitsPerSecond int64
	// Lanes and MaxLanes are what those two rates follow from.
	Lanes, MaxLanes Lanes
}

// Lanes is a link's speed, as a generation of PCIe, and its width. Either is zero if it is unknown.
type Lanes struct{ Generation, Width int32 }

// gigatransfers holds the speed of each generation, from 1.
var gigatransfers = []float64{0, 2.5, 5, 8, 16, 32, 64, 128}

// PCIe returns the links from d up to the root port that the kernel shows. Without d's own, it returns none.
func (d Device) PCIe() []PCIeLink {
	lower, _ := d.Function()
	if lower == "" || d.Software() {
		return nil
	}
	lower = cmp.Or(lower.Sub("physfn").Real(), lower) // a virtual function shows no link
	var links []PCIeLink
	// A switch is two levels of bridges, with no link between them.
	for ; pciAddress.MatchString(lower.Name()); lower = lower.Sub("..", "..") {
		upper := lower.Sub("..")
		if link, ok := linkBetween(lower, upper); ok {
			links = append(links, link)
		}
		if len(links) == 0 || !pciAddress.MatchString(upper.Name()) {
			break
		}
	}
	return links
}

func linkBetween(lower, upper Dir) (link PCIeLink, ok bool) {
	current, lowerMax, upperMax := lower.lanes("current"), lower.lanes("max"), upper.lanes("max")
	if current.payload() == 0 || lowerMax == emulated {
		return PCIeLink{}, false
	}
	best := Lanes{min(lowerMax.Generation, upperMax.Generation), min(lowerMax.Width, upperMax.Width)}
	if best.payload() <= current.payload() {
		best = current
	}
	return PCIeLink{lower.slot(), current.payload(), best.payload(), current, best}, true
}

// slot returns the address of the PCI function in d without the function's number.
func (d Dir) slot() string {
	slot, _, _ := strings.Cut(d.Name(), ".")
	return slot
}

// emulated is the best that a hypervisor's bridges claim, whatever they carry.
var emulated = Lanes{1, 1}

func (d Dir) lanes(which string) Lanes {
	const widest = 32                                                 // more is what a device that does not answer reads as
	number, _, _ := strings.Cut(d.Text(which+"_link_speed"), " GT/s") // as in "16.0 GT/s PCIe"
	speed, _ := strconv.ParseFloat(number, 64)
	width, _ := d.Number(which + "_link_width")
	if width > widest {
		width = 0
	}
	return Lanes{int32(max(0, slices.Index(gigatransfers, speed))), width}
}

// payload is about 100 Gb/s for 16 lanes at 8 GT/s. Headers, acknowledgements and line coding take the rest.
func (l Lanes) payload() int64 {
	bits := gigatransfers[l.Generation] * float64(l.Width) * 1e9 * 100 / 128
	if l.Generation < 3 {
		bits *= 0.8 // 8b/10b coding
	}
	return int64(bits)
}
