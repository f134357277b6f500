package v1alpha1

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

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

// The states of a port that callers tell apart.
const (
	// PortStateActive is that of a port whose link carries traffic.
	PortStateActive = "ACTIVE"
	// PortStateUnknown is that of a port whose adapter does not answer.
	PortStateUnknown = "UNKNOWN"
	// PortStateMissing is that of a port whose adapter has left the node. It keeps its rail until it is forgotten.
	PortStateMissing = "MISSING"
)

// Port is one port of one RDMA device.
type Port struct {
	// Device is the RDMA device's name on its node, such as mlx5_0. It may change at any reboot.
	// A missing port has its last name, with a suffix if another device has taken that.
	Device string `json:"device"`
	// Port is the port's number on the device, from 1.
	Port int32 `json:"port"`
	// Transport is the protocol that the port speaks.
	Transport Transport `json:"transport"`
	// State is the kernel's link state (DOWN, INIT, ARMED, ACTIVE or ACTIVE_DEFER), UNKNOWN or MISSING.
	State string `json:"state"`
	// BitsPerSecond is the link's rate. It is absent when the link is down or does not report one.
	// +optional
	BitsPerSecond int64 `json:"bitsPerSecond,omitempty"`
	// Netdev is the port's network interface in the host's namespace.
	// +optional
	Netdev string `json:"netdev,omitempty"`
	// Addresses are the first IP addresses of that interface and of those on top of it, without link-local ones.
	// +optional
	// +listType=atomic
	Addresses []string `json:"addresses,omitempty"`
	// MTU is that interface's, in bytes.
	// +optional
	MTU int32 `json:"mtu,omitempty"`
	// NUMANode is the NUMA node nearest to the adapter, if the kernel knows it.
	// +optional
	NUMANode *int32 `json:"numaNode,omitempty"`
	// Slot identifies the port in its node: the adapter's PCI address or, if it has none, its transport and GUID, and the port's number.
	// +optional
	Slot string `json:"slot,omitempty"`
	// FormerSlot is where the same adapter was before its PCI address changed, while no other port is there.
	// +optional
	FormerSlot string `json:"formerSlot,omitempty"`
	// Model identifies the kind of adapter by its board ID, or else by its PCI IDs.
	// +optional
	Model string `json:"model,omitempty"`
	// Firmware is the adapter's firmware version.
	// +optional
	Firmware string `json:"firmware,omitempty"`
	// PCIe is the slowest link between the adapter and the processor, if the kernel shows it.
	// +optional
	PCIe PCIeLink `json:"pcie,omitzero"`
	// Uplink is the PCI address of the adapter or PCIe switch that hangs on the root port. Ports with the same one share bandwidth.
	// +optional
	Uplink string `json:"uplink,omitempty"`
	// Software says that no adapter is behind the device, as with rxe and siw.
	// +optional
	Software bool `json:"software,omitempty"`
	// NeverUp says that the link is down, and that the node has no record of its ever being up.
	// +optional
	NeverUp bool `json:"neverUp,omitempty"`
	// Unused says that the same holds on every similar node, so that the port has no cable on purpose.
	// +optional
	Unused bool `json:"unused,omitempty"`
	// Drops are the last times, up to 12, at which the link went down. The next one removes those over a day old.
	// +optional
	// +listType=atomic
	Drops []metav1.Time `json:"drops,omitempty"`
	// Pool is the pool that the port belongs to.
	Pool string `json:"pool"`
	// Rail is the port's index in its pool, in PCI order, counting dead and missing ports.
	Rail int32 `json:"rail"`
	// Exclusive says that the pool gives the port to one container at a time.
	// +optional
	Exclusive bool `json:"exclusive,omitempty"`
	// ClaimsOnly says that the pool is exclusive and given to DRA, so that no annotated pod gets the port.
	// +optional
	ClaimsOnly bool `json:"claimsOnly,omitempty"`
	// MinPorts is how many healthy ports the node needs in order to grant the whole pool. If absent, it needs all.
	// +optional
	MinPorts int32 `json:"minPorts,omitempty"`
	// Params are the pool's additions to the port's dat.conf entries, as in "tos=106".
	// +optional
	Params string `json:"params,omitempty"`
	// Healthy says whether new pods may be given the port.
	Healthy bool `json:"healthy"`
	// Reason says why the port is not healthy, and what to do.
	// +optional
	Reason string `json:"reason,omitempty"`
	// Warnings name what will hold the port back. They do not keep it from pods.
	// +optional
	// +listType=atomic
	Warnings []PortWarning `json:"warnings,omitempty"`
}

