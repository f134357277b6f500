package v1alpha1

import "github.com/kubedapl/kubedapl/internal/cause"

// Outcome is the verdict on one run.
// +kubebuilder:validation:Enum=Passed;Slow;Failed;NotRun
type Outcome string

// The outcomes. Only the first is a pass.
const (
	OutcomePassed Outcome = "Passed"
	OutcomeSlow   Outcome = "Slow"
	OutcomeFailed Outcome = "Failed"
	OutcomeNotRun Outcome = "NotRun"
)

// Traffic is the kind of load that a test puts on a port.
// +kubebuilder:validation:Enum=Small;Large;LineRate
type Traffic string

// The kinds of traffic.
const (
	// TrafficSmall is messages that fit in a packet of any MTU.
	TrafficSmall Traffic = "Small"
	// TrafficLarge has larger messages, but the processor, the distance or the test's shortness limits its rate.
	TrafficLarge Traffic = "Large"
	// TrafficLineRate should fill the link.
	TrafficLineRate Traffic = "LineRate"
)

// Memory is where a test's buffers are. It is empty for the host's memory.
// +kubebuilder:validation:Enum=GPU
type Memory string

// MemoryGPU is a GPU's own memory, which the adapter reaches with GPUDirect RDMA.
const MemoryGPU Memory = "GPU"

// Result is one run of one test, in one direction between two ports.
type Result struct {
	// Client is the port that connected and drove the test.
	Client PortRef `json:"client"`
	// Server is the port that listened.
	Server PortRef `json:"server"`
	// Test is the test's name.
	Test string `json:"test"`
	// Traffic is the kind of load. Without it, a test named bandwidth is LineRate, one named latency Small, and any other Large.
	// +optional
	Traffic Traffic `json:"traffic,omitempty"`
	// Memory is GPU if the buffers were in a GPU's memory. Such a run is no evidence about a port or a cable.
	// +optional
	Memory Memory `json:"memory,omitempty"`
	// Outcome is the verdict.
	Outcome Outcome `json:"outcome"`
	// Stage is where a failed run stopped: open, resolve, connect, exchange, transfer or disconnect.
	// +optional
	Stage cause.Stage `json:"stage,omitempty"`
	// Cause classifies what went wrong, in one word.
	// +optional
	Cause cause.Cause `json:"cause,omitempty"`
	// Message explains what went wrong.
	// +optional
	Message string `json:"message,omitempty"`
	// Log holds the runner's last lines about a run that failed, from the end that knew more.
	// +optional
	Log string `json:"log,omitempty"`
	// Transport is the protocol that carried the run.
	// +optional
	Transport Transport `json:"transport,omitempty"`
	// Loopback marks a port that was paired with itself, so that no cable was tested.
	// +optional
	Loopback bool `json:"loopback,omitempty"`
	// BitsPerSecond is the payload's bandwidth.
	// +optional
	BitsPerSecond int64 `json:"bitsPerSecond,omitempty"`
	// ExpectedBitsPerSecond is the least bandwidth that the test's expect allows. It replaces the usual share of line rate.
	// +optional
	ExpectedBitsPerSecond int64 `json:"expectedBitsPerSecond,omitempty"`
	// LatencyNanoseconds times one operation from post to completion (-T P), or one iteration (-T T).
	// +optional
	LatencyNanoseconds Latency `json:"latencyNanoseconds,omitzero"`
	// Repeats counts the other runs in the same round of a long burn-in, which passed and are not kept.
	// The one that is kept is the one that did not pass, or else the slowest.
	// +optional
	Repeats int32 `json:"repeats,omitempty"`
	// MedianBitsPerSecond is the median bandwidth of this run and its repeats.
	// +optional
	MedianBitsPerSecond int64 `json:"medianBitsPerSecond,omitempty"`

	Circumstances `json:",inline"`
}

// Latency describes the operations of one run, in nanoseconds.
type Latency struct {
	// P50 is the median. Stock dapltest and a timed perftest report only a mean, which takes its place.
	// +optional
	P50 int64 `json:"p50,omitempty"`
	// P99 is the 99th percentile.
	// +optional
	P99 int64 `json:"p99,omitempty"`
	// Max is the slowest operation.
	// +optional
	Max int64 `json:"max,omitempty"`
}
