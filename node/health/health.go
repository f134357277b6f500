// Package health withholds ports that look well in one snapshot but not over time.
package health

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/inventory"
)

// A Tracker follows each port from one snapshot to the next. The zero value is ready to use.
type Tracker struct {
	links map[string]*link // by slot
}

// Judge takes in the scanner's latest snapshot, and withholds those of its ports that flap or keep counting errors.
// Drops go into the scanner's history, and so outlast the Tracker.
func (t *Tracker) Judge(now time.Time, scanner *inventory.Scanner, ports []*inventory.Port) {
	links := make(map[string]*link, len(ports))
	for _, port := range ports {
		slot := port.Status.Slot
		known, recorded := scanner.History.Ports[slot]
		if !recorded || port.Status.State == v1alpha1.PortStateMissing {
			continue
		}
		l := cmp.Or(t.links[slot], new(link))
		links[slot] = l
		known.Drops = addDrops(known.Drops, now, l.observe(port.Status.State, scanner.Counters(slot)))
		scanner.History.Set(slot, known)
		port.Status.Drops = nil
		for _, drop := range known.Drops {
			port.Status.Drops = append(port.Status.Drops, metav1.NewTime(drop).Rfc3339Copy())
		}
		if reason := cmp.Or(flapping(known.Drops, now), l.erring(now)); reason != "" {
			port.Withhold(reason)
		}
	}
	t.links = links
}
