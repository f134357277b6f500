package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PortHistory is what tests and the monitor have found of one port. Both lists have the oldest first.
type PortHistory struct {
	// Slot is as in status.ports.
	Slot string `json:"slot"`
	// Faults holds the last six.
	// +optional
	// +listType=atomic
	Faults []PastFault `json:"faults,omitempty"`
	// Bandwidth holds up to eight measurements: the first, the last, and some between, more of them recent.
	// +optional
	// +listType=atomic
	Bandwidth []Bandwidth `json:"bandwidth,omitempty"`
}

// PastFault is one entry of a port's history.
type PastFault struct {
	// Start is when the fault was found.
	Start metav1.Time `json:"start"`
	// End is when it was found to be over.
	// +optional
	End *metav1.Time `json:"end,omitempty"`
	// Test is the DaplTest that found it, as NAMESPACE/NAME. It is absent for the monitor.
	// +optional
	Test string `json:"test,omitempty"`
	// Summary says what was wrong.
	Summary string `json:"summary"`
}

// Bandwidth is the most that a port reached in one DaplTest, in runs that were sized to fill its link.
type Bandwidth struct {
	// Time is when the test ended.
	Time metav1.Time `json:"time"`
	// BitsPerSecond is the payload's bandwidth.
	BitsPerSecond int64 `json:"bitsPerSecond"`
}
