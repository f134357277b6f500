package v1alpha1

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
)

func init() { register(&RDMANode{}, &RDMANodeList{}) }

// RDMANode shows one node's RDMA ports and the containers that hold them.
// It is named as its Node, and is deleted with it unless a person or a test has put a port in quarantine.
// That node's device plugin creates it and writes its status.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=kubedapl
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Healthy",type=string,JSONPath=`.status.summary`
// +kubebuilder:printcolumn:name="Heartbeat",type=date,JSONPath=`.status.heartbeatTime`
// +kubebuilder:printcolumn:name="Last test",type=string,JSONPath=`.status.lastTest.phase`
// +kubebuilder:printcolumn:name="Tested",type=date,JSONPath=`.status.lastTest.time`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RDMANode struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what administrators and the operator have decided about the node.
	// +optional
	Spec RDMANodeSpec `json:"spec,omitzero"`
	// Status is what the device plugin last saw, and what tests and the monitor have found.
	// +optional
	Status RDMANodeStatus `json:"status,omitzero"`
}

// RDMANodeSpec is never written by a device plugin.
type RDMANodeSpec struct {
	// Quarantine lists the ports that are kept from new pods. Pods that hold one keep it, and tests still use it.
	// +optional
	// +listType=map
	// +listMapKey=device
	// +listMapKey=port
	// +listMapKey=slot
	// +kubebuilder:validation:MaxItems=256
	Quarantine []QuarantinedPort `json:"quarantine,omitempty"`
	// Tainted has the operator keep the taint kubedapl.io/unhealthy on the Node. Only the operator writes it.
	// +optional
	Tainted bool `json:"tainted,omitempty"`
	// Forget asks the node to erase its record of some ports: a missing one gives up its rail, and one that flapped starts afresh.
	// +optional
	// +listType=map
	// +listMapKey=slot
	// +kubebuilder:validation:MaxItems=256
	Forget []ForgetRequest `json:"forget,omitempty"`
	// UnusedSlots are those that have never been up on any similar node. The operator keeps the list current.
	// +optional
	// +listType=atomic
	UnusedSlots []string `json:"unusedSlots,omitempty"`
	// ExpectedPorts are those that most similar nodes have and this one does not show. The operator keeps the list
	// current, and the node gives each a missing rail unless it has been asked to forget it.
	// +optional
	// +listType=atomic
	ExpectedPorts []ExpectedPort `json:"expectedPorts,omitempty"`
}

// ExpectedPort describes a port as similar nodes have it.
type ExpectedPort struct {
	// Slot is as in status.ports.
	Slot string `json:"slot"`
	// Device is the RDMA device's name on one of those nodes.
	Device string `json:"device"`
	// Port is the port's number on the device.
	Port int32 `json:"port"`
	// Transport is the protocol that the port speaks.
	Transport Transport `json:"transport"`
	// Pool is where its rail is.
	Pool string `json:"pool"`
	// Model identifies the kind of adapter.
	Model string `json:"model"`
}

// QuarantineOf returns the entry that keeps port from new pods, if there is one.
func (s *RDMANodeSpec) QuarantineOf(port Port) (QuarantinedPort, bool) {
	i := slices.IndexFunc(s.Quarantine, func(entry QuarantinedPort) bool { return entry.Names(port) })
	if i < 0 {
		return QuarantinedPort{}, false
	}
	return s.Quarantine[i], true
}

// ForgetRequest asks a node to erase its record of one port.
type ForgetRequest struct {
	// Slot is the port's, as in status.ports.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Slot string `json:"slot"`
	// Time tells this request from earlier ones. The node carries out each once.
	Time metav1.Time `json:"time"`
}

// QuarantinedPort is a port that is kept from new pods.
type QuarantinedPort struct {
	// Device is the RDMA device's name when the entry was made, as in status.ports.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Device string `json:"device"`
	// Port is the port's number on the device.
	// +kubebuilder:validation:Minimum=1
	Port int32 `json:"port"`
	// Slot decides which port is meant, whatever its device is called later. If it is empty, the operator fills it in.
	// +optional
	// +kubebuilder:default=""
	// +kubebuilder:validation:MaxLength=128
	Slot string `json:"slot,omitempty"`
	// Reason says what is wrong with the port.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Reason string `json:"reason"`
	// Test is the DaplTest that made this entry, as NAMESPACE/NAME. A person leaves it out, and then no test removes the entry.
	// +optional
	// +kubebuilder:validation:MaxLength=317
	Test string `json:"test,omitempty"`
	// Monitor says that the entry is for a fault that the monitor has confirmed, and lasts as long as that does.
	// +optional
	Monitor bool `json:"monitor,omitempty"`
}

