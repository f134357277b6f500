package v1alpha1

// Role is one end of a run.
// +kubebuilder:validation:Enum=Client;Server
type Role string

// The roles.
const (
	RoleClient Role = "Client"
	RoleServer Role = "Server"
)

// Circumstances is what a result may add to sharpen fault location.
type Circumstances struct {
	// Retest numbers the extra round that the run belongs to, from 1. Planned runs have none.
	// +optional
	Retest int32 `json:"retest,omitempty"`
	// RaisedBy is the end that reported the failure itself, or that had no runner.
	// +optional
	RaisedBy Role `json:"raisedBy,omitempty"`
	// ClientPort describes the client's port during the run.
	// +optional
	ClientPort PortFacts `json:"clientPort,omitzero"`
	// ServerPort describes the server's port during the run.
	// +optional
	ServerPort PortFacts `json:"serverPort,omitzero"`
}

// PortFacts describes a port during one run.
type PortFacts struct {
	// Rail is the port's rail. It is given only if the test covers all of the node's rails.
	// +optional
	Rail *int32 `json:"rail,omitempty"`
	// Group is the node's value of the test's topology key.
	// +optional
	Group string `json:"group,omitempty"`
	// Partner is set if the port's node is not under test, and took part only as a partner.
	// +optional
	Partner bool `json:"partner,omitempty"`
	// Software is set for a port with no adapter behind it, such as rxe or siw. Its link rate limits nothing.
	// +optional
	Software bool `json:"software,omitempty"`
	// Model identifies the kind of adapter, as by its board ID.
	// +optional
	Model string `json:"model,omitempty"`
	// Busy is set if the port was carrying other traffic, so that the run's speed says nothing about it.
	// +optional
	Busy bool `json:"busy,omitempty"`
	// Throttled is set if the runner was kept from the processor for much of the run.
	// +optional
	Throttled bool `json:"throttled,omitempty"`
	// State is the link's state. It may be left out when that is ACTIVE.
	// +optional
	State string `json:"state,omitempty"`
	// LinkBitsPerSecond is the link's nominal rate.
	// +optional
	LinkBitsPerSecond int64 `json:"linkBitsPerSecond,omitempty"`
	// PCIe is what the path from the adapter to the processor can carry, if the kernel shows it.
	// +optional
	PCIe PCIeFacts `json:"pcie,omitzero"`
	// Errors gives the increase of each error counter that rose during the run.
	// +optional
	Errors map[string]int64 `json:"errors,omitempty"`
	// Warnings are the first three that the port had when the test began. They are given once for each of
	// its pairs, in the first result in which it is the client.
	// +optional
	// +listType=atomic
	Warnings []PortWarning `json:"warnings,omitempty"`
}

// PCIeFacts gives the payload that the PCIe links between an adapter and the processor carry in one direction.
type PCIeFacts struct {
	// BitsPerSecond is that of the slowest link, at the speed and width at which it came up.
	// +optional
	BitsPerSecond int64 `json:"bitsPerSecond,omitempty"`
	// MaxBitsPerSecond is the same with each link at the best speed and width that both of its ends have.
	// +optional
	MaxBitsPerSecond int64 `json:"maxBitsPerSecond,omitempty"`
	// SharedBitsPerSecond is this port's part while the node's other ports under test use the same links.
	// It is absent if they take nothing from it.
	// +optional
	SharedBitsPerSecond int64 `json:"sharedBitsPerSecond,omitempty"`
}