// Ref names p as a port of node.
func (p Port) Ref(node string) PortRef {
	return PortRef{Node: node, Device: p.Device, Port: p.Port, Slot: p.Slot}
}

// Is reports whether ref, which is about p's node, names p. The slot decides if both have one.
func (p Port) Is(ref PortRef) bool {
	if p.Slot != "" && ref.Slot != "" {
		return p.Slot == ref.Slot
	}
	return p.Device == ref.Device && p.Port == ref.Port
}

// InSlot reports whether p is in slot, or was before its adapter moved.
func (p Port) InSlot(slot string) bool { return slot != "" && (slot == p.Slot || slot == p.FormerSlot) }

// OnFabric reports whether p is meant to reach the similar ports of other nodes.
func (p Port) OnFabric() bool {
	return p.Transport != TransportSoft && p.Pool != AuxPool(p.Transport) && !p.Unused
}

// Name gives p as in "mlx5_0:1".
func (p Port) Name() string { return p.Ref("").Name() }

// PCIeLink is the speed and width at which a PCIe link came up.
type PCIeLink struct {
	// Generation gives the speed: 3 for 8 GT/s, 4 for 16 GT/s, 5 for 32 GT/s.
	Generation int32 `json:"generation"`
	// Width is the number of lanes.
	Width int32 `json:"width"`
}

// String gives the link as in "Gen5 x16". It is empty for the zero value.
func (l PCIeLink) String() string {
	if l == (PCIeLink{}) {
		return ""
	}
	return fmt.Sprintf("Gen%d x%d", l.Generation, l.Width)
}

// WarningReason is the kind of a PortWarning.
type WarningReason string

// The kinds of warning.
const (
	// WarningPCIeDowngraded is a PCIe link on the adapter's path that is below the best that both of its ends have.
	WarningPCIeDowngraded WarningReason = "PCIeDowngraded"
	// WarningPCIeTooSlow is a PCIe path that at its best carries less than the port's link.
	WarningPCIeTooSlow WarningReason = "PCIeTooSlow"
	// WarningLowLinkRate is a link that is slower than those of similar ports.
	WarningLowLinkRate WarningReason = "LowLinkRate"
	// WarningNoAddress is a RoCE or iWARP port with no IP address to connect to.
	WarningNoAddress WarningReason = "NoAddress"
	// WarningZeroGUID is an adapter whose node GUID is not set.
	WarningZeroGUID WarningReason = "ZeroGUID"
	// WarningNoGPUDirect is a port that cannot move data straight to and from the node's GPUs.
	WarningNoGPUDirect WarningReason = "NoGPUDirect"
	// WarningOddMTU is an MTU unlike that of most similar ports in the cluster. No one node can report it.
	WarningOddMTU WarningReason = "OddMTU"
	// WarningOddFirmware is the same for the firmware version.
	WarningOddFirmware WarningReason = "OddFirmware"
)

// PortWarning is something that will hold back a port that works.
type PortWarning struct {
	// Reason is PCIeDowngraded, PCIeTooSlow, LowLinkRate, NoAddress, ZeroGUID or NoGPUDirect. A test's results can also have
	// OddMTU and OddFirmware.
	Reason WarningReason `json:"reason"`
	// Message gives the figures, and says what to do.
	Message string `json:"message"`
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
	// Slot identifies the port in its node, whatever its device is called later.
	// +optional
	Slot string `json:"slot,omitempty"`
}

// Name gives the port without its node, as in "mlx5_0:1".
func (p PortRef) Name() string { return fmt.Sprintf("%s:%d", p.Device, p.Port) }

// SkippedDevice is an RDMA device, or some of its ports, that is in no pool.
type SkippedDevice struct {
	// Device is the RDMA device's name.
	Device string `json:"device"`
	// Reason says why it is not offered to pods.
	Reason string `json:"reason"`
}
