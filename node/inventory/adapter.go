package inventory

import (
	"strings"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// slowInterval is how often a Scanner reads what seldom changes or is costly to read.
const slowInterval = 30 * time.Second

// adapterFacts is what a Scanner keeps about a port for as long as its device exists.
type adapterFacts struct {
	device string
	model  string
	// kind is equal for like adapters. Its first word names the chip.
	kind     string
	nvSwitch bool
	// countersRead is when the port was last asked whether it has been up.
	countersRead time.Time
}

// identify tells each port what adapter it is on.
func (s *Scanner) identify(ports []*Port) {
	present := make(map[string]*adapterFacts, len(ports))
	bridges := map[string]bool{} // by card, so that each is asked once
	for _, port := range ports {
		id := port.ID()
		facts := s.adapters[id]
		if facts == nil || facts.device != port.Status.Device {
			device := port.Sysfs.Device()
			facts = &adapterFacts{device: port.Status.Device, model: device.Model()}
			facts.kind = port.Function.ids() + " " + facts.model
			if port.physical() && port.Status.Transport == v1alpha1.TransportIB {
				card, _ := splitSlot(port.Key)
				if _, asked := bridges[card]; !asked {
					bridges[card] = device.ManagesNVSwitch()
				}
				facts.nvSwitch = bridges[card]
			}
		}
		present[id] = facts
		port.Status.Model, port.kind, port.nvSwitch = facts.model, facts.kind, facts.nvSwitch
	}
	s.adapters = present
}

// splitSlot parts a slot such as 0000:18:00.1-p1 into its card, 0000:18:00, and its place on that, 1-p1.
func splitSlot(slot string) (card, place string) {
	card, place, _ = strings.Cut(slot, ".")
	return card, place
}
