package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Phase is where a DaplTest stands.
// +kubebuilder:validation:Enum=Queued;Running;Passed;Failed;Incomplete
type Phase string

// The phases. The last three are final.
const (
	// PhaseQueued waits for another test of its pool that shares a node.
	PhaseQueued  Phase = "Queued"
	PhaseRunning Phase = "Running"
	// PhasePassed means that every planned run passed, apart from those left out on busy ports.
	PhasePassed Phase = "Passed"
	// PhaseFailed means that a result is Failed or Slow, or that a port is missing.
	PhaseFailed Phase = "Failed"
	// PhaseIncomplete means that nothing failed, but something that should have run did not.
	PhaseIncomplete Phase = "Incomplete"
)

// Finished reports whether the phase is final.
func (p Phase) Finished() bool {
	return p == PhasePassed || p == PhaseFailed || p == PhaseIncomplete
}

// The conditions of a DaplTest. When it ends, Complete and exactly one of the others become true.
const (
	ConditionComplete = "Complete"
	ConditionPassed   = "Passed"
	ConditionFailed   = "Failed"
)

// The conditions that kstatus reads, and with it Flux and Helm. Each is present only while it is true.
const (
	// ConditionReconciling marks a test that is queued or running.
	ConditionReconciling = "Reconciling"
	// ConditionStalled marks a test that has ended without passing.
	ConditionStalled = "Stalled"
)

// DaplTestStatus stays small at any size of cluster. Every result is in the test's DaplTestReports.
type DaplTestStatus struct {
	// Phase is where the test stands.
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// Summary gives the progress or the verdict in one sentence.
	// +optional
	Summary string `json:"summary,omitempty"`
	// Pool is the pool under test.
	// +optional
	Pool string `json:"pool,omitempty"`
	// Planned is the number of results in the plan: one for each pair, direction and test. With a
	// duration it grows as the plan is repeated.
	// +optional
	Planned int32 `json:"planned"`

	Counts `json:",inline"`

	// Retests is the number of results that extra rounds added to locate faults. The other counts leave them out.
	// +optional
	Retests int32 `json:"retests,omitempty"`
	// Findings holds the 20 most severe things that are wrong, once the test has ended. Its reports hold the rest.
	// +optional
	// +listType=atomic
	Findings []Finding `json:"findings,omitempty"`
	// FindingCount counts all findings.
	// +optional
	FindingCount int32 `json:"findingCount,omitempty"`
	// Quarantined holds the first 50 ports that the test has kept from new pods.
	// +optional
	// +listType=atomic
	Quarantined []PortRef `json:"quarantined,omitempty"`
	// Bandwidth is the highest of the tests' median bandwidths, for reading.
	// +optional
	Bandwidth string `json:"bandwidth,omitempty"`
	// Latency is the lowest of the tests' median latencies, for reading.
	// +optional
	Latency string `json:"latency,omitempty"`
	// Tests holds the figures of each test.
	// +optional
	// +listType=atomic
	Tests []TestFigures `json:"tests,omitempty"`
	// Failures holds the first 20 results that are Failed or Slow.
	// +optional
	// +listType=atomic
	Failures []Result `json:"failures,omitempty"`
	// NotTested holds the first 50 chosen nodes that were left out, wholly or in part.
	// +optional
	// +listType=atomic
	NotTested []NotTested `json:"notTested,omitempty"`
	// NotTestedCount counts all such nodes.
	// +optional
	NotTestedCount int32 `json:"notTestedCount,omitempty"`
	// Attempts counts the rounds begun. A round is begun again after a change of operator, or for a runner that was replaced.
	// +optional
	Attempts int32 `json:"attempts,omitempty"`
	// StartTime is when the test left the queue.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// CompletionTime is when the test ended.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
	// ObservedGeneration is the generation that the operator has seen, or -1 before it has seen any.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions are Reconciling until the test ends; then Complete, Passed and Failed, and Stalled unless it passed.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Counts holds the number of results with each outcome.
type Counts struct {
	// Passed counts the runs that succeeded and met their expectations.
	// +optional
	Passed int32 `json:"passed"`
	// Slow counts the runs that succeeded but missed an expectation.
	// +optional
	Slow int32 `json:"slow"`
	// Failed counts the runs that ended in an error.
	// +optional
	Failed int32 `json:"failed"`
	// NotRun counts the runs that were planned but did not take place.
	// +optional
	NotRun int32 `json:"notRun"`
}

// Add counts one more result.
func (c *Counts) Add(outcome Outcome) {
	switch outcome {
	case OutcomePassed:
		c.Passed++
	case OutcomeSlow:
		c.Slow++
	case OutcomeFailed:
		c.Failed++
	case OutcomeNotRun:
		c.NotRun++
	}
}

// Total counts the results of every outcome.
func (c *Counts) Total() int { return int(c.Passed + c.Slow + c.Failed + c.NotRun) }

// TestFigures sums up one test over all pairs.
type TestFigures struct {
	// Name is the test's name.
	Name string `json:"name"`

	Counts `json:",inline"`

	// BitsPerSecond is the spread of the runs' bandwidths.
	// +optional
	BitsPerSecond Spread `json:"bitsPerSecond,omitzero"`
	// LatencyNanoseconds is the spread of the runs' median latencies.
	// +optional
	LatencyNanoseconds Spread `json:"latencyNanoseconds,omitzero"`
}

// Spread describes one figure over many runs.
type Spread struct {
	// Min is the lowest value.
	Min int64 `json:"min"`
	// Median is the middle value, or the lower of the middle two.
	Median int64 `json:"median"`
	// Max is the highest value.
	Max int64 `json:"max"`
}

// NotTested says why a node was left out.
type NotTested struct {
	// Node is the node's name.
	Node string `json:"node"`
	// Reason classifies the obstacle.
	Reason NotTestedReason `json:"reason"`
	// Message gives the details and the remedy.
	Message string `json:"message"`
}

// NotTestedReason is why a node was left out.
type NotTestedReason string

// The reasons for leaving a node out of the plan.
const (
	NotTestedNoPorts      NotTestedReason = "NoPorts"
	NotTestedCordoned     NotTestedReason = "Cordoned"
	NotTestedTainted      NotTestedReason = "Tainted"
	NotTestedNodeNotReady NotTestedReason = "NodeNotReady"
	NotTestedBusy         NotTestedReason = "Busy"
	// NotTestedControlPlane is a control-plane node in a test of pool soft.
	NotTestedControlPlane NotTestedReason = "ControlPlane"
	// NotTestedBeingRemoved is a node that is being deleted, or that an autoscaler is about to delete.
	NotTestedBeingRemoved NotTestedReason = "BeingRemoved"
	// NotTestedStale is a node whose device plugin has stopped sending its heartbeat.
	NotTestedStale NotTestedReason = "Stale"
	// NotTestedMissingRail is a node that has lost an adapter, or lacks a rail which most of its possible partners have.
	NotTestedMissingRail NotTestedReason = "MissingRail"
	// NotTestedNotFound is a node or port in spec.nodeNames or spec.pairs that does not exist.
	NotTestedNotFound NotTestedReason = "NotFound"
	// NotTestedNoPartner is a node with a port that peerSelector or rails leaves without a partner.
	NotTestedNoPartner NotTestedReason = "NoPartner"
)

// The reasons why a planned node has no runner.
const (
	NotTestedRunnerRefused     NotTestedReason = "RunnerRefused"
	NotTestedUnschedulable     NotTestedReason = "Unschedulable"
	NotTestedImagePull         NotTestedReason = "ImagePull"
	NotTestedRunnerUnavailable NotTestedReason = "RunnerUnavailable"
)
