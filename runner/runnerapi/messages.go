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

// The runner's two working calls. Each takes a Job by POST, and its work stops when the caller goes away.
const (
	// PathServe answers with a Reply once the server listens, and with another when its one client has finished.
	PathServe = "/v1/serve"
	// PathRun runs the client and answers with one Reply.
	PathRun = "/v1/run"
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
	// Stock is cma or scm to run stock dapltest on that provider, or empty to run ours.
	Stock string `json:"stock,omitempty"`
	// Args are the client's arguments, without a server, an adapter or a port.
	Args string `json:"args"`
	// Timeout bounds the client's whole run.
	Timeout time.Duration `json:"timeout"`
	// Server is where the client connects.
	Server netip.AddrPort `json:"server,omitzero"`
}

// Grace is how long a server may take to start listening, and to end after its client has.
const Grace = 30 * time.Second

// Adapter says which port a runner opens, and how it connects.
type Adapter struct {
	Device string `json:"device"`
	Port   int32  `json:"port"`
	// Interface is an interface of the pod's own, which is opened in place of the device.
	Interface string `json:"interface,omitempty"`
	// Netdev is the port's interface on the host, for a runner on the host's network.
	Netdev string `json:"netdev,omitempty"`
	// Soft selects iWARP over TCP in place of a device.
	Soft bool `json:"soft,omitempty"`
	// Socket connects over TCP, for a port that has no address of its own.
	Socket bool `json:"socket,omitempty"`
	// PodIP carries Soft and Socket connections.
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
	// Port is what became of the runner's own port, as far as the kernel tells.
	Port PortReport `json:"port,omitzero"`
}

// PortReport describes a port since a job began.
type PortReport struct {
	// State is the link's state, if that was not ACTIVE at the job's start or is not now.
	State string `json:"state,omitempty"`
	// Errors holds the increase of each error counter that rose.
	Errors map[string]int64 `json:"errors,omitempty"`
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
