// Package runnerapi is the protocol between the operator and its runner pods: JSON over HTTP/2,
// with each end's TLS key pinned by the other. Both ends come from one release, so the protocol
// is not a stable interface.
package runnerapi

import (
	"net/netip"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
)

// PathPing answers a GET with no content, to show that the runner is there.
const PathPing = "/v1/ping"

// The runner's working calls. Each takes a Job by POST, and its work stops when the caller goes away.
const (
	// PathServe answers with a Reply once the server listens, and with another when its one client has finished.
	PathServe = "/v1/serve"
	// PathRun runs the client and answers with one Reply.
	PathRun = "/v1/run"
	// PathReport answers with the port's report for the server that is still listening at the job's Server.
	PathReport = "/v1/report"
)

// Key says on whose behalf a call is made. A runner serves one test. It drops all work of earlier
// attempts when it hears of a later one, and refuses them from then on, so a deposed operator
// cannot disturb its successor.
type Key struct {
	// Test is the DaplTest's UID.
	Test  string `json:"test"`
	Round int32  `json:"round"`
	// Attempt grows with each round begun, including a round that is begun again.
	Attempt int32 `json:"attempt"`
}

// Job is one end of one run of one test.
type Job struct {
	Key     Key     `json:"key"`
	Adapter Adapter `json:"adapter"`
	// Args are the client's arguments, without a server, an adapter or a port.
	Args string `json:"args"`
	// Heavy says that the job must not start on a port that carries other traffic. It then fails with cause Busy.
	Heavy bool `json:"heavy,omitempty"`
	// Timeout bounds the client's whole run.
	Timeout time.Duration `json:"timeout"`
	// Server is where the client connects.
	Server netip.AddrPort `json:"server,omitzero"`
}

// Grace is how long a server may take to start listening, and to end after its client has.
const Grace = 30 * time.Second

// PortID names a port on a runner's node.
type PortID struct {
	Device string `json:"device"`
	Port   int32  `json:"port"`
}

// Adapter says which port a runner opens, and how. Package portconfig decides that.
type Adapter struct {
	PortID

	// Soft says that the port is the pod network, and no device.
	Soft bool `json:"soft,omitempty"`
	// Stock is cma or scm to run stock dapltest on that provider, or empty to run ours.
	Stock string `json:"stock,omitempty"`
	// IAParams is that of the provider's dat.conf entry.
	IAParams string `json:"iaParams"`
	// Environment holds the settings of a stock provider, as NAME=value.
	Environment []string `json:"environment,omitempty"`
	// Interface is the pod's own interface on the port, if it has one.
	Interface string `json:"interface,omitempty"`
	// PodIP carries the TCP connections of pool soft and of stock scm, unless there is an Interface.
	PodIP netip.Addr `json:"podIP"`
}

// Reply is a runner's answer. With a Failure, only Port is set beside it.
type Reply struct {
	Failure *Failure `json:"failure,omitempty"`
	// Listening is set in the first reply to PathServe.
	Listening netip.AddrPort `json:"listening,omitzero"`
	// BitsPerSecond and Latency are what a client measured.
	BitsPerSecond int64   `json:"bitsPerSecond,omitempty"`
	Latency       Latency `json:"latency,omitzero"`
	// MostBytes is the most that the client's run can have put on the link in one direction if no packet
	// was sent twice. It is zero if that is not known.
	MostBytes int64 `json:"mostBytes,omitempty"`
	// Port describes the runner's own port, in a job's last reply.
	Port PortReport `json:"port,omitzero"`
}

// Latency describes the operations of one run.
type Latency struct {
	P50 time.Duration `json:"p50"`
	P99 time.Duration `json:"p99"`
	Max time.Duration `json:"max"`
}

// Failure says why a test failed. A call that itself fails gives an error instead.
type Failure struct {
	Stage   cause.Stage `json:"stage"`
	Cause   cause.Cause `json:"cause"`
	Message string      `json:"message"`
	// Secondhand is set when all that this end saw was the other end going away.
	Secondhand bool `json:"secondhand,omitempty"`
}
