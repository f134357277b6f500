package porthistory

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func TestAMonthOfHourlyEditsStaysSmallAndKeepsOldAndNew(t *testing.T) {
	const hours = 30 * 24
	var status v1alpha1.RDMANodeStatus
	for rail := range 8 {
		status.Ports = append(status.Ports, v1alpha1.Port{Slot: fmt.Sprintf("0000:%02x:00.0-p1", rail)})
	}
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for hour := range hours {
		at := metav1.NewTime(start.Add(time.Duration(hour) * time.Hour))
		for _, port := range append(status.Ports, v1alpha1.Port{Slot: "gone"}) {
			Edit(&status, port.Slot, func(h *History) {
				h.Close(Monitor, at)
				for range 2 {
					h.AddBandwidth(at, 390e9+int64(hour))
					h.Open(v1alpha1.PastFault{Start: at, Test: "kubedapl/first"})
					h.Open(v1alpha1.PastFault{Start: at, Summary: strings.Repeat("x", 1000)})
				}
			})
		}
	}
	text, err := json.Marshal(status.History)
	if err != nil || len(text) > 16<<10 || len(status.History) != 8 {
		t.Errorf("got %d bytes for %d ports: %v", len(text), len(status.History), err)
	}
	h := status.History[0]
	if first, last := h.Faults[0], h.Faults[maxFaults-1]; first.Test == "" || first.End != nil || last.End != nil || h.Faults[1].End == nil {
		t.Errorf("the faults are %+v, want the open ones first and last", h.Faults)
	}
	var ages []int64
	for _, measured := range h.Bandwidth {
		ages = append(ages, 390e9+hours-1-measured.BitsPerSecond)
	}
	if len(ages) != maxBandwidths || ages[0] != hours-1 || ages[maxBandwidths-1] != 0 || ages[1] < 48 || ages[maxBandwidths-3] > 24 {
		t.Errorf("the measurements are %v hours old", ages)
	}
}
