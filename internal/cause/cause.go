// Package cause names where and why a run did not pass, and what that says about the fabric.
// The names are stored in results, so they never change.
package cause

import "strings"

// A Stage is the part of a run in which it failed.
type Stage string

// The stages, in order.
const (
	StageOpen       Stage = "open"    // the adapter, its queues, memory and listeners
	StageResolve    Stage = "resolve" // the server's name, and the route to it
	StageConnect    Stage = "connect"
	StageExchange   Stage = "exchange" // the command, the buffers' addresses and the start signal
	StageTransfer   Stage = "transfer"
	StageDisconnect Stage = "disconnect"
)

// A Cause says in one word why a run did not pass, or what lies behind a finding.
type Cause string

// Causes of class [Setup].
const (
	Memlock           Cause = "Memlock"        // the locked-memory limit is too low
	NoAddress         Cause = "NoAddress"      // the port has no address here, or the server's name has none
	DriverMismatch    Cause = "DriverMismatch" // no device node, or no library for the device
	NoAdapter         Cause = "NoAdapter"      // the adapter's name does not open
	Unsupported       Cause = "Unsupported"    // the command asks for more than an end can do
	Resources         Cause = "Resources"      // an adapter or the server is full, or descriptors have run out
	PortInUse         Cause = "PortInUse"
	Refused           Cause = "Refused"    // the peer's host answered that nothing listens
	Rejected          Cause = "Rejected"   // the listener said no
	Protocol          Cause = "Protocol"   // the peer sent what no dapltest sends
	PodNetwork        Cause = "PodNetwork" // a TCP connection that does not cross the port under test failed
	Throttled         Cause = "Throttled"  // the runner was kept from the processor
	GPUMemory         Cause = "GPUMemory"  // a GPU's memory could not be used, or only slowly
	RunnerUnavailable Cause = "RunnerUnavailable"
	Canceled          Cause = "Canceled"
	Internal          Cause = "Internal"
)

// Causes of class [Fabric].
const (
	LinkDown       Cause = "LinkDown" // this end's port is not active
	Timeout        Cause = "Timeout"
	Unreachable    Cause = "Unreachable"
	PeerLost       Cause = "PeerLost" // the connection ended early
	TransferError  Cause = "TransferError"
	LengthMismatch Cause = "LengthMismatch"
	DataMismatch   Cause = "DataMismatch"

	BelowExpectation Cause = "BelowExpectation" // the run missed the test's expect
	BelowPeers       Cause = "BelowPeers"       // similar ports are much faster
	BelowLineRate    Cause = "BelowLineRate"    // the link and the PCIe slot allow much more

	PacketLoss          Cause = "PacketLoss"
	LargePacketsDropped Cause = "LargePacketsDropped"
	LinkRate            Cause = "LinkRate" // the link came up below the rate of similar ports
	PCIe                Cause = "PCIe"     // a PCIe link came up below its speed or width
	RailsNotJoined      Cause = "RailsNotJoined"
)

// Causes of class [Skipped].
const (
	NoConnection     Cause = "NoConnection"     // an earlier test could not connect the same ends
	EarlierFailure   Cause = "EarlierFailure"   // a lighter test had failed between the same ends
	Busy             Cause = "Busy"             // a port was carrying other traffic, so a heavy test was left out
	Unchecked        Cause = "Unchecked"        // the run passed, but its expect could not be checked
	DeadlineExceeded Cause = "DeadlineExceeded" // activeDeadlineSeconds prevented the run or cut it short
)

// A Class is what a cause says about the fabric.
type Class int

// The classes. Only Fabric is evidence against hardware.
const (
	// Unknown is the class of any word that is not listed here.
	Unknown Class = iota
	// Setup is trouble with software, configuration, the pod network or the tester.
	Setup
	// Fabric is trouble with a port or with the path between two.
	Fabric
	// Skipped is work that was left out on purpose.
	Skipped
)

var members = map[Class][]Cause{
	Setup: {
		Memlock, NoAddress, DriverMismatch, NoAdapter, Unsupported, Resources, PortInUse, Refused, Rejected, Protocol,
		PodNetwork, Throttled, GPUMemory, RunnerUnavailable, Canceled, Internal,
	},
	Fabric: {
		LinkDown, Timeout, Unreachable, PeerLost, TransferError, LengthMismatch, DataMismatch,
		BelowExpectation, BelowPeers, BelowLineRate, PacketLoss, LargePacketsDropped, LinkRate, PCIe, RailsNotJoined,
	},
	Skipped: {NoConnection, EarlierFailure, Busy, Unchecked, DeadlineExceeded},
}

var classes, spellings = func() (map[Cause]Class, map[string]Cause) {
	classes, spellings := map[Cause]Class{}, map[string]Cause{}
	for class, causes := range members {
		for _, c := range causes {
			classes[c], spellings[strings.ToLower(string(c))] = class, c
		}
	}
	return classes, spellings
}()

// Class returns what c says about the fabric.
func (c Cause) Class() Class { return classes[c] }

// Canonical corrects the letter case of a known cause, and leaves any other as it is.
func (c Cause) Canonical() Cause {
	if known, ok := spellings[strings.ToLower(string(c))]; ok {
		return known
	}
	return c
}
