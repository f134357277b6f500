package v1alpha1

// Transport is the protocol that carries a port's RDMA traffic.
// +kubebuilder:validation:Enum=ib;roce;iwarp;soft
type Transport string

// The transports. Each is also the name of its ports' default pool.
const (
	TransportIB    Transport = "ib"
	TransportRoCE  Transport = "roce"
	TransportIWARP Transport = "iwarp"
	// TransportSoft is iWARP in user space over TCP. It needs no adapter.
	TransportSoft Transport = "soft"
)

// SoftDevice is the device name of the one port that every node has in pool soft.
const SoftDevice = "soft"

// PortStateActive is the state of a port whose link carries traffic.
const PortStateActive = "ACTIVE"

// Port is one port of one RDMA device.
type Port struct {
	// Device is the RDMA device's name on its node, such as mlx5_0.
	Device string `json:"device"`
	// Port is the port's number on the device, from 1.
	Port int32 `json:"port"`
	// Transport is the protocol that the port speaks.
	Transport Transport `json:"transport"`
	// State is the kernel's link state (DOWN, INIT, ARMED, ACTIVE or ACTIVE_DEFER), or UNKNOWN.
	State string `json:"state"`
	// BitsPerSecond is the link's rate. It is absent when the link is down or does not report one.
	// +optional
	BitsPerSecond int64 `json:"bitsPerSecond,omitempty"`
	// Netdev is the port's network interface in the host's namespace.
	// +optional
	Netdev string `json:"netdev,omitempty"`
	// NUMANode is the NUMA node nearest to the adapter, if the kernel knows it.
	// +optional
	NUMANode *int32 `json:"numaNode,omitempty"`
	// Slot is the port's place in its node: the adapter's PCI address or, if it has none, its GUID, and the port's number.
	// +optional
	Slot string `json:"slot,omitempty"`
	// Model identifies the kind of adapter by its board ID, or else by its PCI IDs.
	// +optional
	Model string `json:"model,omitempty"`
	// Software says that no adapter is behind the device, as with rxe and siw.
	// +optional
	Software bool `json:"software,omitempty"`
	// NeverUp says that the link is down, and that the node has no record of its ever being up.
	// +optional
	NeverUp bool `json:"neverUp,omitempty"`
	// Pool is the pool that the port belongs to.
	Pool string `json:"pool"`
	// Rail is the port's index in its pool, in PCI order, counting dead ports.
	Rail int32 `json:"rail"`
	// Exclusive says that the pool gives the port to one container at a time.
	// +optional
	Exclusive bool `json:"exclusive,omitempty"`
	// Params are the pool's additions to the port's dat.conf entries, as in "tos=106".
	// +optional
	Params string `json:"params,omitempty"`
	// Healthy says whether new pods may be given the port.
	Healthy bool `json:"healthy"`
	// Reason says why the port is not healthy, and what to do.
	// +optional
	Reason string `json:"reason,omitempty"`
}

// Ref names p as a port of node.
func (p Port) Ref(node string) PortRef {
	return PortRef{Node: node, Device: p.Device, Port: p.Port}
}

// PortRef names a port anywhere in the cluster.
type PortRef struct {
	// Node is the name of the port's node.
	Node string `json:"node"`
	// Device is the RDMA device's name on that node.
	// +optional
	Device string `json:"device,omitempty"`
	// Port is the port's number on the device, from 1.
	// +optional
	Port int32 `json:"port,omitempty"`
}

// SkippedDevice is an RDMA device, or some of its ports, that is in no pool.
type SkippedDevice struct {
	// Device is the RDMA device's name.
	Device string `json:"device"`
	// Reason says why it is not offered to pods.
	Reason string `json:"reason"`
}
