package sysfs

import (
	"cmp"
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
}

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
	best := lanes{min(lowerMax.gigatransfers, upperMax.gigatransfers), min(lowerMax.width, upperMax.width)}
	slot, _, _ := strings.Cut(lower.Name(), ".")
	return PCIeLink{slot, current.payload(), max(current.payload(), best.payload())}, true
}

// lanes is a link's speed and width. Either is zero if it is unknown.
type lanes struct {
	gigatransfers float64
	width         int32
}

// emulated is the best that a hypervisor's bridges claim, whatever they carry.
var emulated = lanes{2.5, 1}

func (d Dir) lanes(which string) lanes {
	const widest = 32                                                // more is what a device that does not answer reads as
	speed, _, _ := strings.Cut(d.Text(which+"_link_speed"), " GT/s") // as in "16.0 GT/s PCIe"
	gigatransfers, _ := strconv.ParseFloat(speed, 64)
	width, _ := d.Number(which + "_link_width")
	if width > widest {
		width = 0
	}
	return lanes{gigatransfers, width}
}

// payload is about 100 Gb/s for 16 lanes at 8 GT/s. Headers, acknowledgements and line coding take the rest.
func (l lanes) payload() int64 {
	bits := l.gigatransfers * float64(l.width) * 1e9 * 100 / 128
	if l.gigatransfers < 8 {
		bits *= 0.8 // 8b/10b coding
	}
	return int64(bits)
}
