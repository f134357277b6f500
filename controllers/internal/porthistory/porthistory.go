// Package porthistory keeps the record of a node's ports in its RDMANode, within bounds. Every edit can be repeated.
package porthistory

import (
	"math"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
)

// A node of eight ports then has at most 16 KiB of history, and without faults 4 KiB.
const (
	maxFaults       = 6
	maxBandwidths   = 8
	maxSummaryBytes = 128
)

// History is one port's.
type History v1alpha1.PortHistory

// Edit has edit change the history of the port in slot. It drops those of ports that the node no longer lists.
func Edit(status *v1alpha1.RDMANodeStatus, slot string, edit func(*History)) {
	i := slices.IndexFunc(status.History, func(h v1alpha1.PortHistory) bool { return h.Slot == slot })
	if i < 0 {
		i, status.History = len(status.History), append(status.History, v1alpha1.PortHistory{Slot: slot})
	}
	edit((*History)(&status.History[i]))
	status.History = slices.DeleteFunc(status.History, func(h v1alpha1.PortHistory) bool {
		return len(h.Faults)+len(h.Bandwidth) == 0 || !slices.ContainsFunc(status.Ports, func(port v1alpha1.Port) bool { return port.InSlot(h.Slot) })
	})
}

// A Source is what found a fault. Each has at most one open on a port.
type Source bool

// The sources.
const (
	Tests   Source = true
	Monitor Source = false
)

func sourceOf(fault v1alpha1.PastFault) Source { return fault.Test != "" }

func (h *History) open(from Source) int {
	return slices.IndexFunc(h.Faults, func(fault v1alpha1.PastFault) bool { return fault.End == nil && sourceOf(fault) == from })
}

// Open adds a fault, unless its source has one open. The oldest that has ended makes room.
func (h *History) Open(fault v1alpha1.PastFault) {
	if h.open(sourceOf(fault)) >= 0 {
		return
	}
	fault.Summary = bounded.Text(fault.Summary, maxSummaryBytes)
	if h.Faults = append(h.Faults, fault); len(h.Faults) > maxFaults {
		oldest := max(slices.IndexFunc(h.Faults, func(fault v1alpha1.PastFault) bool { return fault.End != nil }), 0)
		h.Faults = slices.Delete(h.Faults, oldest, oldest+1)
	}
}

// Close ends the fault that a source has open, if any.
func (h *History) Close(from Source, at metav1.Time) {
	if i := h.open(from); i >= 0 {
		h.Faults[i].End = &at
	}
}

// AddBandwidth adds a measurement that is later than the others. The one that makes room leaves the
// smallest gap for its age, so that an hourly test does not push out last month's.
func (h *History) AddBandwidth(at metav1.Time, bitsPerSecond int64) {
	if n := len(h.Bandwidth); n > 0 && !h.Bandwidth[n-1].Time.Before(&at) {
		return
	}
	if h.Bandwidth = append(h.Bandwidth, v1alpha1.Bandwidth{Time: at, BitsPerSecond: bitsPerSecond}); len(h.Bandwidth) <= maxBandwidths {
		return
	}
	drop, smallest := 1, math.Inf(1)
	for i := 1; i < len(h.Bandwidth)-1; i++ {
		before, after := h.Bandwidth[i-1].Time.Time, h.Bandwidth[i+1].Time.Time
		if gap := after.Sub(before).Seconds() / at.Sub(before).Seconds(); gap < smallest {
			drop, smallest = i, gap
		}
	}
	h.Bandwidth = slices.Delete(h.Bandwidth, drop, drop+1)
}
