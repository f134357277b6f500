package v1alpha1

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func init() { register(&RDMAPool{}, &RDMAPoolList{}) }

// MonitorState is what the monitor has found of a port.
// +kubebuilder:validation:Enum=Healthy;Faulty;Affected;Unknown
type MonitorState string

// The states.
const (
	// MonitorHealthy is a port that sends and receives full-size packets.
	MonitorHealthy MonitorState = "Healthy"
	// MonitorFaulty is a port with a confirmed fault of its own.
	MonitorFaulty MonitorState = "Faulty"
	// MonitorAffected is a port within a wider fault, which its RDMAPool lists.
	MonitorAffected MonitorState = "Affected"
	// MonitorUnknown is a port of which there has been no evidence for two minutes.
	MonitorUnknown MonitorState = "Unknown"
)

// MonitoredPort is the monitor's view of one port.
type MonitoredPort struct {
	// Slot is as in status.ports.
	Slot string `json:"slot"`
	// State is Healthy, Faulty, Affected by a wider fault, or Unknown.
	State MonitorState `json:"state"`
	// Message explains the states Affected and Unknown.
	// +optional
	Message string `json:"message,omitempty"`
	// Fault is that of a Faulty port.
	// +optional
	Fault *Fault `json:"fault,omitempty"`
}

// Monitored returns the monitor's view of port. Its state is empty if there is none.
func (s *RDMANodeStatus) Monitored(port Port) MonitoredPort {
	if i := slices.IndexFunc(s.Monitor, func(entry MonitoredPort) bool { return entry.Slot == port.Slot }); i >= 0 {
		return s.Monitor[i]
	}
	return MonitoredPort{}
}

// Fault is a finding of the monitor's that is still open. Its figures are those that opened it.
type Fault struct {
	Finding `json:",inline"`

	// Since is when it was opened.
	Since metav1.Time `json:"since"`
}

// RDMAPool shows what the monitor sees of one pool as a whole. It is named as the pool, and the operator
// keeps it while the monitor is on. The faults of single ports are in their RDMANodes.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=kubedapl
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ports",type=integer,JSONPath=`.status.ports`
// +kubebuilder:printcolumn:name="Probed",type=integer,JSONPath=`.status.probedPorts`
// +kubebuilder:printcolumn:name="Probes",type=integer,JSONPath=`.status.probes`
// +kubebuilder:printcolumn:name="Lost",type=integer,JSONPath=`.status.lost`
// +kubebuilder:printcolumn:name="Heartbeat",type=date,JSONPath=`.status.heartbeatTime`
// +kubebuilder:printcolumn:name="Fault",type=string,JSONPath=`.status.faults[0].summary`
type RDMAPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Status is as of its heartbeat.
	// +optional
	Status RDMAPoolStatus `json:"status,omitzero"`
}

// RDMAPoolStatus sums up the last 105 seconds of a pool's probes.
type RDMAPoolStatus struct {
	// HeartbeatTime is renewed every minute. After three minutes, nothing that the monitor has written is current.
	// +optional
	HeartbeatTime metav1.Time `json:"heartbeatTime,omitzero"`
	// Ports counts the pool's ports.
	// +optional
	Ports int32 `json:"ports"`
	// ProbedPorts counts those that have had probes.
	// +optional
	ProbedPorts int32 `json:"probedPorts"`
	// Probes counts the probes between ports that have no fault of their own.
	// +optional
	Probes int64 `json:"probes"`
	// Lost counts those of them that were not answered in time.
	// +optional
	Lost int64 `json:"lost"`
	// RoundTripNanoseconds is that of the median port.
	// +optional
	RoundTripNanoseconds int64 `json:"roundTripNanoseconds,omitempty"`
	// Faults are the open ones, up to 20, that are not one port's. No action is taken on them.
	// +optional
	// +listType=atomic
	Faults []Fault `json:"faults,omitempty"`
}

// monitorStaleAfter leaves room for a change of leader.
const monitorStaleAfter = 3 * time.Minute

// Stale reports whether the monitor has stopped.
func (s *RDMAPoolStatus) Stale(now time.Time) bool {
	return now.Sub(s.HeartbeatTime.Time) > monitorStaleAfter
}

// RDMAPoolList is a list of RDMAPools.
//
// +kubebuilder:object:root=true
type RDMAPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RDMAPool `json:"items"`
}
