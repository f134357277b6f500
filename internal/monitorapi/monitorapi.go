// Package monitorapi holds the messages between the operator and the monitor's agents.
//
// The operator keeps a connection to each agent, with the handshake of a runner. It sends a [Request] when
// the agent's work changes, and one at the end of each round, which the agent answers with a [Report].
package monitorapi

import (
	"net/netip"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
)

// The times and sizes that both ends count on.
const (
	// Round is the time between two reports.
	Round = 5 * time.Second
	// ProbeInterval is the time between two probes of one flow.
	ProbeInterval = 400 * time.Millisecond
	// ConnectTimeout bounds an attempt to connect, and is the least time between two that lead to no answer.
	ConnectTimeout = 2 * time.Second
	// MaxProbeBytes is more than one packet holds at any MTU.
	MaxProbeBytes = 16 << 10
	// MaxPorts is how many ports one agent probes from.
	MaxPorts = 64
)

// Request has one field set.
type Request struct {
	Assign *Assignment `json:"assign,omitempty"`
	Report bool        `json:"report,omitempty"`
}

// Assignment is all of one agent's work. What an earlier one had in common with it goes on undisturbed.
type Assignment struct {
	Ports []Port `json:"ports"`
}

// Port is a port to listen on and to probe from.
type Port struct {
	Settings

	Flows []Flow `json:"flows,omitempty"`
}

// Settings say how to use a port. A change has it opened again.
type Settings struct {
	Slot string `json:"slot"`
	// IAParams are those of a pod's dat.conf entry.
	IAParams string `json:"iaParams"`
	// LateAfter is longer than any queue holds a packet, and shorter than a sender waits before it resends one.
	LateAfter time.Duration `json:"lateAfter"`
	// Lifetime is how long a flow keeps one connection, and so one path.
	Lifetime time.Duration `json:"lifetime"`
}

// Flow is a series of probes to one peer. A probe is an RDMA read, which the peer's adapter answers by itself.
type Flow struct {
	ID    uint32   `json:"id"`
	Peer  Endpoint `json:"peer"`
	Bytes int      `json:"bytes"`
}

// Endpoint is where a port accepts flows.
type Endpoint struct {
	// Address has the connection qualifier as its port.
	Address netip.AddrPort `json:"address"`
	// Token is what a peer must show. It changes when the port has failed or its address has changed.
	Token uint64 `json:"token"`
}

// Report sums up an agent's time since its last.
type Report struct {
	// Stall is the longest time for which the agent's host kept it from the processor.
	Stall time.Duration `json:"stall,omitempty"`
	// SlowestCall is the longest that an adapter took to make a queue pair.
	SlowestCall time.Duration `json:"slowestCall,omitempty"`
	Ports       []PortReport  `json:"ports,omitempty"`
}

// PortReport is one port's part of a [Report].
type PortReport struct {
	Slot string `json:"slot"`
	// Endpoint is zero unless the port is open.
	Endpoint Endpoint `json:"endpoint,omitzero"`
	// Obstacle is why it is not, or else the latest trouble that says nothing about the fabric.
	Obstacle Obstacle `json:"obstacle,omitzero"`
	// RoundTrip is the median of its answered probes.
	RoundTrip time.Duration `json:"roundTrip,omitempty"`
	Flows     []FlowReport  `json:"flows,omitempty"`
}

// Obstacle is something that keeps a port from probing.
type Obstacle struct {
	Cause   cause.Cause `json:"cause"`
	Message string      `json:"message"`
}

// FlowReport counts what became of one flow's probes.
type FlowReport struct {
	ID       uint32 `json:"id"`
	Answered uint16 `json:"answered,omitempty"`
	// Late counts the probes that were seen to be unanswered after [Settings.LateAfter].
	Late uint16 `json:"late,omitempty"`
	// Stuck counts the attempts to connect that failed while such a probe had still had no answer.
	Stuck uint16 `json:"stuck,omitempty"`
	// Unconnected counts those that failed with no probe to go by. Unlike a probe, they need the processors of both hosts.
	Unconnected uint16 `json:"unconnected,omitempty"`
	// Failing is set if the last of all these was not answered.
	Failing bool `json:"failing,omitempty"`
}