// Ref names the entry's port as one of node, by the name that it had when the entry was made.
func (q QuarantinedPort) Ref(node string) PortRef {
	return PortRef{Node: node, Device: q.Device, Port: q.Port, Slot: q.Slot}
}

// Names reports whether the entry is about port.
func (q QuarantinedPort) Names(port Port) bool {
	return port.Is(q.Ref("")) || port.InSlot(q.Slot)
}

// The conditions of an RDMANode. Each is true when all is well, and otherwise its message says what to do.
const (
	// ConditionSharedNamespaces is false in the kernel's exclusive RDMA namespace mode, where only pods on the host's network can open its ports.
	ConditionSharedNamespaces = "SharedNamespaces"
	// ConditionMemlockLifted is false when containers keep the runtime's limit on locked memory.
	ConditionMemlockLifted = "MemlockLifted"
	// ConditionSelectorsMatch is false when a configured selector or a quarantine entry matches no port of the node.
	ConditionSelectorsMatch = "SelectorsMatch"
)

// RDMANodeStatus is what a device plugin sees on its node.
type RDMANodeStatus struct {
	// HeartbeatTime is when the device plugin last confirmed the ports, which it does every minute.
	// After five minutes they are stale: nothing is known of their health.
	// +optional
	HeartbeatTime *metav1.Time `json:"heartbeatTime,omitempty"`
	// Summary counts the healthy ports and all but the unused ones of each pool, as in "ib 7/8, soft 1/1".
	// +optional
	Summary string `json:"summary,omitempty"`
	// Ports lists every port that is in a pool, healthy or not. The last is the port of pool soft.
	// +optional
	// +listType=atomic
	Ports []Port `json:"ports,omitempty"`
	// Skipped lists the devices that are in no pool.
	// +optional
	// +listType=atomic
	Skipped []SkippedDevice `json:"skipped,omitempty"`
	// GrantsTime is when the kubelet last confirmed the grants, as of the latest heartbeat.
	// +optional
	GrantsTime *metav1.Time `json:"grantsTime,omitempty"`
	// Grants lists the containers that hold ports. With more than eight, it may be up to a minute behind.
	// +optional
	// +listType=atomic
	Grants []Grant `json:"grants,omitempty"`
	// Conditions are SharedNamespaces, MemlockLifted and SelectorsMatch.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Pools holds the node's latest verdict in each pool. Only the operator writes it. A Failed verdict
	// stays until a test passes all of the node's ports in that pool, at line rate if they are hardware.
	// +optional
	// +listType=atomic
	Pools []LastTest `json:"pools,omitempty"`
	// LastTest is the worst verdict in pools, and of equal ones the latest. Only the operator writes it.
	// +optional
	LastTest *LastTest `json:"lastTest,omitempty"`
	// Monitor holds what the monitor has found of each port. Only the operator writes it, and only when that changes.
	// +optional
	// +listType=atomic
	Monitor []MonitoredPort `json:"monitor,omitempty"`
	// History holds each port's latest faults, and its bandwidth over time. Only the operator writes it.
	// +optional
	// +listType=atomic
	History []PortHistory `json:"history,omitempty"`
}

const (
	// HeartbeatInterval is how often a device plugin renews its HeartbeatTime.
	HeartbeatInterval = time.Minute
	// StaleAfter leaves room for a plugin's restart, and for clocks that differ.
	StaleAfter = 5 * time.Minute
)

// Stale reports whether the device plugin has sent no heartbeat of late, so that nothing is known of the ports' health.
func (s *RDMANodeStatus) Stale(now time.Time) bool {
	if s.HeartbeatTime == nil {
		return len(s.Ports) > 0
	}
	return now.Sub(s.HeartbeatTime.Time) > StaleAfter
}

// WhyStale explains, as a clause about the node, a status that is stale.
func (s *RDMANodeStatus) WhyStale(now time.Time) string {
	if s.HeartbeatTime == nil {
		return "its device plugin has sent no heartbeat since the upgrade"
	}
	return "its device plugin has sent no heartbeat for " + duration.HumanDuration(now.Sub(s.HeartbeatTime.Time))
}

