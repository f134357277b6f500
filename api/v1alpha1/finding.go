package v1alpha1

import "github.com/kubedapl/kubedapl/internal/cause"

// FindingKind is what a finding blames.
// +kubebuilder:validation:Enum=PortFault;PortSlow;PortMissing;NodeFault;RailFault;FabricFault;Partition;PathFault;GPUPath;Inconclusive;Setup
type FindingKind string

// The kinds of finding.
const (
	// FindingPortFault is a port that fails, always or at times, with partners that work.
	FindingPortFault FindingKind = "PortFault"
	// FindingPortSlow is a port that is slow with partners that are not.
	FindingPortSlow FindingKind = "PortSlow"
	// FindingPortMissing is a node that lacks a rail which most others have.
	FindingPortMissing FindingKind = "PortMissing"
	// FindingNodeFault is a node with several ports, all or nearly all of which fail or are slow.
	FindingNodeFault FindingKind = "NodeFault"
	// FindingRailFault is one rail that fails or is slow on most nodes.
	FindingRailFault FindingKind = "RailFault"
	// FindingFabricFault is trouble throughout the pool, in which no one part stands out.
	FindingFabricFault FindingKind = "FabricFault"
	// FindingPartition is a group of nodes that reaches the rest slowly or not at all.
	FindingPartition FindingKind = "Partition"
	// FindingPathFault is two ports that work with others, but not with each other.
	FindingPathFault FindingKind = "PathFault"
	// FindingGPUPath is ports that do well from host memory, and are slow or fail from GPU memory.
	FindingGPUPath FindingKind = "GPUPath"
	// FindingInconclusive is trouble that the results cannot pin on any one part.
	FindingInconclusive FindingKind = "Inconclusive"
	// FindingSetup is trouble with software or configuration. It says nothing about hardware.
	FindingSetup FindingKind = "Setup"
)

// Finding names one thing that is wrong, and what to do about it.
type Finding struct {
	// Kind is what the finding blames.
	Kind FindingKind `json:"kind"`
	// Node is the node at fault, if there is just one. For a PathFault it is one end.
	// +optional
	Node string `json:"node,omitempty"`
	// Device is the device at fault, if there is just one.
	// +optional
	Device string `json:"device,omitempty"`
	// Port is the port's number on that device.
	// +optional
	Port int32 `json:"port,omitempty"`
	// Slot identifies that port in its node, whatever its device is called later.
	// +optional
	Slot string `json:"slot,omitempty"`
	// Peer is the other end of a PathFault.
	// +optional
	Peer PortRef `json:"peer,omitzero"`
	// Group is the topology value of the nodes that a Partition cuts off.
	// +optional
	Group string `json:"group,omitempty"`
	// Rail is the rail of a RailFault.
	// +optional
	Rail *int32 `json:"rail,omitempty"`
	// Nodes holds the first 20 nodes of a finding about several.
	// +optional
	// +listType=atomic
	Nodes []string `json:"nodes,omitempty"`
	// Cause says in one word what lies behind the finding, as in PacketLoss or Memlock, if the evidence shows it.
	// +optional
	Cause cause.Cause `json:"cause,omitempty"`
	// Confirmed is set once retests, or the port's own link state, have borne the finding out.
	// +optional
	Confirmed bool `json:"confirmed,omitempty"`
	// Summary says what is wrong.
	// +optional
	Summary string `json:"summary,omitempty"`
	// Evidence says how that is known.
	// +optional
	Evidence string `json:"evidence,omitempty"`
	// Advice is the next step.
	// +optional
	Advice string `json:"advice,omitempty"`
}

// Ref returns the place that f names. Its device is empty unless f is about one port.
func (f Finding) Ref() PortRef {
	return PortRef{Node: f.Node, Device: f.Device, Port: f.Port, Slot: f.Slot}
}
