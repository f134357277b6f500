package runnerapi

// PortReport describes a port since a job began. What the kernel does not show is left out.
type PortReport struct {
	// State is the link's state, unless that is ACTIVE.
	State             string `json:"state,omitempty"`
	LinkBitsPerSecond int64  `json:"linkBitsPerSecond,omitempty"`
	// Software says that no adapter is behind the port.
	Software bool   `json:"software,omitempty"`
	Model    string `json:"model,omitempty"`
	PCIe     PCIe   `json:"pcie,omitzero"`
	// Errors holds the increase of each error counter that rose.
	Errors map[string]int64 `json:"errors,omitempty"`
	// Busy says that the port carried other traffic, as far as this end alone can tell.
	Busy bool `json:"busy,omitempty"`
	// CountedBytes is what the port carried in its busier direction, beyond what an idle port may. It is given only
	// if retransmissions would show in Errors, and no other job's bytes can be among these.
	CountedBytes int64 `json:"countedBytes,omitempty"`
	// Throttled says that the runner was kept from the processor.
	Throttled bool `json:"throttled,omitempty"`
}

// PCIe is the payload that an adapter's PCIe links carry. The fields are those of a stored result.
type PCIe struct {
	BitsPerSecond       int64 `json:"bitsPerSecond,omitempty"`
	MaxBitsPerSecond    int64 `json:"maxBitsPerSecond,omitempty"`
	SharedBitsPerSecond int64 `json:"sharedBitsPerSecond,omitempty"`
}