// Verdicts returns the node's latest verdict in each pool. Release 0.1.0 stored only LastTest.
func (s *RDMANodeStatus) Verdicts() []LastTest {
	if len(s.Pools) == 0 && s.LastTest != nil && s.LastTest.Pool != "" {
		return []LastTest{*s.LastTest}
	}
	return s.Pools
}

// Verdict returns the node's latest verdict in pool, if it has one.
func (s *RDMANodeStatus) Verdict(pool string) (LastTest, bool) {
	for _, verdict := range s.Verdicts() {
		if verdict.Pool == pool {
			return verdict, true
		}
	}
	return LastTest{}, false
}

// LastTest is how one node fared in a DaplTest.
type LastTest struct {
	// Namespace is the test's namespace.
	Namespace string `json:"namespace"`
	// Name is the test's name.
	Name string `json:"name"`
	// Pool is the pool that was tested.
	// +optional
	Pool string `json:"pool,omitempty"`
	// Phase is the verdict on this node: Passed, Failed or Incomplete.
	Phase Phase `json:"phase"`
	// Summary gives the verdict in one sentence.
	// +optional
	Summary string `json:"summary,omitempty"`
	// Partial marks a pass that left out some of the node's ports, or their line rate.
	// +optional
	Partial bool `json:"partial,omitempty"`
	// FollowsFullPass marks a partial pass that has only other passes between it and a full one, which therefore still holds.
	// +optional
	FollowsFullPass bool `json:"followsFullPass,omitempty"`
	// Slots are those of the ports that failed. A failure may name none, as when the node lacks a port.
	// +optional
	// +listType=atomic
	Slots []string `json:"slots,omitempty"`
	// Confirmed is set if the finding behind a failure is confirmed.
	// +optional
	Confirmed bool `json:"confirmed,omitempty"`
	// Time is when the test ended.
	Time metav1.Time `json:"time"`
}

// PassedInFull reports whether the verdict is a pass of all the node's ports, at line rate if they are hardware.
func (l LastTest) PassedInFull() bool { return l.Phase == PhasePassed && !l.Partial }

// Blames reports whether the verdict is a failure of port, which is one of its pool.
func (l LastTest) Blames(port Port) bool {
	return l.Phase == PhaseFailed && slices.ContainsFunc(l.Slots, port.InSlot)
}

// Grant records the ports that the kubelet gave one container through one resource or claim.
type Grant struct {
	// Namespace is the pod's namespace.
	Namespace string `json:"namespace"`
	// Pod is the pod's name.
	Pod string `json:"pod"`
	// PodUID tells the pod from an earlier or later one of the same name. It is absent if the kubelet does not reveal it.
	// +optional
	PodUID types.UID `json:"podUID,omitempty"`
	// Container is the container's name.
	Container string `json:"container"`
	// Resource is the extended resource that the container asked for or, with a claim, the driver's name.
	Resource corev1.ResourceName `json:"resource"`
	// Claim is the name of the ResourceClaim through which the container holds the ports.
	// +optional
	Claim string `json:"claim,omitempty"`
	// Ports are the granted ports, healthy or not, in the order of their rails.
	// +optional
	// +listType=atomic
	Ports []PortRef `json:"ports,omitempty"`
}

// GrantKey tells a grant from every other of its node.
// +kubebuilder:object:generate=false
type GrantKey struct {
	Pod       types.NamespacedName
	PodUID    types.UID
	Container string
	Resource  corev1.ResourceName
	Claim     string
}

// Key returns all of the grant but its ports.
func (g Grant) Key() GrantKey {
	return GrantKey{types.NamespacedName{Namespace: g.Namespace, Name: g.Pod}, g.PodUID, g.Container, g.Resource, g.Claim}
}

// Has reports whether port, one of the same node, is among those granted.
func (g Grant) Has(port Port) bool { return slices.ContainsFunc(g.Ports, port.Is) }

// WorkloadHolds reports whether the grant has port, and is not a runner's or the monitor's.
func (g Grant) WorkloadHolds(port Port) bool { return g.Resource != ResourceProbe && g.Has(port) }

// RDMANodeList is a list of RDMANodes.
//
// +kubebuilder:object:root=true
type RDMANodeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RDMANode `json:"items"`
}
